"""One table, as different programs and people save it."""

import csv
import gzip
import io
from contextlib import suppress

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.datasets.conversion import convert_upload
from app.datasets.schemas import UploadOptions
from app.reading import Limits, ReadOptions, lay_out, open_table
from app.settings import Settings
from ensembles import InputError

HEADER = "city,price,rooms,sold\n"
ROWS = "Zürich,1.5,3,yes\nParis,2.25,1,no\nZürich,-3.5,2,no\nNew York,4.5,3,yes\nParis,5.5,1,yes\n"
CLEAN = HEADER + ROWS
VALUES = {
    "city": ["Zürich", "Paris", "Zürich", "New York", "Paris"],
    "price": [1.5, 2.25, -3.5, 4.5, 5.5],
    "rooms": [3, 1, 2, 3, 1],
    "sold": ["yes", "no", "no", "yes", "yes"],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines())
SETTINGS = Settings()
LIMITS = Limits.of(SETTINGS)


def read_table(content, expected=()):
    return lay_out(open_table(content, LIMITS, ReadOptions()), LIMITS, ReadOptions(), expected)


def with_line(number, line):
    lines = CLEAN.splitlines(keepends=True)
    return "".join([*lines[: number - 1], line + "\n", *lines[number - 1 :]])


SAVED = {
    "clean": (CLEAN, 0),
    "tabs": (CLEAN.replace(",", "\t"), 0),
    "pipes": (CLEAN.replace(",", "|"), 0),
    "decimal commas": (EUROPEAN, 0),
    "quoted decimal commas": (QUOTED.replace(".", ","), 0),
    "spaces before quotes": (QUOTED.replace('","', '", "').replace(".", ","), 0),
    "stray spaces": (CLEAN.replace(",", " , "), 0),
    "crlf": (CLEAN.replace("\n", "\r\n"), 0),
    "cr": (CLEAN.replace("\n", "\r"), 0),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 2), 0),
    "no last line end": (CLEAN.rstrip(), 0),
    "byte order mark": (QUOTED.encode("utf-8-sig"), 0),
    "cp1252": (CLEAN.encode("cp1252"), 0),
    "utf-16": (CLEAN.replace(",", "\t").encode("utf-16"), 0),
    "separate accents": (CLEAN.replace("ü", "u\u0308", 1), 0),
    "padded with NULs": (CLEAN.replace("Paris", "Paris\0\0\0"), 0),
    "gzip": (gzip.compress(CLEAN.encode()), 0),
    "trailing separators": (CLEAN.replace("\n", ",\n"), 0),
    "trailing separators on rows only": (HEADER + ROWS.replace("\n", ",\n"), 0),
    "trailing separator on the header only": (HEADER.replace("\n", ",\n") + ROWS, 0),
    "empty first column": ("," + CLEAN.replace("\n", "\n,")[:-1], 0),
    "excel hint": ("sep=;\n" + EUROPEAN, 1),
    "title": ("Sales, spring\n\n" + EUROPEAN, 2),
    "padded title": ("Sales,,,\n,,,\n" + CLEAN, 2),
    "details": ("Exported,2024-03-01\nRows,5\n" + CLEAN, 2),
    "comments": ("# From: a, b\n# On: Monday\n" + CLEAN, 2),
    "group names": ("Place,Facts,,Result\n" + CLEAN, 1),
    "codes above": ("X1,X2,X3,Y\n" + CLEAN, 1),
    "units": (with_line(2, ",EUR,count,"), 1),
    "dashes for units": (with_line(2, ",-,-,"), 1),
    "empty line": (with_line(4, ""), 1),
    "line of spaces": (with_line(4, "  "), 1),
    "line of separators": (with_line(4, ",,,"), 1),
    "header again": (with_line(4, "\nSecond part\n" + HEADER.strip()), 3),
    "footer": (CLEAN + "\nSource: the land registry\n", 2),
    "padded footer": (CLEAN + "Source: the land registry,,,\n", 1),
    "totals": (CLEAN + "Total,10.25,10,\n", 1),
    "unlabelled totals": (CLEAN + ",10.25,10,\n", 1),
    "code fence": (f"```csv\n{CLEAN}```\n", 2),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_saved_another_way_reads_the_same_and_counts_what_it_skips(read, way):
    content, skipped = SAVED[way]
    reading = read(content)
    assert reading.values == VALUES
    assert reading.dataset.skipped_rows == skipped
    assert ("Skipped" in reading.warnings) == bool(skipped)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("1,a\n2,b\n", {"0": [1, 2], "1": ["a", "b"]}),
        ("1,5;2,5\n3,5;4,5\n", {"0": [1.5, 3.5], "1": [2.5, 4.5]}),
        (" 1.5   20\n13.5    4 \n", {"0": [1.5, 13.5], "1": [20, 4]}),
        (
            "1,,,\n2,3,4,5\n6,7,8,9\n",
            {"0": [1, 2, 6], "1": [None, 3, 7], "2": [None, 4, 8], "3": [None, 5, 9]},
        ),
        ("a,x\nb,y\na,y\nb,x\n", {"0": list("abab"), "1": list("xyyx")}),
        ("left,right\na,x\na,y\n", {"left": ["a", "a"], "right": ["x", "y"]}),
        ("price\n1,5\n2,5\n", {"price": [1.5, 2.5]}),
        ("city\nNew York\nParis, TX\nRome\n", {"city": ["New York", "Paris, TX", "Rome"]}),
        ("0,1,y\n5,7,a\n6,3,b\n", {"0": [5, 6], "1": [7, 3], "y": ["a", "b"]}),
        ("land,2019,2020\nx,5,7\nz,6,3\n", {"land": ["x", "z"], "2019": [5, 6], "2020": [7, 3]}),
        (",y\n0,5\n1,3\n", {"Unnamed: 0": [0, 1], "y": [5, 3]}),
        ("a,a,a.1,\n1,2,3,4\n", {"a": [1], "a.2": [2], "a.1": [3], "Unnamed: 3": [4]}),
        ("a,b\n1,5,7\n2,6,8\n3,4,9\n", {"Unnamed: 0": [1, 2, 3], "a": [5, 6, 4], "b": [7, 8, 9]}),
        ("400,410,420,430,440\n1,5,2,7,3\n", {"400": [1], "410": [5], "420": [2], "430": [7], "440": [3]}),
        ("k,a,b,c\nx,1,2,3\ny,,,\n", {"k": ["x", "y"], "a": [1, None], "b": [2, None], "c": [3, None]}),
        ("k,a,b\nx,1,1\ny,1,1\n,2,2\n", {"k": ["x", "y", None], "a": [1, 1, 2], "b": [1, 1, 2]}),
        ("Report\n\nx,y\n1,2\n", {"x": [1], "y": [2]}),
        ("Report,May\n,\nx,y\n1,2\n3,4\n5,6\n", {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("[id],[name]\n1,a\n", {"[id]": [1], "[name]": ["a"]}),
        ('a,b\n"say \\"hi\\", then",1\n', {"a": ['say "hi", then'], "b": [1]}),
        ('a,b\n"x,\ny",1\n5" nail,2\n', {"a": ["x,\ny", '5" nail'], "b": [1, 2]}),
        ("k,n\nx,1\ny,2\nTotal,9\n", {"k": ["x", "y", "Total"], "n": [1, 2, 9]}),
        ("k,n\nx,1\ny,2\nz,\n", {"k": ["x", "y", "z"], "n": [1, 2, None]}),
        ("k,n\nw,oops\nx,1\ny,2\nz,3\n", {"k": list("wxyz"), "n": [None, 1, 2, 3]}),
    ],
)
def test_small_tables_that_invite_a_wrong_guess(read, content, values):
    assert read(content).values == values


def test_a_guess_that_there_is_no_header_is_told_and_can_be_overridden(read):
    content = "10,20\n1,2\n3,4\n"
    assert "header_row=1" in read(content).warnings
    assert read(content, header_row=1).values == {"10": [1, 3], "20": [2, 4]}
    assert read("a,b\nc,d\n", header_row=0).values == {"0": ["a", "c"], "1": ["b", "d"]}
    assert read("a,b\nc,d\n1,2\n", header_row=2).values == {"c": [1], "d": [2]}


def test_separator_and_encoding_options(read):
    assert read("a:b\n1:2\n", separator=":").values == {"a": [1], "b": [2]}
    assert "Read as Windows-1252" in read(CLEAN.encode("cp1252")).warnings
    russian = "n,город\n1,Луга\n".encode("cp1251")
    assert "which gives 'ãîðîä'" in read(russian).warnings
    assert read(russian, encoding="cp1251").values == {"город": ["Луга"], "n": [1]}
    with pytest.raises(InputError, match="Line 1 has bytes that are not in utf-8"):
        read(russian, encoding="utf-8")


@pytest.mark.parametrize("line", ["Rome,1.5,3", "Rome,1,5,3,no", "Rome"])
def test_a_malformed_row_is_named_by_its_line_and_can_be_skipped(read, line):
    content = "Title\n" + with_line(4, line).replace("Paris", '"Paris\n"', 1)
    with pytest.raises(InputError, match=r"Line 6 has \d fields? where the table has 4"):
        read(content)
    for option in ({"skip_lines": [6]}, {"skip_malformed": True}):
        reading = read(content, **option)
        assert (reading.values, reading.dataset.skipped_rows) == (VALUES, 2)


@pytest.mark.parametrize(
    "rows", ['1,a\n2,"b\n3,c\n4,d\n', '1,a\n2,"b\n3,c\n4,"d"\n', '1,a\n"2,b\n3,c\n', '1,a\n2,"b\n3,c']
)
def test_a_stray_quote_never_swallows_rows(read, rows):
    with pytest.raises(InputError, match="Line 3 opens a quote"):
        read("x,y\n" + rows)


def test_unquoted_decimal_commas_do_not_shift_columns(read):
    with pytest.raises(InputError, match="Line 2 has 3 fields where the table has 2"):
        read("price,kind\n1,5,a\n7,25,b\n3,5,a\n")


def test_one_accent_at_the_end_of_a_large_file_decides_its_encoding(read):
    reading = read(("x,y\n" + "1234567,plain\n" * 800_000 + "8,café\n").encode("cp1252"))
    assert reading.columns["y"]["top"][1]["value"] == "café"


def test_one_rare_sign_does_not_turn_utf_8_into_windows_1252(read):
    reading = read("x,y\n" + "".join(f"{row},north\n" for row in range(200)) + "\u22125,south\n")
    assert reading.columns["x"]["min"] == -5
    assert "1252" not in reading.warnings


def test_lines_are_counted_across_blocks(read):
    with pytest.raises(InputError, match="Line 700002 has 1 field"):
        read("x,y\n" + "123,456\n" * 700_000 + "7\n8,9\n")


@pytest.mark.parametrize(
    "content", ["", "\n\n", "a,b\n", "a,b", ",,\n,,\n", b"%PDF-1.7", b"\x00\x01\x02\x03"]
)
def test_a_file_with_no_rows_is_refused(read, content):
    with pytest.raises(InputError):
        read(content)


@pytest.mark.parametrize(
    ("content", "expected", "rows"),
    [
        ("Title\nB,a\n1,2\n", ["a", "b"], [{"B": "1", "a": "2"}]),
        ("a,b\nx,y\n", ["a", "b"], [{"a": "x", "b": "y"}]),
        ("a,b\nx,y\n1,2\n3,4\n5,6\n", ["a", "b"], 4),
        (
            "a,b\n1,2\n,\n\n3,4\n,\n",
            ["a", "b"],
            [{"a": "1", "b": "2"}, {"a": None, "b": None}, {"a": "3", "b": "4"}],
        ),
        ("a,b\n,\n", ["a", "b"], [{"a": None, "b": None}]),
        ("a\n1\n\n2\n\n", ["a"], [{"a": "1"}, {"a": None}, {"a": "2"}]),
        ("x,y\n", ["0", "1"], [{"0": "x", "1": "y"}]),
        ("1,0\n", ["0", "1"], [{"0": "1", "1": "0"}]),
        ("10,20\n5,6\n", ["10", "20"], [{"10": "5", "20": "6"}]),
        ("0,1\n5,6\n", ["0", "1"], [{"0": "5", "1": "6"}]),
    ],
)
def test_a_models_names_find_the_header_and_every_row_keeps_its_place(content, expected, rows):
    table = read_table(content.encode(), expected=expected).table
    assert (table.num_rows if isinstance(rows, int) else table.to_pylist()) == rows


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    texts=st.lists(st.text('ab ,;|\t"\n\\#', max_size=6), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_what_a_csv_writer_wrote_is_read_back(texts, separator, quoting, line_end):
    rows = [[str(7 * number), text, "1.5"] for number, text in enumerate(texts, 1)]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=line_end).writerows(
        [["n", "text", "x"], *rows]
    )
    table = read_table(file.getvalue().encode()).table
    assert [[cell or "" for cell in row.values()] for row in table.to_pylist()] == rows


@settings(max_examples=400, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*'a1,,;\n\n\r" \t{}[]:\\#\0é', "1.5", "NA", "01/02/24", "sep="]), max_size=30)
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    source, table = (tmp_path_factory.getbasetemp() / name for name in ("any-text", "any-table"))
    source.write_bytes("".join(pieces).encode())
    with suppress(InputError):
        dataset = convert_upload(source, table, UploadOptions(), SETTINGS)
        assert pq.read_metadata(table).num_rows == dataset["n_rows"] > 0
