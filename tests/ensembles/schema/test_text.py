"""Text to numbers and dates: a whole column and a single cell must agree."""

import datetime as dt
import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensembles.schema import (
    Findings,
    Spelling,
    numbers,
    parse_dates,
    parse_levels,
    parse_numbers,
    to_timestamps,
)
from ensembles.schema.dates import calendar_part, parse_date

POINT, COMMA = Spelling(), Spelling(decimal=",")
ENGLISH, GERMAN = Spelling(thousands=","), Spelling(decimal=",", thousands=".")
FRENCH = Spelling(decimal=",", thousands=" ")
quick = settings(max_examples=150, deadline=None, derandomize=True)


def parse_number(text, spelling):
    return numbers.parse_number(text, spelling, Findings())


@pytest.mark.parametrize(
    ("text", "spelling", "number"),
    [
        (" 1.5 ", POINT, 1.5),
        ("+.5e1", POINT, 5),
        ("-2,75", COMMA, -2.75),
        ("1,234", COMMA, 1.234),
        ("1,234", ENGLISH, 1234),
        ("12,34,567.5", ENGLISH, 1234567.5),
        ("1.234", GERMAN, 1234),
        ("1.234.567,5", GERMAN, 1234567.5),
        ("1\u202f234,5", FRENCH, 1234.5),
        ("\u22124", POINT, -4),
        ("($1,200.50)", ENGLISH, -1200.5),
        ("12,5 €", COMMA, 12.5),
        ("7-", POINT, -7),
        ("12.3%", POINT, 0.123),
        ("NA", POINT, math.nan),
        ("?", COMMA, math.nan),
        ("-999.0", Spelling(missing=("-999",)), math.nan),
    ],
)
def test_numbers(text, spelling, number):
    values, bad, *_ = parse_numbers(pa.array([text]), spelling)
    np.testing.assert_equal([parse_number(text, spelling), values[0]], [number, number])
    assert not bad[0]


@pytest.mark.parametrize(
    "text", ["abc", "1_000", "0x10", "1.2.3", "1,23,4", "١٢", "14.6 9", "nan(1)", "+nan"]
)
def test_what_is_not_a_number(text):
    assert parse_numbers(pa.array(["1", text]), ENGLISH).bad.tolist() == [False, True]
    with pytest.raises(ValueError, match="not a number"):
        parse_number(text, ENGLISH)


def test_another_decimal_mark_is_read_only_where_it_cannot_be_misread():
    assert parse_number("2,5", POINT) == parse_number("2.5", COMMA) == 2.5
    for text, spelling in [("1,234", POINT), ("1.234", COMMA)]:
        with pytest.raises(ValueError, match="`decimal` option"):
            parse_number(text, spelling)


@quick
@given(
    st.lists(
        st.text("0123456789.,-+e %$()", max_size=7) | st.floats(allow_infinity=False).map(repr), max_size=6
    ),
    st.sampled_from([POINT, COMMA, ENGLISH, GERMAN, FRENCH]),
)
def test_a_column_of_numbers_agrees_with_its_cells(texts, spelling):
    values, bad, *_ = parse_numbers(pa.array(texts, pa.string()), spelling)
    for text, value, unread in zip(texts, values, bad, strict=True):
        if not unread:
            np.testing.assert_equal(value, parse_number(text, spelling))


@pytest.mark.parametrize(
    ("text", "order", "iso"),
    [
        ("2024-03-01", "dmy", "2024-03-01"),
        ("2024/3/1 7:05", None, "2024-03-01T07:05"),
        ("2024-03-01T00:30:00+01:00", None, "2024-03-01T00:30"),
        ("2024-03-01 10:00:00.123456789Z", None, "2024-03-01T10:00:00.123456"),
        ("01/03/2024", "dmy", "2024-03-01"),
        ("01/03/2024", "mdy", "2024-01-03"),
        ("25.03.2024", None, "2024-03-25"),
        ("1/3/99 12:15 AM", "dmy", "1999-03-01T00:15"),
        ("1/3/24 12:15:09 pm", "mdy", "2024-01-03T12:15:09"),
        ("Mon, 4 Mar 2024 18:00:00 GMT", None, "2024-03-04T18:00"),
        ("September 5th, 2024", "dmy", "2024-09-05"),
        ("05-Jan-24", "mdy", "2024-01-05"),
        ("2024-03", None, "2024-03-01"),
        ("20240301", "ymd", "2024-03-01"),
        ("18:30", None, "1970-01-01T18:30"),
        ("18.00.05", "time", "1970-01-01T18:00:05"),
    ],
)
def test_dates(text, order, iso):
    spelling = Spelling(date_order=order)
    seconds = parse_dates(pa.array([text, "NA"]), spelling).values
    assert to_timestamps(seconds).to_pylist() == [dt.datetime.fromisoformat(iso), None]
    assert parse_date(text, spelling)[0] == seconds[0]


@pytest.mark.parametrize(
    ("text", "order", "problem"),
    [
        ("01/03/2024", None, "more than one date"),
        ("03/25/2024", "dmy", "training data's order"),
        ("2023-02-29", None, "not a date"),
        ("2024-03-01 25:00", None, "not a date"),
        ("20240301", None, "not a date"),
        ("1.5", "dmy", "not a date"),
    ],
)
def test_dates_that_cannot_be_read(text, order, problem):
    assert parse_dates(pa.array([text]), Spelling(date_order=order)).bad[0]
    with pytest.raises(ValueError, match=problem):
        parse_date(text, Spelling(date_order=order))


@quick
@given(
    st.datetimes(dt.datetime(1000, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f", "%d %b %Y %I:%M %p"]),
    st.sampled_from(["", "Z", "-03:30"]),
)
def test_a_column_of_dates_agrees_with_its_cells(moment, form, zone):
    text, spelling = moment.strftime(form) + zone, Spelling(date_order="dmy")
    assert parse_dates(pa.array([text]), spelling).values[0] == parse_date(text, spelling)[0]


@quick
@given(st.datetimes(dt.datetime(1000, 1, 1)).map(lambda moment: moment.replace(microsecond=0)))
def test_calendar_parts_agree_with_the_standard_library(moment):
    seconds = np.array([moment.replace(tzinfo=dt.UTC).timestamp()])
    parts = [calendar_part(seconds, part)[0] for part in ("month", "day", "weekday", "hour")]
    hour = moment.hour + moment.minute / 60 + moment.second / 3600
    assert parts == pytest.approx([moment.month, moment.day, moment.weekday(), hour])


def test_levels_are_trimmed_and_only_the_columns_own_markers_are_blank():
    cells = pa.array([" EU ", "NA", "None", "", "?"])
    assert parse_levels(cells, Spelling(missing=("?",))).to_pylist() == ["EU", "NA", "None", None, None]
    assert parse_levels(pa.array([1.0, 2.5, None]), POINT).to_pylist() == ["1", "2.5", None]
