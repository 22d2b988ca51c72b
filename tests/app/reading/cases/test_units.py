"""Numbers with units, percent signs and other marks, as people really save and send them."""

import numpy as np
import pandas as pd
import pytest

from ensembles.schema import Column, Findings, Spelling
from tests.app.reading.cases.files import csv, parquet


def test_a_bare_number_is_not_taken_for_a_fraction_among_percentages(serve):
    model = serve(csv(rate=[f"{n}%" for n in range(40)] * 2, y=(["low"] * 20 + ["high"] * 20) * 2))
    assert model.answers(rate="12%") == model.answers(rate=0.12) == ["low"]
    assert model.answers(rate="90%") == ["high"]
    for content in (b'{"rows": [{"rate": 12}]}', csv(rate=["5%", "12"]), parquet({"rate": [12]})):
        assert "send '12%' or the fraction 0.12" in model.refusal(content)
    assert "no percent sign" in model.score(csv(rate=[12, 30]))
    assert model.score(csv(rate=["12%", "130%"])).prediction.tolist() == ["low", "high"]


def test_a_percent_sign_is_refused_unless_the_model_knows_fractions(serve):
    model = serve(
        csv(points=np.arange(100) % 50 * 2, share=np.arange(100) % 50 / 50, y=np.arange(100) % 50 > 15)
    )
    assert model.answers(points=46, share="46%") == ["True"]
    for content in (b'{"rows": [{"points": "45%", "share": 0}]}', csv(points=["45 %"] * 20, share=0)):
        assert "send 45 or 0.45" in model.refusal(content)
    assert "has a percent sign" in model.score(csv(points=["45%", "9%"], share=0))


@pytest.mark.parametrize("cells", [["10%", "20%", "30%", "45"], ["10", "20", "30", "45%"]])
def test_one_column_is_not_read_on_two_scales(read, cells):
    reading = read(csv(x=cells, n=1))
    assert reading.values["x"][3] is None
    assert f"{cells[3]!r} on line 5" in reading.warnings


@pytest.mark.parametrize("save", [parquet, lambda frame: frame.to_csv(index=False).encode()])
def test_durations_are_read_with_their_unit_and_milliseconds_are_refused(serve, save):
    waits = pd.to_timedelta(np.arange(120) % 60 * 5, unit="min")
    model = serve(
        save(pd.DataFrame({"wait": waits, "y": np.where(waits > pd.Timedelta("3h"), "long", "short")}))
    )
    rows = pd.DataFrame({"wait": pd.to_timedelta(["2h", "4h"])})
    for content in (
        rows.to_json(orient="records", date_format="iso"),
        rows.to_csv(index=False),
        parquet(rows),
    ):
        assert model.answers(content) == ["short", "long"]
    assert model.answers(wait="PT2H") == model.answers(wait=7200) == ["short"]
    assert "may be milliseconds" in model.refusal(wait=7_200_000)


@pytest.mark.parametrize(
    "form",
    ["R$ {},00", "US${}", "CHF {}", "Rs. {}", "{} kg", "{}km/h", "{} zł", "EUR{}", "₩{}", "{} m²", "{}°C"],
)
def test_one_currency_or_unit_throughout_a_column_gives_numbers(read, form):
    amounts = [1390, 540, 3670, 25]
    reading = read(csv(x=[*map(form.format, amounts), "NA"], n=1))
    assert (reading.values["x"], reading.warnings) == ([*amounts, None], "")


@pytest.mark.parametrize(
    "cells",
    [
        ["shop 1", "shop 2", "shop 30"],
        ["SKU 100", "SKU 200", "SKU 310"],
        ["4th", "5th", "6th"],
        ["1st floor", "4th floor", "5th floor"],
        ["12A", "14A", "15A"],
        ["CAD001", "CAD002", "CAD003"],
        ["5 kg", "7 kg", "9 lb", "8 lb"],
        ["$5", "$7", "€9", "€8"],
    ],
)
def test_labels_and_mixed_units_stay_text(read, cells):
    assert read(csv(x=cells * 2, n=1)).values["x"] == cells * 2


def test_a_model_takes_its_own_unit_or_none(serve):
    model = serve(
        csv(age=[f"{n} year{'s' * (n != 1)}" for n in range(1, 41)] * 2, y=([0] * 20 + [1] * 20) * 2)
    )
    assert model.answers(csv(age=["30 years", "1 Year", "30"])) == [1, 0, 1]
    assert "training data's unit, years" in model.refusal(age="30 months")
    assert "training data's unit" in model.score(csv(age=["30 months", "40 months"]))


@pytest.mark.parametrize(
    ("usual", "strays", "values"),
    [
        ("{}.25", ["218,12", "6,13", "\uff11\uff12\uff0e\uff15"], [218.12, 6.13, 12.5]),
        ("{},25", ["218.12", "1 200,5", "7.5"], [218.12, 1200.5, 7.5]),
    ],
)
def test_stray_spellings_of_numbers_are_read(read, usual, strays, values):
    reading = read(csv(v=strays + list(map(usual.format, range(50))), n=1))
    assert reading.values["v"][:4] == [*values, 0.25]
    assert f"first {strays[0]!r} on line 2, which is read as 218.12" in reading.warnings


@pytest.mark.parametrize("placeholder", [-9999, 999.9, -200])
def test_a_placeholder_in_the_target_is_blank(serve, placeholder):
    x = np.arange(200) % 50
    content = csv(x=x, y=np.where(np.arange(200) % 19 == 0, placeholder, x + 0.5))
    model = serve(content)
    assert f"is {placeholder} in 11 of its rows" in model.warnings
    assert model.answers(content) == pytest.approx(x + 0.5, abs=3)
    if placeholder == -200:
        assert min(serve(content, types={"y": "numeric"}).answers(content)) < 0


def test_the_tail_of_a_target_is_no_placeholder(read):
    reading = read(csv(price=[*range(100, 900, 20), 999, 999], change=[-99, -99, *range(-60, 60, 3)]))
    assert [column["placeholders"] for column in reading.columns.values()] == [[], []]


@pytest.mark.parametrize(
    "form", ["{},-", "Fr. {}.-", "kr {},\u2013", "{} sq ft", "{} l/100km", "${}/mo", "${}K", "$  {}.00"]
)
def test_a_unit_of_several_parts_is_read_alike_at_upload_and_prediction(read, form):
    amounts = [1390, 540, 3670, 25]
    reading = read(csv(x=list(map(form.format, amounts)), n=1))
    assert reading.values["x"] == amounts
    column = Column("x", spelling=Spelling(unit=reading.columns["x"]["unit"]))
    assert column.read(form.format(77), Findings()) == 77


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12,-", "12,50", "7,25", "8,95"], [12, 12.5, 7.25, 8.95]),
        (["$ (12.50)", "$ 3.00", "$ -", "($4.00)"], [-12.5, 3, 0, -4]),
        (["\u201312", "5", "12-"], [-12, 5, -12]),
        (["%12", "%50", "%7"], [0.12, 0.5, 0.07]),
        (["1\u2009200", "12\u2009500", "7"], [1200, 12500, 7]),
        (["1.250", "980", "2.013"], [1250, 980, 2013]),
        (["1.250 €", "980 €", "2.013 €"], [1250, 980, 2013]),
        (["1.251", "980", "2.013"], [1.251, 980, 2.013]),
        (["1.250", "980.000", "2.013"], [1.25, 980, 2.013]),
    ],
)
def test_numbers_as_shops_and_accountants_write_them(read, cells, values):
    assert read(csv(x=cells, n=1)).values["x"] == values


def test_an_older_model_goes_on_reading_a_closing_dash_as_a_minus():
    assert Column("x", spelling=Spelling(decimal=",")).read("12,-", Findings()) == -12


def test_a_price_with_three_digits_after_its_point_draws_a_warning(read):
    assert "either decimal mark" in read(csv(x=["1.659 €", "1.701 €"], n=1)).warnings


def test_a_spreadsheets_errors_are_blank_however_many(read):
    assert read(csv(x=["#DIV/0!"] * 5 + list(range(30)), n=1)).values["x"][4:6] == [None, 0]


def test_scoring_refuses_a_unit_that_predict_refuses(serve):
    model = serve(csv(mass=np.arange(40) % 20, y=np.arange(40) % 20 > 9))
    content = csv(mass=["3 lb", "12 lb"])
    assert "is not a number" in model.refusal(content)
    assert "is not a number" in model.score(content)


@pytest.mark.parametrize(
    ("placeholder", "low", "high"),
    [(-999, 0, 900), (-9999, 5, 20_000), (-200, -5, 37), (-999.25, 1, 50), (65535, 1, 50), (9.97e36, 1, 50)],
)
def test_placeholders_of_other_kinds_are_found(read, placeholder, low, high):
    reading = read(csv(y=[placeholder] * 3 + np.linspace(low, high, 50).tolist(), n=1))
    assert reading.columns["y"]["placeholders"] == [{"value": placeholder, "count": 3}]


def test_the_largest_of_huge_numbers_are_no_placeholders(read):
    masses = [1e33, *np.linspace(1e29, 1e31, 50).tolist()]
    assert read(csv(y=masses, n=1)).columns["y"]["placeholders"] == []
