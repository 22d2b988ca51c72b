"""The same row always gets the same answer: in any format, alone or in any batch, from any algorithm."""

import csv
import datetime as dt
import io
import json

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ensembles import LEARNERS

TYPES = pa.schema(
    {
        "size": pa.int64(),
        "weight": pa.float64(),
        "region": pa.dictionary(pa.int8(), pa.string()),
        "note": pa.string(),
        "placed": pa.timestamp("us"),
    }
)
ROW = {"size": 35, "weight": 0.5, "region": "EU", "note": "501", "placed": dt.datetime(2023, 5, 6)}
rows = st.fixed_dictionaries(
    {
        "size": st.none() | st.integers(0, 70) | st.integers(-(2**63), 2**63 - 1),
        "weight": st.none() | st.floats(-3, 3) | st.floats(allow_nan=False, allow_infinity=False),
        "region": st.sampled_from(["NA", "EU", "None", " EU ", "Mars", "", None]),
        "note": st.sampled_from(
            ["00501", "501", "12E3", "2024-03-01", "1.0", "TRUE", 'a,"b"', "é", "a\nb", None]
        ),
        "placed": st.none() | st.datetimes(dt.datetime(2022, 6, 1), dt.datetime(2024, 6, 1)),
    }
)


def as_csv(batch):
    text = io.StringIO()
    writer = csv.DictWriter(text, TYPES.names)
    writer.writeheader()
    writer.writerows(batch)
    return text.getvalue()


def as_arrow(batch):
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, TYPES) as writer:
        writer.write_table(pa.Table.from_pylist(batch, TYPES))
    return sink.getvalue()


FORMATS = [
    lambda batch: json.dumps({"rows": batch}, default=str),
    lambda batch: json.dumps(
        {"columns": TYPES.names, "data": [[row[name] for name in TYPES.names] for row in batch]}, default=str
    ),
    as_csv,
    as_arrow,
]


def answers(client, model, content):
    reply = client.post(f"/models/{model}/predict", content=content)
    assert reply.status_code == 200, reply.text
    result = reply.json()
    return list(zip(result["predictions"], result.get("probabilities", result["predictions"]), strict=True))


@pytest.mark.parametrize("algorithm", LEARNERS)
@pytest.mark.parametrize("target", ["grade", "amount"])
@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(batch=st.lists(rows, min_size=1, max_size=5))
@example(batch=[ROW, dict.fromkeys(ROW), ROW, dict.fromkeys(ROW)])
def test_formats_and_batches_agree(client, trained, target, algorithm, batch):
    model = trained(target, algorithm)
    expected = answers(client, model, FORMATS[0](batch))
    for write in FORMATS:
        # The last row has values, since lines of bare commas at the end of a CSV file are padding.
        body = write([*batch[::-1] * 8, ROW])
        assert answers(client, model, body)[:-1] == expected[::-1] * 8, body
        assert [answers(client, model, write([row]))[0] for row in batch] == expected


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_an_unseen_level_or_a_new_blank_touches_only_its_own_row(client, trained, algorithm):
    model = trained("grade", algorithm)
    batch = [ROW, ROW | {"note": "new"}, ROW | {"note": None}, ROW | {"size": None}]
    plain, unseen, blank, new_blank = answers(client, model, FORMATS[0](batch))
    assert [plain] == answers(client, model, FORMATS[0]([ROW]))
    assert unseen == blank
    assert sum(new_blank[1]) == pytest.approx(1)
