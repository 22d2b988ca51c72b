"""The kernel that reads plain numbers, against `float`."""

import re

import numpy as np
import pyarrow as pa
import pytest

from ensembles.schema import Spelling, parse_numbers
from ensembles.schema.plain_numbers import read_plain_numbers

EDGES = ["", "-", ".", "-.", "0", "-0", "5.", ".5", "--1", "1-", "/", ":", "é", "1.2.3", "0" * 20, "0" * 21]
EDGES += [str(2**53 - 1), str(2**53 + 1), "." + "0" * 18 + "1", "-" + "9" * 15, "1" * 300]


def naive(text, mark):
    """The number, or None if the kernel must leave the cell."""
    if not text:
        return np.nan
    digits = re.sub(r"\D", "", text)
    is_plain = re.fullmatch(rf"-?[0-9]*[{mark}]?[0-9]*", text) and digits and int(digits) < 2**53
    return float(text.replace(mark, ".")) if is_plain and len(text.lstrip("-")) <= 20 else None


def random_texts(count):
    random = np.random.default_rng(count)
    characters = random.choice(list("0123456789" * 4 + "..,,-e "), (count, 22))
    signs, lengths = random.choice(["", "-"], count), random.integers(0, 22, count)
    return [sign + "".join(row[:n]) for sign, row, n in zip(signs, characters, lengths, strict=True)]


@pytest.mark.parametrize("mark", [".", ","])
@pytest.mark.parametrize("count", [0, 513, 70_000])
def test_cells_are_read_to_the_last_bit_or_left(mark, count):
    texts = random_texts(count) + EDGES
    expected = [naive(text, mark) for text in texts]
    chunks = pa.chunked_array([["skipped", *texts[:7]], [], texts[7:]], pa.large_string())
    for cells in (pa.array(texts), chunks[1:]):
        values, unread, _ = read_plain_numbers(cells, mark)
        assert unread.tolist() == [number is None for number in expected]
        np.testing.assert_array_equal(values, np.array(expected, float))


@pytest.mark.parametrize("text", [*EDGES, "7", "-12", "007", "-01", "10", "1.0", "+1"])
def test_integers_are_those_that_print_as_they_were_written(text):
    number = naive(text, ".")
    prints_alike = not text or (number is not None and str(int(number)) == text)
    assert read_plain_numbers(pa.array(["1"] * 600 + [text]), ".").are_integers == prints_alike


def test_text_under_a_null_is_not_read():
    _, offsets, text = pa.array(["1", "2", "junk"]).buffers()
    cells = pa.Array.from_buffers(pa.string(), 3, [pa.py_buffer(b"\x01"), offsets, text])
    values, bad, _ = parse_numbers(cells, Spelling())
    np.testing.assert_array_equal(values, [1, np.nan, np.nan])
    assert not bad.any()


@pytest.mark.parametrize("share", [0.01, 0.9])
def test_a_long_column_with_few_or_many_cells_left_to_arrow(share):
    random = np.random.default_rng(0)
    numbers = random.normal(size=30_000) * 1e-9
    numbers = np.where(random.random(30_000) < share, numbers, (numbers * 1e9).round(2))
    values, bad, _ = parse_numbers(pa.array([*map(repr, numbers.tolist()), "NA", "junk"]), Spelling())
    np.testing.assert_array_equal(values, [*numbers, np.nan, np.nan])
    assert np.flatnonzero(bad).tolist() == [30_001]
