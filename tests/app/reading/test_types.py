"""A column's type and values, from all its cells."""

import numpy as np
import pytest

from ensembles import InputError


def table(separator="\t", **columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(separator.join(map(str, row)) + "\n" for row in [columns, *rows])


def column_of(read, cells, name="x", **options):
    return read(table(**{name: cells}, other=["a"] * len(cells)), **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567]),
        (["1.234,5", "12", "0,5"], [1234.5, 12, 0.5]),
        (["1\u00a0234,5", "12"], [1234.5, 12]),
        (["1'234.5", "12"], [1234.5, 12]),
        (["$5", "(2.5)", "\u22121", "1e3"], [5, -2.5, -1, 1000]),
        (["50%", "0.25", "0"], [0.5, 0.25, 0]),
        (["1.5", "NA", "?", " ", "null"], [1.5, None, None, None, None]),
        (["0.5", "0", "007.5"], [0.5, 0, 7.5]),
    ],
)
def test_numbers(read, cells, values):
    reading = column_of(read, cells, encoding="utf-8")
    assert (reading.types["x"], reading.values["x"], reading.warnings) == ("numeric", values, "")


@pytest.mark.parametrize(
    "cells",
    [
        ["00501", "501", "12E3", "2024-03-01"],
        ["01", "02", "10"],
        ["9007199254740992", "9007199254740993"],
        ["1", "2", "true"],
        ["1", "2", "3", "4+", "4+"],
        ["NA", "EU", "None"],
    ],
)
def test_codes_and_levels_keep_their_text(read, cells):
    reading = column_of(read, [*cells, ""])
    assert (reading.types["x"], reading.values["x"]) == ("categorical", [*cells, None])
    assert (reading.columns["x"]["distinct"], reading.columns["x"]["missing"]) == (len(set(cells)), 1)


def test_a_padded_day_is_a_number(read):
    assert column_of(read, ["01", "02", "10"], "day").values["day"] == [1, 2, 10]


def test_na_among_levels_is_a_blank_only_where_the_file_writes_blanks_so(read):
    reading = read(
        table(
            number=["1.5", "NA", "?", "2"],
            with_empty=["NA", "EU", "None", ""],
            region=["NA", "EU", "APAC", "EU"],
            finish=["NA", "Brick", "None", "?"],
        )
    )
    assert reading.values == {
        "number": [1.5, None, None, 2],
        "with_empty": ["NA", "EU", "None", None],
        "region": ["NA", "EU", "APAC", "EU"],
        "finish": [None, "Brick", "None", None],
    }


def test_the_missing_option(read):
    reading = read(
        table(x=["-200", "1.5", "-200.0"], kind=["unknown", "?", "a"]), missing=["-200", "unknown"]
    )
    assert reading.values == {"x": [None, 1.5, None], "kind": [None, None, "a"]}


def test_the_missing_option_adds_to_the_markers_that_are_found(read):
    reading = read(table(x=["NA", "1.5", "-999"], sex=["NA", "male", "-999"]), missing=["-999"])
    assert reading.values == {"x": [None, 1.5, None], "sex": [None, "male", None]}


def test_a_word_far_down_a_column_of_digits_is_named_by_its_line(read):
    reading = column_of(read, [*range(299_998), "oops", 5])
    assert (reading.types["x"], reading.columns["x"]["missing"]) == ("numeric", 1)
    assert "'oops' on line 300000" in reading.warnings


def test_a_spelling_that_shows_only_far_down_still_counts(read):
    reading = column_of(read, [*[7] * 5001, "2,5", *[7] * 5001])
    assert (reading.columns["x"]["min"], reading.warnings) == (2.5, "")
    assert column_of(read, [*[7] * 5001, "007", *[7] * 5001]).types["x"] == "categorical"


@pytest.mark.parametrize("cell", ["1O.5", "inf", "1e999", "2.5.1"])
def test_a_mistyped_cell_is_named_with_the_way_out(read, cell):
    cells = ["1.5", "2.5", cell, "4.5"]
    reading = column_of(read, cells)
    assert reading.values["x"] == [1.5, 2.5, None, 4.5]
    assert f"'{cell}' on line 4" in reading.warnings
    assert "types=x:categorical" in reading.warnings
    assert column_of(read, cells, types=["x:categorical"]).values["x"] == cells


def test_many_misfits_make_text_and_say_so(read):
    cells = [f"C{number}" if number % 5 == 4 else number for number in range(100)]
    reading = column_of(read, cells)
    assert reading.types["x"] == "text"
    assert "20 cells are not numbers, first 'C4' on line 6" in reading.warnings
    assert column_of(read, cells, types=["x:numeric"]).columns["x"]["missing"] == 20


def test_a_word_that_stands_for_blank_is_taken_as_one(read):
    reading = column_of(read, [number + 0.5 if number % 3 == 0 else "unknown" for number in range(300)])
    assert (reading.types["x"], reading.columns["x"]["missing"]) == ("numeric", 200)
    assert "'unknown' on line 3" in reading.warnings


def test_a_type_that_cannot_be_is_refused(read):
    with pytest.raises(InputError, match="'x' cannot be numeric: 'a' on line 2"):
        column_of(read, ["a", "b"], types=["x:numeric"])
    with pytest.raises(InputError, match="Did you mean 'other'"):
        column_of(read, ["a", "b"], types=["othre:numeric"])


def test_an_ambiguous_mark_follows_the_file_or_is_told(read):
    assert read(table(x=["1,234", "2,500"], y=["0,5", "1"])).values["x"] == [1.234, 2.5]
    assert read(table(x=["1.234", "2.500"], y=["0,5", "1"])).values["x"] == [1234, 2500]
    settled = read(table(x=["1,234", "2,500"], y=["0.5", "1"]))
    assert (settled.values["x"], settled.warnings) == ([1234, 2500], "")
    assert "'1,234' on line 2 is read as 1234" in column_of(read, ["1,234", "2,500"]).warnings
    assert "'1,234' on line 2 is read as 1.234" in read(table(";", x=["1,234"], y=["a"])).warnings
    told = column_of(read, ["1,234", "2,500"], decimal=",")
    assert (told.values["x"], told.warnings) == ([1.234, 2.5], "")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-01-31"],
        ["01/02/2024", "31/01/2024"],
        ["2/1/2024", "1/31/2024"],
        ["01.02.2024", "31.01.2024"],
        ["01/02/24", "31/01/24"],
        ["2024/02/01", "2024/01/31"],
        ["1 Feb 2024", "31-Jan-24"],
        ["Feb 1, 2024", "January 31, 2024"],
        ["2024-02-01T00:00:00+01:00", "2024-01-31T00:00:00Z"],
    ],
)
def test_dates(read, cells):
    reading = column_of(read, [*cells, ""])
    assert (reading.values["x"], reading.warnings) == (["2024-02-01", "2024-01-31", None], "")


def test_times_of_day(read):
    assert column_of(read, ["18.00.00", "09.30.00"]).values["x"] == ["18:00:00", "09:30:00"]


def test_an_ambiguous_date_follows_the_file_or_is_told(read):
    cells = ["01/02/2024", "03/02/2024"]
    assert "'01/02/2024' on line 2 is read month first" in column_of(read, cells).warnings
    for reading in (column_of(read, cells, date_order="dmy"), read(table(x=cells, y=["31/01/2024"] * 2))):
        assert (reading.values["x"], reading.warnings) == (["2024-02-01", "2024-02-03"], "")


def test_dates_in_two_orders_are_not_mixed_silently(read):
    reading = column_of(read, ["31/01/2024", "01/31/2024", "30/01/2024", "01/30/2024"])
    assert reading.types["x"] == "categorical"
    assert "are not dates" in reading.warnings


def test_compact_dates_on_request(read):
    assert column_of(read, [20240131, 20240201], types=["x:datetime"]).values["x"] == [
        "2024-01-31",
        "2024-02-01",
    ]


def test_what_looks_like_a_slip_is_pointed_out(read):
    assert "'Rain' as 'rain'" in column_of(read, ["rain", "Rain", "sun"]).warnings
    assert "day counts" in column_of(read, [45296, 45300], "order date").warnings


def test_only_columns_that_identify_rows_are_left_out(read):
    random = np.random.default_rng(0)
    columns = {
        "n": range(500, 600),
        "customerID": random.choice(10**6, 100, replace=False),
        "account": np.sort(random.choice(10**4, 100, replace=False)) + 7_000_000,
        "token": [f"u{number:x}" for number in range(100)],
        "comment": [f"it was number {number} today" if number % 4 == 0 else "" for number in range(100)],
        "nothing": [""] * 100,
        "year": range(1900, 2000),
        "paid": np.sort(random.choice(10**5, 100, replace=False)),
        "store_id": random.integers(0, 9, 100),
        "seconds": range(1_700_000_000, 1_700_006_000, 60),
        "constant": [1] * 100,
    }
    reasons = {name: column["left_out"] for name, column in read(table(**columns)).columns.items()}
    assert {name: reason for name, reason in reasons.items() if reason} == {
        "n": "a row number",
        "customerID": "an identifier",
        "account": "an identifier",
        "token": "an identifier",
        "comment": "free text",
        "nothing": "empty",
    }


def test_the_profile(read):
    columns = read(
        table(x=[1, 4, 4, ""], kind=["b", "a", "a", ""], day=["2024-01-31", "2024-02-01"] * 2)
    ).columns
    numbers = {key: columns["x"][key] for key in ("missing", "distinct", "min", "max", "mean")}
    assert numbers == {"missing": 1, "distinct": 2, "min": 1, "max": 4, "mean": 3}
    assert columns["kind"]["top"] == [{"value": "a", "count": 2}, {"value": "b", "count": 1}]
    assert (columns["day"]["min"], columns["day"]["max"]) == ("2024-01-31", "2024-02-01")
    assert columns["day"]["calendar_parts"] == ["month", "day", "weekday"]
