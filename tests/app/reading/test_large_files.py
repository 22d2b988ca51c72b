"""A file read in slabs and condensed must give what its whole text gives."""

import csv
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.datasets import service
from app.datasets.stored import StoredTable
from app.reading.inference import numbers
from app.reading.packing import pack, unpack
from app.reading.readers import CODED_TEXT, records
from ensembles.errors import InputError

N_ROWS = 1200


def export(seed=0):
    random = np.random.default_rng(seed)
    amounts = random.normal(size=N_ROWS)
    columns = {
        "amount": amounts.round(4),
        "id": np.arange(N_ROWS) - 100,
        "exact": amounts * 7,
        "few": amounts.round(0) / 2,
        "kind": random.choice(["a", "b", "c d", ""], N_ROWS),
        "day": random.choice(["2024-01-31", "2024-02-01"], N_ROWS),
        "doubtful": ["1,234"] * N_ROWS,
        "code": [f"{number:05}" for number in range(N_ROWS)],
        "gappy": np.where(random.random(N_ROWS) < 0.1, "NA", (amounts * 100).round(2).astype(str)),
    }
    return [list(columns), *([str(cell) for cell in row] for row in zip(*columns.values(), strict=True))]


def saved(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return file.getvalue()


@pytest.fixture
def compare(read, tmp_path, monkeypatch):
    """Reads a file both ways, and gives the types that the reader kept its columns in, or the error."""
    monkeypatch.setattr(numbers, "_MOST_LEVELS", 15)
    monkeypatch.setattr(records, "_SLAB_BYTES_A_COLUMN", 1)
    kept, type_table = {}, service.type_table

    def noting_types(cells, *rest):
        kept.update((field.name, field.type) for field in cells.table.schema)
        return type_table(cells, *rest)

    monkeypatch.setattr(service, "type_table", noting_types)

    def outcome(content, slab_bytes, options):
        monkeypatch.setattr(records, "SLAB_BYTES", slab_bytes)
        kept.clear()
        try:
            dataset = read(content, **options).dataset
        except InputError as error:
            return str(error)
        means = [column.pop("mean") for column in dataset.columns]
        with StoredTable(tmp_path / "table") as stored:
            names = [column["name"] for column in dataset.columns]
            columns = [
                (stored.spelling(name), stored.column(name).to_pylist(), stored.column(text).to_pylist())
                for name, text in zip(names, map(stored.as_written, names), strict=True)
            ]
            described = dataset.columns, dataset.warnings, dataset.skipped_rows, dataset.preview
            return described, columns, stored.habits, means

    def compare(content, **options):
        whole = outcome(content, 2**30, options)
        assert set(kept.values()) <= {pa.string()}
        in_slabs = outcome(content, 2**15, options)
        if isinstance(whole, str):
            assert in_slabs == whole
            return whole
        assert in_slabs[:3] == whole[:3]
        assert in_slabs[3] == pytest.approx(whole[3])
        return dict(kept)

    return compare


def test_each_kind_of_column_is_condensed(compare):
    assert compare(saved(export())) == {
        "amount": pa.decimal32(9, 4),
        "id": pa.int32(),
        "exact": pa.float64(),
        "few": CODED_TEXT,
        "kind": CODED_TEXT,
        "day": CODED_TEXT,
        "doubtful": CODED_TEXT,
        "code": pa.string(),
        "gappy": pa.decimal32(9, 2),
    }


@pytest.mark.parametrize(
    ("late", "are_numbers"),
    [
        *((cell, (True, True)) for cell in ["", "7", "-3000000000"]),
        *((cell, (True, False)) for cell in ["NA", "nan", " ", " +.5 ", "1e3", "0.1234567", "007", "-0"]),
        *((cell, (False, False)) for cell in ["-inf", "1e999", "1,234.5", "junk", "1\n2", "0x1F"]),
    ],
)
def test_a_late_cell_of_any_kind(compare, late, are_numbers):
    rows = export()
    rows[-9] = [late] * (len(rows[0]) - 1) + ["1.5"]
    kept = compare(saved(rows))
    assert (kept["amount"] != pa.string(), kept["id"] != pa.string()) == are_numbers


@pytest.mark.parametrize("at", [5, 700, N_ROWS + 1])
@pytest.mark.parametrize(
    "line", [[], [""] * 9, ["Source: survey"], ["1.5", "2"], export()[0], ["Total", *[""] * 8], ["NA"] * 9]
)
def test_a_line_that_is_no_row(compare, line, at):
    rows = export()
    rows.insert(at, line)
    compare(saved(rows))
    assert CODED_TEXT in compare(saved(rows), skip_malformed=True).values()


def test_a_malformed_line_is_named_across_slabs(compare):
    rows = export()
    rows[10][4] = "two\nlines"
    rows[1000].pop()
    assert compare(saved(rows)).startswith("Line 1002 has 8 fields")


def test_too_many_malformed_lines_are_named_from_the_first(compare, monkeypatch):
    monkeypatch.setattr(records, "_MOST_STRAYS", 5)
    for step in (2, 150):
        rows = export()
        for row in rows[500::step]:
            row.pop()
        assert compare(saved(rows), skip_malformed=True).startswith("Line 501 has 8 fields")


def test_a_row_of_markers_is_not_an_empty_line(compare):
    rows = [[row[0], row[2], row[8]] * 2 for row in export()]
    assert pa.string() not in compare(saved(rows)).values()
    rows[900] = ["NA"] * 6
    rows[901] = ["", "NA", "", "", "", ""]
    compare(saved(rows))


def test_a_repeated_header_of_numbers_is_not_a_row(compare):
    rows = [["kind", "2023", "2024"], *([row[4] * 30 + "x", row[0], row[2]] for row in export()[1:])]
    rows.insert(900, rows[0])
    assert compare(saved(rows), header_row=1)["kind"] == CODED_TEXT


def test_totals_are_found_among_condensed_numbers(compare):
    rows = export()
    total = sum(float(row[0]) for row in rows[1:]), sum(int(row[1]) for row in rows[1:])
    rows = [[row[4], *row[:2], *row[5:]] for row in rows] + [
        ["Total", f"{total[0]:.4f}", total[1], *[""] * 4]
    ]
    assert compare(saved(rows))["amount"] == pa.decimal32(9, 4)


@pytest.mark.parametrize("column", [0, 4, 8])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_slabs_never_cut_a_quoted_cell(compare, column, ending):
    for share in (0.02, 0.9):
        rows = export()
        for row in np.flatnonzero(np.random.default_rng(0).random(N_ROWS) < share):
            rows[row + 1][column] = f"first{ending}{'of, many ' * 7}{ending}last"
        assert len(compare(saved(rows, lineterminator=ending))) == 9


@pytest.mark.parametrize(
    "options",
    [
        {"types": ["amount:categorical", "id:text", "few:numeric"]},
        {"missing": ["0", "a", "0.1257"]},
        {"decimal": "."},
        {"decimal": ","},
        {"skip_lines": [3, 900]},
        {"header_row": 0},
        {"types": ["absent:numeric"]},
    ],
)
def test_options(compare, options):
    compare(saved(export()), **options)


def test_decimal_commas_and_quotes(compare):
    rows = [[cell.replace(".", ",") for cell in row] for row in export()]
    kept = compare(saved(rows, delimiter=";", quoting=csv.QUOTE_ALL, lineterminator="\r\n"))
    assert kept["amount"] == pa.decimal32(9, 4)


@settings(deadline=None, derandomize=True, max_examples=200)
@given(
    st.lists(
        st.builds(
            lambda units, places: units / 10**places, st.integers(-(10**10), 10**10), st.integers(0, 10)
        )
        | st.floats(allow_infinity=False),
        max_size=5,
    ),
    st.sampled_from([0.5, 1.0, np.nan]),
)
def test_packing_gives_numbers_back_exactly(last, first):
    values = np.array([first] * 70 + last)
    unpacked = unpack(pack(values, numbers.is_whole(values)))
    assert unpacked.to_pylist() == [None if np.isnan(value) else value for value in values]
