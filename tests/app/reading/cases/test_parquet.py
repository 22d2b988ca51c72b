"""Parquet's rarer types, as people really save and send them."""

import datetime as dt
import decimal
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.app.reading.cases.files import parquet


@pytest.mark.parametrize("index", [np.arange(40) % 20, pd.MultiIndex.from_product([list("ab"), range(20)])])
def test_an_unnamed_index_is_no_feature(serve, index):
    frame = pd.DataFrame({"x": [1, 2] * 20, "y": ["a", "b"] * 20}, index=index)
    model = serve(parquet(pa.Table.from_pandas(frame)))
    assert model.answers(x=2) == ["b"]
    assert model.answers(parquet(pa.Table.from_pandas(frame))) == frame.y.tolist()


@pytest.mark.parametrize("kind", [pa.decimal64(10, 2), pa.decimal32(7, 2)])
def test_narrow_decimals_are_predicted_and_uuids_kept(serve, kind):
    keys = [uuid.UUID(int=number * 7**40) for number in range(40)]
    prices = pa.array([decimal.Decimal(number % 20) / 4 for number in range(40)], kind)
    labels = [number % 20 > 9 for number in range(40)]
    content = parquet({"price": prices, "key": pa.array([key.bytes for key in keys], pa.uuid()), "y": labels})
    model = serve(content)
    reply = model.post(content, params={"keep": "key", "strict": True}).json()
    assert (reply["predictions"], reply["ids"]["key"]) == (labels, list(map(str, keys)))
    assert model.score(content, keep=["key"]).key.tolist() == list(map(str, keys))


@pytest.mark.parametrize("day", ["9999-12-31T23:59:59.999999", "1500-03-01T12:00:00"])
def test_sparks_timestamps_reach_past_the_range_of_nanoseconds(read, day):
    times = pa.array([dt.datetime.fromisoformat(day)])
    assert read(parquet({"until": times}, use_deprecated_int96_timestamps=True)).values == {
        "until": [day[:19]]
    }
