"""Values far outside the training range, and how a model without ranges or zones goes on reading."""

import numpy as np
import pandas as pd
import pytest

from ensembles.errors import ModelFileError
from ensembles.schema import Findings, Schema, TrainingData

DRAWS = {
    "uniform": lambda random, n: random.random(n),
    "normal": lambda random, n: random.normal(50, 10, n),
    "lognormal": lambda random, n: random.lognormal(0, 1.5, n),
    "counts": lambda random, n: random.poisson(0.3, n),
    "mostly zero": lambda random, n: random.exponential(100, n) * (random.random(n) < 0.1),
}


def schema_of(**columns):
    table = pd.DataFrame(columns)
    return Schema.from_json(TrainingData.prepare(table, np.arange(len(table)) % 2).schema.to_json())


def warnings(schema, **columns):
    return " ".join(schema.encode(pd.DataFrame(columns), Findings()).warnings)


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
@pytest.mark.parametrize("n_rows", [100, 3000])
def test_new_rows_draw_no_warning_until_they_are_a_hundred_times_as_large(draw, n_rows):
    random = np.random.default_rng(0)
    for _ in range(10):
        values = draw(random, n_rows)
        schema = schema_of(x=values)
        assert warnings(schema, x=draw(random, n_rows)) == ""
        assert "far outside the training range, in 'x'" in warnings(schema, x=100 * values)


@pytest.mark.parametrize(
    ("low", "high", "in_larger_unit"), [(2700, 6300, 3.5), (150, 200, 1.75), (5, 30, 0.02)]
)
def test_a_value_in_a_larger_unit_is_far_but_zero_is_not(low, high, in_larger_unit):
    schema = schema_of(x=np.linspace(low, high, 300))
    assert f"first {in_larger_unit}, where" in warnings(schema, x=[low, in_larger_unit])
    assert warnings(schema, x=[low / 3, 0]) == ""


def test_the_warning_counts_rows_over_chunks_and_gives_the_range():
    schema, findings = schema_of(age=range(18, 91), kind=["a", "b"] * 36 + [None], fixed=1), Findings()
    for age in (-999, 40, 4000):
        (warning,) = schema.encode([{"age": age, "kind": "b", "fixed": 500}], findings).warnings
    assert "in 'age' (2 rows, first -999, where training had 18 to 90)." in warning


@pytest.mark.parametrize(("n_days", "soon"), [(7, "2024-09-01"), (600, "2027-01-01")])
def test_dates_may_run_on_after_training(n_days, soon):
    schema = schema_of(day=pd.date_range("2024-01-01", periods=n_days).repeat(20))
    assert warnings(schema, day=[soon]) == ""
    for far in ("1970-01-01", "2034-01-01", "9999-12-31"):
        assert f"first {far}, where training had 2024-01-01 to" in warnings(schema, day=[far])


def test_a_schema_from_before_ranges_and_zones_reads_as_it_did():
    stored = {
        "names": ["rate", "at"],
        "with_blanks": [],
        "detailed": {"1": {"name": "at", "type": "datetime"}},
    }
    rows = pd.DataFrame({"rate": ["45%", "1e9"], "at": ["2024-01-01T12:00+09:00", "15/06/55"]})
    seconds = [pd.Timestamp(day, tz="UTC").timestamp() for day in ("2024-01-01T03:00", "2055-06-15")]
    for form in (rows, rows.to_dict("records")):
        matrix, told = Schema.from_json(stored).encode(form, Findings())
        assert (matrix.T.tolist(), told) == ([[0.45, 1e9], seconds], [])


@pytest.mark.parametrize("order", "CF")
def test_each_columns_range_is_that_of_its_known_values(order):
    values = np.random.default_rng(0).normal(size=(9001, 3)).copy(order)
    values[-1], values[5, 1] = [9, -9, 0], np.nan
    columns = TrainingData.prepare(values, np.arange(9001) % 2).schema.columns
    assert [column.low for column in columns] == np.nanmin(values, axis=0).tolist()
    assert [column.high for column in columns] == np.nanmax(values, axis=0).tolist()
    assert [column.has_blanks for column in columns] == [False, True, False]


def test_ranges_that_do_not_fit_the_columns_are_refused():
    stored = schema_of(a=[1, 2], b=[3, 4]).to_json()
    with pytest.raises(ModelFileError):
        Schema.from_json(stored | {"ranges": stored["ranges"] | {"low": [1]}})
