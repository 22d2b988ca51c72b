"""Offsets and years of two digits, as people really save and send them."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from tests.app.reading.cases.files import csv, parquet

THIS_YEAR = dt.date.today().year


def opening_hours(zone=None):
    times = pd.date_range("2024-01-01", periods=24 * 40, freq="h", tz=zone)
    return pd.DataFrame({"at": times, "y": np.where((times.hour >= 9) & (times.hour < 17), "open", "shut")})


def test_an_offset_does_not_shift_the_hour(serve):
    model = serve(opening_hours().to_csv(index=False).encode())
    for offset in ("+09:00", "-08:00", "Z"):
        assert model.answers(at=f"2024-02-05T12:00:00{offset}") == ["open"]
    for content in (opening_hours("Asia/Tokyo").to_csv(index=False), parquet(opening_hours("America/Lima"))):
        assert model.answers(content) == opening_hours().y.tolist()


def test_a_model_of_times_with_an_offset_takes_times_with_none(serve):
    model = serve(opening_hours("Asia/Tokyo").to_csv(index=False).encode())
    assert model.answers(at="2024-02-05 12:00") == model.answers(at="2024-02-05T12:00+10:00") == ["open"]
    in_utc = model.post(at="2024-02-05T03:00:00Z").json()
    assert in_utc["predictions"] == ["open"]
    assert "converted to that, in 'at' (+09:00)" in in_utc["warnings"][0]


def test_a_model_of_a_region_takes_the_utc_that_pandas_writes(serve):
    hours = opening_hours("America/New_York")
    model = serve(parquet(hours))
    assert model.dataset["preview"][1][0] == "2024-01-01T01:00:00"
    for content in (hours.to_json(orient="records", date_format="iso"), hours.to_csv(index=False)):
        assert model.answers(content) == hours.y.tolist()
    in_utc = hours.assign(at=hours["at"].dt.tz_convert("UTC"))
    assert model.score(in_utc.to_csv(index=False).encode()).prediction.tolist() == hours.y.tolist()


@pytest.mark.parametrize(
    ("name", "first", "last", "form"),
    [
        ("x", 1950, 1999, "%d/%m/%y"),
        ("x", THIS_YEAR - 95, THIS_YEAR - 1, "%d-%b-%y"),
        ("x", THIS_YEAR - 2, THIS_YEAR + 25, "%m/%d/%y"),
        ("born", THIS_YEAR - 98, THIS_YEAR - 70, "%d.%m.%y"),
    ],
)
def test_the_century_of_two_digit_years_is_chosen_and_stated(read, name, first, last, form):
    days = pd.date_range(f"{first}-01-01", f"{last}-12-31", 200).normalize()
    reading = read(csv(**{name: days.strftime(form)}, n=1))
    assert (reading.columns[name]["min"], reading.columns[name]["max"]) == (f"{first}-01-01", f"{last}-12-31")
    assert f"read as {first} to {last}" in reading.warnings


@pytest.mark.parametrize("form", ["%d/%m/%y", "%Y-%m-%d"])
def test_a_date_gets_one_answer_with_two_digits_or_four(serve, form):
    days = pd.date_range("1950-01-01", "1999-12-31", 200).normalize()
    model = serve(csv(start=days.strftime(form), y=2024.5 - days.year))
    assert model.answers(start="15/06/55") == model.answers(start="1955-06-15") == [pytest.approx(69, abs=6)]


@pytest.mark.parametrize(
    ("form", "first"),
    [
        ("%Y年%m月%d日", "2024-03-31"),
        ("%Y년 %m월 %d일 %H:%M", "2024-03-31T18:30:00"),
        ("%Y. %m. %d.", "2024-03-31"),
        ("%d.%m.%Y.", "2024-03-31"),
        ("%d%b%Y", "2024-03-31"),
        ("%d%b%y:%H:%M:%S", "2024-03-31T18:30:00"),
        ("%B %d, %Y at %I:%M %p", "2024-03-31T18:30:00"),
        ("%m/%d/%Y, %I:%M\u202f%p", "2024-03-31T18:30:00"),
        ("%b %Y", "2024-03-01"),
        ("%m/%Y", "2024-03-01"),
    ],
)
def test_dates_as_other_countries_and_programs_write_them(read, form, first):
    times = pd.date_range("2024-03-31 18:30", periods=30, freq="11D")
    assert read(csv(at=times.strftime(form), n=1)).values["at"][0] == first


def test_months_can_still_name_columns(read):
    assert list(read("shop,Jan 2024,Feb 2024\na,1,2\nb,3,4\n").columns) == ["shop", "Jan 2024", "Feb 2024"]
    assert list(read("Jan 2024,Feb 2024\n1,2\n3,4\n").columns) == ["Jan 2024", "Feb 2024"]
