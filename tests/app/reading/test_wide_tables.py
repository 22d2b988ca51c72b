"""Columns that are read many at a time must come out as they do one by one."""

import numpy as np
import pandas as pd
import pytest

from app.datasets.stored import StoredTable
from app.reading.types import wide

N_ROWS = 150


def columns():
    random = np.random.default_rng(0)
    amounts = random.normal(size=N_ROWS).round(4)
    late = np.arange(N_ROWS) == 100
    return {
        "amount": amounts,
        "count": random.integers(-3, 9, N_ROWS),
        "whole": random.integers(0, 9, N_ROWS) * 1.0,
        "gappy": np.where(late, np.nan, amounts),
        "genotype": random.choice(["AA", "AB"], N_ROWS),
        "answer": random.choice(["yes", "no", "AA"], N_ROWS),
        "padded": np.where(late, "007", "7"),
        "long": np.where(late, 2**53 + 1, 7),
        "slip": np.where(late, "oops", "7"),
        "money": np.where(late, "$7", "7"),
        "zip": np.arange(N_ROWS) % 25 * 3571 + 10_000,
        "nothing": np.nan,
    }


@pytest.mark.parametrize("dialect", [{}, {"na_rep": "NA"}, {"sep": ";", "decimal": ","}])
@pytest.mark.parametrize("options", [{}, {"types": ["count:categorical"]}])
def test_a_wide_table_reads_as_a_narrow_one(read, tmp_path, monkeypatch, dialect, options):
    content = pd.DataFrame(columns()).to_csv(index=False, **dialect)
    taken, read_plain_columns = [], wide.read_plain_columns

    def outcome():
        reading = read(content, **options)
        with StoredTable((tmp_path / "table").open("rb")) as stored:
            return reading.columns, reading.warnings, stored.read(list(reading.columns)).to_pydict()

    def noting(table, hints):
        found = read_plain_columns(table, hints)
        taken.extend(hints[at].name for at in found)
        return found

    one_by_one = outcome()
    monkeypatch.setattr(wide, "_FEWEST_COLUMNS", 1)
    monkeypatch.setattr("app.reading.types.table.read_plain_columns", noting)
    assert outcome() == one_by_one
    assert set(taken) - {"count"} == {"amount", "whole", "gappy", "genotype", "answer"}


def test_the_points_of_a_date_do_not_make_the_decimal_mark(read, monkeypatch):
    monkeypatch.setattr(wide, "_FEWEST_COLUMNS", 1)
    assert read("day;n;share\n31.01.2024;1.234;0,5\n01.02.2024;2.500;1,5\n").values["n"] == [1234, 2500]
