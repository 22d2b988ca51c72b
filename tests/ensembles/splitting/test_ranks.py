"""Ranks against NumPy's, for columns that are counted and columns that are sorted."""

import numpy as np
import pytest

from ensembles.splitting.ranks import rank_matrix


def ranks_of(column):
    table = rank_matrix(column[:, None], np.zeros(1, np.int32), np.arange(1), spare_columns=0, threads=1)
    return table.codes.view(f"<u{1 << table.log_width[0]}")[: len(column)]


@pytest.mark.parametrize("n_rows", [50, 3000])
@pytest.mark.parametrize("decimals", range(5))
@pytest.mark.parametrize("centre", [0, -1e5, 2**31 - 2, -(2**31), 1e15])
@pytest.mark.parametrize("last", [np.nan, "a neighbour"])
def test_ranks_number_the_distinct_values(n_rows, decimals, centre, last):
    rng = np.random.default_rng(decimals)
    column = (centre + rng.normal(size=n_rows)).round(decimals)
    column[1:][rng.random(n_rows - 1) < 0.1] = np.nan
    column[-1] = np.nextafter(column[0], np.inf) if last == "a neighbour" else last
    known = ~np.isnan(column)
    expected = np.zeros(n_rows, np.int64)
    expected[known] = np.unique(column[known], return_inverse=True)[1] + 1
    assert (ranks_of(column) == expected).all()


def test_a_column_of_blanks_has_no_ranks():
    assert not ranks_of(np.full(2000, np.nan)).any()
