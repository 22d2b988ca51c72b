"""JSON rows in every wrapping, as people really save and send them."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from app.http.receiving import Upload
from app.predictions.inputs import read_batch
from app.predictions.options import PredictQuery
from app.settings import Settings
from ensembles import InputError
from tests.app.reading.cases.files import tree_of, zipped

SETTINGS = Settings()


@pytest.mark.parametrize("key", ["rows", "instances", None])
@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda data: zipped(a=data), lambda data: data.decode().encode("utf-16")]
)
def test_json_gets_one_result_in_every_wrapping(key, pack):
    model = tree_of(pd.DataFrame({"a": [1, 3], "b": [2, 4]}), [0, 1])

    def matrix(*rows):
        content = pack(json.dumps({key: rows} if key else rows).encode())
        return read_batch(model, Upload(content), PredictQuery(), SETTINGS).matrix

    np.testing.assert_array_equal(matrix({"a": 1, "b": 2}, {"A": "3", "b": np.nan}), [[1, 2], [3, np.nan]])
    with pytest.raises(InputError, match="Row 1 lacks the column 'b'"):
        matrix({"a": 1, "b": 2}, {"a": 3})
    for value in ([1], np.inf):
        with pytest.raises(InputError, match="Row 0, column 'b'"):
            matrix({"a": 1, "b": value})


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_pandas_objects_are_read_the_right_way_round(read, orient):
    columns = {"a": [1, 2, 3], "b": [4, 5, 6]}
    assert read(pd.DataFrame(columns, index=[7, 2, 9]).to_json(orient=orient)).values == columns
