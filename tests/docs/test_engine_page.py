"""The tree that docs/engine.md works by hand is the one that the engine grows."""

import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "engine.md").read_text()


@pytest.fixture(scope="module")
def example():
    """What the page's code defines. Running it also runs its assertions."""
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names)
    return names


def test_the_table_of_cuts_is_right(example):
    flats, prices = example["flats"], np.array(example["prices"])
    rows = re.findall(r"^\| (\w+) ≤ (\d) \|(.*)\|$", PAGE.replace("*", ""), re.MULTILINE)
    assert len(rows) == (flats.nunique() - 1).sum()
    for feature, value, cells in rows:
        left, right = prices[flats[feature] <= int(value)], prices[flats[feature] > int(value)]
        score = left.sum() ** 2 / len(left) + right.sum() ** 2 / len(right)
        expected = [len(left), left.sum(), len(right), right.sum(), score]
        assert [float(cell) for cell in cells.split("|")] == pytest.approx(expected, abs=0.051)


def test_the_gains_are_those_of_the_model(example):
    rooms, km = example["model"].impurity[0]
    assert rooms / km == pytest.approx(54 / (6 + 13.5))


def test_the_files_to_read_exist():
    for name in re.findall(r"`([\w/]+\.py)`", PAGE):
        assert (ROOT / "ensembles" / name).exists() or (ROOT / name).exists(), name
