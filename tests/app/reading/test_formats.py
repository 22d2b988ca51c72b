"""Excel, Parquet, Arrow and JSON, and the limits on every format."""

import datetime as dt
import decimal
import gzip
import io
import json
from functools import partial

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.errors import TooLarge
from ensembles import InputError

FRAME = pd.DataFrame(
    {
        "price": [1.5, None, 3.25],
        "rooms": [3, 1, 2],
        "zip": ["00501", "10001", None],
        "day": ["2024-01-31", "2024-02-01", "2024-02-02"],
        "sold": [True, False, True],
    }
)
VALUES = {name: [None if pd.isna(value) else value for value in FRAME[name]] for name in FRAME}


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


def arrow(table, new=pa.ipc.new_stream):
    file = io.BytesIO()
    with new(file, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


TABLE = pa.table(VALUES)
SHEET = [list(VALUES), *zip(*VALUES.values(), strict=True)]
FILES = {
    "parquet": parquet(TABLE),
    "arrow stream": arrow(TABLE),
    "arrow file": arrow(TABLE, pa.ipc.new_file),
    "excel": workbook(data=SHEET),
    "excel after notes, under a title": workbook(notes=[["Read me"]], data=[["Sales"], [], *SHEET]),
    "json rows": json.dumps({"rows": TABLE.to_pylist()}).encode(),
    "json list with NaN": json.dumps(FRAME.to_dict("records")).encode(),
    "json under another key": json.dumps({"count": 3, "results": TABLE.to_pylist()}).encode(),
    "json split": FRAME.to_json(orient="split").encode(),
    "json columns": json.dumps(VALUES).encode(),
    "json from pandas": FRAME.to_json().encode(),
    "json in utf-16": FRAME.to_json(orient="records").encode("utf-16"),
    "json lines": FRAME.to_json(orient="records", lines=True).encode(),
    "json lines in gzip": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
}


@pytest.mark.parametrize("format", FILES)
def test_every_format_gives_the_same_table(read, format):
    reading = read(FILES[format])
    assert reading.values == VALUES
    assert list(reading.types.values()) == ["numeric", "numeric", "categorical", "datetime", "categorical"]


@pytest.mark.parametrize("format", FILES)
def test_a_file_cut_short_is_refused(read, format):
    with pytest.raises(InputError):
        read(FILES[format][:-30])


@pytest.mark.parametrize("format", [*FILES, "csv"])
@pytest.mark.parametrize("limit", [{"max_rows": 2}, {"max_columns": 4}, {"max_cells": 14}])
def test_limits_on_shape(read, format, limit):
    content = FILES.get(format) or FRAME.to_csv(index=False)
    with pytest.raises(TooLarge, match=f"TREESERVE_{next(iter(limit)).upper()}"):
        read(content, limit)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"x,y\n" + b"1,2\n" * 10**6),
        parquet(pa.table({"x": ["a" * 10**4] * 1000})),
        workbook(data=[["x", "y"], *[["a" * 30_000 + str(number), 1] for number in range(50)]]),
        workbook(data=[["x"], *[[]] * 100, {"XFD": 1}]),
        workbook(**{name: [["x"], *[[]] * 1000, {"Z": 1}] for name in "abc"}),
        parquet(pa.table({"x": [1] * 200_000})),
        "".join(f'{{"{number}": 1}}\n' for number in range(1000)).encode(),
    ],
    ids=["gzip", "parquet", "excel text", "excel corner", "excel sheets", "constant", "sparse"],
)
def test_the_limit_on_bytes_holds_after_unpacking(read, content):
    assert len(content) < 10**5
    with pytest.raises(TooLarge, match="once unpacked"):
        read(content, {"max_upload_bytes": 10**6})


@pytest.mark.parametrize("codec", ["zstd", "lz4"])
def test_a_compressed_arrow_file_is_measured_before_it_is_unpacked(read, codec):
    new = partial(pa.ipc.new_stream, options=pa.ipc.IpcWriteOptions(compression=codec))
    content = arrow(pa.table({"x": ["a" * 10**7]}), new)
    # Cut short, it could not be unpacked.
    with pytest.raises(TooLarge, match="once unpacked"):
        read(content[:-50], {"max_upload_bytes": 10**6})
    assert read(arrow(TABLE, new)).values == VALUES


def test_json_depth_counts_brackets_outside_strings(read):
    with pytest.raises(InputError, match="nested more than 32"):
        read("[" * 100_000)
    text = '\\"' + "[{" * 50 + "\\"
    assert read(json.dumps([{"a": text, "b": text}])).values["b"] == [text]


def test_arrow_types(read):
    columns = {
        "code": (pa.array(["17", "5"]), "categorical", ["17", "5"]),
        "amount": (pa.array(["1.5", " "]), "numeric", [1.5, None]),
        "level": (pa.array([2, 1]).dictionary_encode(), "categorical", ["2", "1"]),
        "view": (pa.array(["a", None], pa.string_view()), "categorical", ["a", None]),
        "long": (pa.array([2**53, 2**53 + 1]), "categorical", [str(2**53), str(2**53 + 1)]),
        "decimal": (pa.array([decimal.Decimal("1.500"), None]), "numeric", [1.5, None]),
        "float": (pa.array([float("inf"), 0.5], pa.float32()), "numeric", [None, 0.5]),
        "duration": (pa.array([dt.timedelta(minutes=1), None]), "numeric", [60, None]),
        "zoned": (pa.array([0, 90], pa.timestamp("s", "Asia/Tokyo")), "datetime", None),
        "date": (pa.array([dt.date(2024, 1, 31), None]), "datetime", ["2024-01-31", None]),
        "time": (pa.array([dt.time(18), None]), "datetime", ["18:00:00", None]),
        "nothing": (pa.nulls(2), "numeric", [None, None]),
    }
    table = pa.table({name: array for name, (array, _, _) in columns.items()} | {"tags": [[1], []]})
    reading = read(arrow(table))
    assert reading.types == {name: kind for name, (_, kind, _) in columns.items()}
    for name, (_, _, values) in columns.items():
        assert values is None or reading.values[name] == values
    assert "left out: 'tags'" in reading.warnings
    assert "infinite" in reading.warnings


def test_json_values_of_mixed_types(read):
    rows = [{"level": level, "long": long} for level, long in [(1, 10**30), ("1", 1.5), (1.0, 2), (True, 3)]]
    assert read(json.dumps(rows * 2)).values["level"] == ["1", "1", "1", "true"] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": }\n', "line 3"),
        ('```json\n{"a": 1, "b": 2}\n{"a": 2, "b": 3}\n```', "line 1"),
        ('{"rows": [{"a": 1}, 5]}', "Row 1 is not an object"),
        ('{"columns": ["a", "b"], "data": [[1, 2], [3]]}', "Row 1 is not a list of 2"),
        ('{"a": [1], "b": [1, 2]}', "not all of one length"),
        ('{"rows": []}', "no rows"),
        ('{"rows": [1, 2]}', "Row 0 is not an object"),
        ('[{"a": "\\ud800"}]', "cannot be read"),
    ],
)
def test_json_that_is_no_table(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_sheets(read):
    when = [dt.datetime(2024, 1, 31), dt.datetime(2024, 1, 31, 18, 30)]
    content = workbook(
        first=[["a", "b"], [1, 2], [3, 4]], second=[["when", "n"], *zip(when, [5, 6], strict=True)]
    )
    assert "not 'second'" in read(content).warnings
    for sheet in ("second", "2"):
        assert read(content, sheet=sheet).values["when"] == ["2024-01-31T00:00:00", "2024-01-31T18:30:00"]
    with pytest.raises(InputError, match="There are 'first', 'second'"):
        read(content, sheet="third")


def test_a_sheets_own_numbers_are_never_taken_for_thousands(read):
    rows = [["x", "y"], [1.234, "0,5"], [2.345, "1,5"], ["n/a", "2,5"]]
    assert read(workbook(data=rows)).values == {"x": [1.234, 2.345, None], "y": [0.5, 1.5, 2.5]}


def test_an_option_for_another_format_is_refused(read):
    with pytest.raises(InputError, match="`header_row` option does not apply"):
        read(FILES["parquet"], header_row=2)
