import datetime as dt
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ensembles.errors import InputError, ModelFileError
from ensembles.schema import Findings, Schema, Spelling, Target, TrainingData

NAN = np.nan
PEOPLE = pd.DataFrame(
    {
        "age": [30, 41, 52, 63],
        "joined": pd.to_datetime(["2020-01-06", "2021-03-04", None, "2020-07-01"]),
        "region": ["NA", "EU", "None", None],
    }
)
ROW = {"age": 41, "joined": "2021-03-04", "region": "EU"}


def schema_of(table):
    learned = TrainingData.prepare(table, np.arange(len(table)) % 2).schema
    return Schema.from_json(json.loads(json.dumps(learned.to_json())))


def test_columns_come_first_and_the_calendar_parts_that_vary_follow():
    data = TrainingData.prepare(PEOPLE, [0, 1, 0, 1])
    schema = data.schema
    assert schema.feature_names == ("age", "joined", "region", "joined.month", "joined.day", "joined.weekday")
    assert schema.feature_columns.tolist() == [0, 1, 2, 1, 1, 1]
    assert schema.feature_levels.tolist() == [0, 0, 3, 0, 0, 0]
    assert_array_equal(data.matrix[1:3], [[41, 1614816000, 0, 3, 4, 3], [52, NAN, 2, NAN, NAN, NAN]])
    assert_array_equal(schema.column_features(1, ["2021-03-04"]), [[1614816000, 3, 4, 3]])


def test_a_table_of_one_date_column():
    data = TrainingData.prepare(PEOPLE[["joined"]], [0, 1, 0, 1])
    assert_array_equal(data.matrix[1], [1614816000, 3, 4, 3])


def test_every_form_of_a_table_gives_the_training_matrix():
    data = TrainingData.prepare(PEOPLE, [0, 1, 0, 1])
    table = pa.table(PEOPLE)
    records = table.to_pylist()
    text = pa.table({name: table[name].cast(pa.string()) for name in reversed(table.column_names)})
    chunked = pa.concat_tables([table[:1], table[1:]])
    coded = PEOPLE.astype({"region": "category", "age": "Int8"})
    for form in (PEOPLE, PEOPLE.to_numpy(), coded, table, chunked, table.to_batches()[0], text, records):
        matrix, warnings = data.schema.encode(form)
        assert_array_equal(matrix, data.matrix)
        assert warnings == []
    rows = [list(record.values())[::-1] for record in records]
    assert_array_equal(data.schema.encode_rows(table.column_names[::-1], rows).matrix, data.matrix)


def test_a_float_array_is_not_copied():
    array = np.random.default_rng(0).random((50, 4))
    data = TrainingData.prepare(array, np.arange(50.0))
    assert data.matrix is array
    assert data.schema.encode(array).matrix is array


def test_an_arrow_table_is_encoded_within_the_memory_of_one_matrix():
    rows = np.arange(50_000)
    table = pa.table({f"x{i}": rows for i in range(30)} | {"at": (rows * 5000).astype("datetime64[s]")})
    tracemalloc.start()
    matrix = TrainingData.prepare(table, rows % 2).matrix
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matrix.flags.f_contiguous
    assert peak < 1.4 * matrix.nbytes


def test_close_numbers_stay_apart():
    values = [1e-9, 3e-9, 1.0, np.nextafter(1.0, 2), 1700000001, 1700000002]
    schema = schema_of(pa.table({"x": values}))
    for cells in (values, [repr(float(value)) for value in values]):
        assert schema.encode([{"x": cell} for cell in cells]).matrix[:, 0].tolist() == values
        assert schema.encode(pa.table({"x": cells})).matrix[:, 0].tolist() == values


def test_category_codes_past_the_range_of_a_double_stay_apart():
    codes = [9007199254740992, 9007199254740993, None]
    schema = schema_of(pa.table({"code": pa.array(codes).dictionary_encode()}))
    assert_array_equal(schema.encode([{"code": code} for code in codes]).matrix[:, 0], [0, 1, NAN])
    assert_array_equal(schema.encode(pa.table({"code": codes})).matrix[:, 0], [0, 1, NAN])


def test_levels_that_look_like_numbers_or_dates_are_each_reachable():
    levels = ["00501", "12E3", "2024-03-01", "501"]
    schema = schema_of(pa.table({"code": levels}))
    assert [schema.encode([{"code": level}]).matrix[0, 0] for level in levels] == [0, 1, 2, 3]
    assert schema.encode([{"code": 501}, {"code": dt.date(2024, 3, 1)}]).matrix[:, 0].tolist() == [3, 2]


@pytest.mark.parametrize("levels", [["1", "2", "true"], ["1.0", "2.0", "TRUE"], ["1,0", "2,0", "True"]])
def test_json_values_name_the_levels_of_a_csv(levels):
    encoded = schema_of(pa.table({"c": levels})).encode([{"c": c} for c in (1, "1", 1.0, 2, True, "true")])
    assert (encoded.matrix[:, 0].tolist(), encoded.warnings) == ([0, 0, 0, 1, 2, 2], [])


def test_a_level_padded_with_nuls_is_still_that_level():
    encoded = schema_of(pa.table({"c": ["north", "south"]})).encode([{"c": "south\0\0"}])
    assert (encoded.matrix[:, 0].tolist(), encoded.warnings) == ([1], [])


def test_a_stored_spelling_reads_text_and_blanks_typed_markers():
    spelling = Spelling(missing=("-200",), decimal=",", date_order="dmy")
    fields = [spelling.attach(pa.field("co", pa.float64())), spelling.attach(pa.field("on", pa.date32()))]
    schema = schema_of(pa.table([[1.5, None], [dt.date(2024, 3, 1)] * 2], pa.schema(fields)))
    rows = [{"co": "1,234", "on": "01/03/2024"}, {"co": -200, "on": None}]
    assert_array_equal(schema.encode(rows).matrix, [[1.234, 1709251200], [NAN, NAN]])
    assert np.isnan(schema.encode(pd.DataFrame({"co": [-200], "on": [None]})).matrix).all()
    assert schema.overridden(".", "mdy").encode(rows).matrix[0].tolist() == [1234, 1704240000]


@pytest.mark.parametrize("form", [list, pa.Table.from_pylist])
@pytest.mark.parametrize("cells", [("1.234", "2,5"), ("2,5", "1.234")])
def test_a_number_is_not_read_against_the_decimal_mark_of_its_neighbours(form, cells):
    schema = schema_of(np.eye(2))
    assert schema.encode(form([{"0": "1234", "1": "2,5"}])).matrix.tolist() == [[1234, 2.5]]
    for rows in ([dict(zip("01", cells, strict=True))], [{"0": cell, "1": "1"} for cell in cells]):
        with pytest.raises(InputError, match="`decimal` option"):
            schema.encode(form(rows))
        assert 1234 in schema.overridden(",", None).encode(form(rows)).matrix


def test_a_level_typed_otherwise_is_found_unless_it_could_be_two():
    table = pd.DataFrame({"place": ["New York", "ab", "AB", "Rome"]})
    schema = TrainingData.prepare(table, [0, 1, 0, 1]).schema
    retyped = ["NEW  YORK", "\uff32ome", "rome.", "ab", "Ab"]
    matrix, warnings = schema.encode([{"place": place} for place in retyped])
    levels = schema.columns[0].levels
    assert [levels[int(code)] for code in matrix[:4, 0]] == ["New York", "Rome", "Rome", "ab"]
    assert np.isnan(matrix[4, 0])
    assert "'Ab'" in warnings[0]


def test_names_match_in_any_order_and_case():
    schema = schema_of(PEOPLE)
    matrix, warnings = schema.encode([ROW, {" Region": "EU", "AGE": 41.0, "joined": "4 Mar 2021", "x": [1]}])
    assert_array_equal(matrix[0], matrix[1])
    assert warnings == ["Fields that the model does not use are ignored: 'x'."]


@pytest.mark.parametrize("form", [list, pd.DataFrame, pa.Table.from_pylist])
def test_a_misspelt_column_is_named(form):
    with pytest.raises(InputError, match="Is 'agee' meant to be 'age'") as refusal:
        schema_of(PEOPLE).encode(form([{"agee": 1, "joined": None, "region": "EU"}]))
    assert refusal.value.field == "age"


@pytest.mark.parametrize("form", [list, lambda rows: pd.DataFrame(rows, dtype=object)])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        *[("age", bad) for bad in ("abc", "inf", "1e999", np.inf, 10**400, [1], {"a": 1})],
        *[("joined", bad) for bad in ("soon", 5, "01/02/2020")],
        ("region", ["EU"]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_cell_is_named_by_row_and_column(form, column, value):
    with pytest.raises(InputError, match=f"Row 2, column '{column}'") as refusal:
        schema_of(PEOPLE).encode(form([ROW, ROW, ROW | {column: value}]))
    assert (refusal.value.row, refusal.value.field) == (2, column)


def test_warnings_add_up_over_chunks_and_stay_short():
    schema, findings = schema_of(PEOPLE), Findings(expected=["id"])
    chunk = pa.Table.from_pylist([ROW | {"age": None, "region": f"r{i}" * 50, "id": i} for i in range(500)])
    for _ in range(2):
        matrix, (unseen, blanks) = schema.encode(chunk, findings)
    assert np.isnan(matrix[:, [0, 2]]).all()
    assert "'region' (1000 rows: 'r0r0" in unseen
    assert len(unseen) < 300
    assert blanks == "Blanks where the training data had none, in 'age' (1000 rows)."
    with pytest.raises(InputError, match="Row 1000,"):
        schema.encode([ROW | {"age": "old"}], findings)


def test_the_nulls_of_pandas_and_numpy_are_blanks():
    nulls = (None, NAN, pd.NA, pd.NaT, np.datetime64("NaT", "s"))
    matrix, warnings = schema_of(PEOPLE).encode([dict.fromkeys(ROW, null) for null in nulls])
    assert np.isnan(matrix).all()
    assert warnings == ["Blanks where the training data had none, in 'age' (5 rows)."]


def test_a_date_that_python_cannot_hold_is_refused():
    far = pa.array([2**31 - 1], pa.date32())
    with pytest.raises(InputError, match="out of range"):
        schema_of(PEOPLE).encode(pa.table({"age": far, "joined": far, "region": far}))


def test_unused_categories_are_neither_learned_nor_warned_about():
    frame = pd.DataFrame({"c": pd.Categorical(["b", "a"], categories=["z", "b", "a"])})
    assert schema_of(frame).columns[0].levels == ("a", "b")
    assert schema_of(frame).encode(frame).warnings == []


def test_an_array_must_have_the_models_width():
    with pytest.raises(InputError, match="2 columns, but the model takes 3"):
        schema_of(np.eye(3)).encode(np.eye(2))


@pytest.mark.parametrize(
    "damage",
    [
        {"names": ["a", "a", "region"]},
        {"names": []},
        {"with_blanks": [3]},
        {"detailed": {"-1": {"name": "region"}}},
        {"detailed": {"0": {"name": "age", "levels": ["x"]}}},
        {"detailed": {"0": {"name": "age", "spelling": {"decimal": "]"}}}},
        {"detailed": {"1": {"name": "joined", "type": "datetime", "parts": ["moon"]}}},
    ],
)
def test_a_damaged_schema_is_refused(damage):
    with pytest.raises(ModelFileError):
        Schema.from_json(schema_of(PEOPLE).to_json() | damage)


@pytest.mark.parametrize("classes", [None, [1], [2, 1], [1, "a"], [[1], [2]]])
def test_a_damaged_target_is_refused(classes):
    with pytest.raises(ModelFileError):
        Target.from_json({"name": "y", "task": "classification", "classes": classes})


def test_encoding_needs_no_pandas():
    program = f"""
import sys

class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoPandas())
import pyarrow as pa
from ensembles.schema import Schema
schema = Schema.from_json({schema_of(PEOPLE).to_json()})
assert (schema.encode([{ROW}]).matrix == schema.encode(pa.Table.from_pylist([{ROW}])).matrix).all()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
