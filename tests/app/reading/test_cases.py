"""Ordinary inputs that are easily misread, each kind in two forms, from the upload to the answer."""

import dataclasses
import datetime as dt
import decimal
import gzip
import io
import json
import struct
import uuid
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensembles
from app.errors import TooLarge
from app.http.receiving import Upload
from app.predictions.inputs import read_batch
from app.predictions.options import PredictQuery
from app.reading import Limits, ReadOptions, lay_out, open_table
from app.settings import Settings
from ensembles import InputError
from ensembles.schema import Schema
from tests.servers import train, upload

SETTINGS = Settings()
THIS_YEAR = dt.date.today().year


def csv(encoding="utf-8", **columns):
    return pd.DataFrame(columns).to_csv(index=False).encode(encoding)


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def sheet_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tree_of(X, y):
    return ensembles.DecisionTree().grow(ensembles.TrainingData.prepare(X, y), seed=0)


class Served:
    """A small forest of an uploaded file's `y`, on the shared server."""

    def __init__(self, client, content, **job):
        self.client, self.dataset = client, upload(client, content)
        self.job = train(client, self.dataset["id"], "y", params={"n_estimators": 10}, seed=0, **job)
        self.warnings = " ".join(self.job["warnings"])

    def post(self, content=None, headers=None, params=None, **row):
        content = content or json.dumps({"rows": [row]})
        path = f"/models/{self.job['model']}/predict"
        return self.client.post(path, content=content, headers=headers, params=params)

    def answers(self, content=None, **row):
        reply = self.post(content, params={"strict": True}, **row)
        assert reply.status_code == 200, reply.text
        return reply.json()["predictions"]

    def refusal(self, content=None, **row):
        reply = self.post(content, **row)
        assert reply.status_code == 422, reply.text
        return reply.json()["detail"]

    def score(self, content, **fields):
        body = {"dataset_id": upload(self.client, content)["id"], **fields}
        job = self.client.post(f"/models/{self.job['model']}/scores", json=body, params={"wait": 60}).json()
        if job["status"] != "succeeded":
            return job["error"]
        return pd.read_csv(io.StringIO(self.client.get(f"/jobs/{job['id']}/scores").text))


@pytest.fixture
def serve(client):
    return lambda content, **job: Served(client, content, **job)


# Encodings


@pytest.mark.parametrize(("yes", "no"), ["✓✗", "●○"])
def test_a_few_rows_of_symbols_are_utf_8(serve, yes, no):
    model = serve(csv(member=[yes, no] * 20, y=["in", "out"] * 20))
    assert model.answers(csv(member=[yes, no, yes, no, no])) == ["in", "out", "in", "out", "out"]


@pytest.mark.parametrize("levels", [["créé", "été", "réglé"], ["½ × ¾", "±5 °C", "€ § µ"]])  # noqa: RUF001
def test_windows_1252_is_read_and_a_cell_is_quoted(read, levels):
    reading = read(csv("cp1252", word=levels * 5, n=range(15)))
    assert reading.values["word"] == levels * 5
    assert f"Windows-1252, which gives {levels[0]!r}" in reading.warnings


@pytest.mark.parametrize(("encoding", "word"), [("big5", "台北"), ("shift_jis", "東京"), ("utf-8", "Köln")])
def test_a_line_with_a_bad_byte_is_named_and_can_be_skipped(read, encoding, word):
    lines = csv(encoding, city=[word] * 6, n=range(6)).splitlines(keepends=True)
    lines[3] = b"\x81 " + lines[3]
    with pytest.raises(InputError, match=r"Line 4 has bytes .* skip_malformed=true"):
        read(b"".join(lines), encoding=encoding)
    for option in ({"skip_malformed": True}, {"skip_lines": [4]}):
        reading = read(b"".join(lines), encoding=encoding, **option)
        assert reading.values == {"city": [word] * 5, "n": [0, 1, 3, 4, 5]}
        assert "Skipped line 4" in reading.warnings


def test_the_charset_of_the_content_type_replaces_the_guess(client, serve):
    model = serve(csv(city=["Луга", "Омск"] * 10, y=["west", "east"] * 10))
    content, kind = csv("cp1251", city=["Омск"], y=["east"]), "text/csv; charset=windows-1251"
    assert model.post(content, {"Content-Type": kind}, {"strict": True}).json()["predictions"] == ["east"]
    for request in (
        {"content": content, "headers": {"Content-Type": kind}},
        {"files": {"file": ("a", content, kind)}},
    ):
        dataset = client.post("/datasets", **request).json()
        assert (dataset["preview"], dataset["warnings"]) == ([["Омск", "east"]], [])
    binary = client.post("/datasets", content=parquet({"x": [1]}), headers={"Content-Type": kind})
    assert binary.status_code == 201


ALPHABETS = [
    "✓✗★→≥∞•",
    "éèêàçüößñøå",
    "€£§°±µ½©™“”",
    "абвгдежз",
    "αβγδεζ",
    "東京大阪北海道",
    "한국서울",
    "مرحبا",
    "🙂🚀🌍",
]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(ALPHABETS), min_size=1, max_size=2), st.integers(1, 300), st.integers(0, 2**16)
)
def test_a_table_has_the_same_cells_and_answers_in_each_encoding(alphabets, n_rows, seed):
    random = np.random.default_rng(seed)
    letters = list("".join(alphabets) + "abcdefgh" * int(random.integers(3)))
    levels = ["".join(random.choice(letters, random.integers(1, 7))) for _ in range(5)]
    name = "".join(random.choice(letters, 3))
    training = pd.DataFrame({name: levels * 4, "n": range(20)})
    model = tree_of(training, np.arange(20) % 5 * 1.5)
    rows = pd.DataFrame({name: random.choice(levels, n_rows), "n": random.integers(0, 20, n_rows)})
    text, limits = rows.to_csv(index=False, sep=str(random.choice(list(",;\t")))), Limits.of(SETTINGS)
    is_western = text.encode("cp1252", "replace").decode("cp1252") == text
    for encoding in ("utf-8", "utf-8-sig", "utf-16", *["cp1252"] * is_western):
        content = text.encode(encoding)
        table = lay_out(open_table(content, limits, ReadOptions()), limits, ReadOptions()).table
        assert table.to_pydict() == rows.astype(str).to_dict("list"), encoding
        batch = read_batch(model, Upload(content), PredictQuery(), SETTINGS)
        assert batch.warnings == []
        assert model.outputs(batch.matrix)[:, 0].tolist() == model.predict(rows).tolist()


# Blanks and levels


@pytest.mark.parametrize("separator", ",;")
def test_na_in_quotes_is_a_label_as_r_writes_it(serve, separator):
    rows = [(1, "NA", '"NA"'), (2, 5, '"Europe"'), (3, 6, '"Asia"')] * 10 + [(2, 5, "NA")] * 2
    model = serve("\n".join(separator.join(map(str, row)) for row in [('"x"', '"z"', '"y"'), *rows]).encode())
    assert model.post(x=1, z=None).json()["classes"] == ["Asia", "Europe", "NA"]
    assert "blank target were left out of training: 2" in model.warnings


def test_bare_na_from_r_is_a_blank_at_prediction_too(serve):
    rows = ['"NA",1,"west"', '"EU",2,"east"', 'NA,NA,"none"'] * 10
    model = serve("\n".join(['"region","n","y"', *rows]).encode())
    assert model.answers(b'"region","n"\n"NA",1\nNA,NA\n') == ["west", "none"]
    assert model.answers(b'"region","n"\nNA,NA\n') == ["none"]


def test_an_older_model_goes_on_reading_bare_na_as_its_level():
    model = tree_of(pd.DataFrame({"alley": ["NA", "paved"]}), [0, 1])
    older = dataclasses.replace(model, schema=Schema.from_json(model.schema.to_json() | {"ranges": None}))
    content = Upload(b'"alley"\nNA\n"paved"\n')
    matrices = [read_batch(one, content, PredictQuery(), SETTINGS).matrix[:, 0] for one in (older, model)]
    np.testing.assert_array_equal(matrices, [[0, 1], [np.nan, 1]])


def test_rows_whose_target_is_a_marker_are_counted(serve):
    model = serve(b"x,y\n" + b"1,a\nNA,b\n2,NA\n" * 10)
    assert "blank target (empty, or written as 'NA') were left out of training: 10" in model.warnings


@pytest.mark.parametrize(
    ("common", "slips"),
    [
        (["Lyon", "Graz", "Porto"], ["LYON", "Graz.", "porto"]),
        (["New York", "no"], ["New  York", "No", "NEW YORK"]),
    ],
)
def test_a_level_typed_otherwise_is_one_level(read, common, slips):
    reading = read(csv(city=slips + common * 30, n=1))
    assert {level["value"] for level in reading.columns["city"]["top"]} == set(common)
    assert f"{slips[0]!r} as {common[0]!r}" in reading.warnings


@pytest.mark.parametrize("codes", [["a", "A", "A", "b"], ["Aaa", "AAA", "Baa"]])
def test_codes_that_differ_by_case_stay_apart(read, codes):
    assert read(csv(code=codes * 20, n=1)).columns["code"]["distinct"] == 3


@pytest.mark.parametrize(
    ("name", "low", "high"), [("zip", 10_000, 99_999), ("storeId", 1, 500), ("branch", 1000, 9999)]
)
def test_repeated_codes_are_categories(read, name, low, high):
    random = np.random.default_rng(0)
    codes = random.choice(random.integers(low, high, 80), 1000)
    for content in (csv(**{name: codes}, n=1), parquet({name: codes})):
        reading = read(content)
        assert (reading.types[name], reading.values[name][0]) == ("categorical", str(codes[0]))
        assert f"types={name}:numeric" in reading.warnings


def test_repeated_amounts_stay_numbers(read):
    random = np.random.default_rng(0)
    columns = {
        "price": random.integers(11, 99, 60) * 100 - 1,
        "income": random.normal(50_000, 9000, 60).astype(int),
        "year": np.arange(1960, 2020),
        "date_id": np.arange(20240101, 20240161),
    }
    assert set(
        read(csv(**{name: np.tile(values, 20) for name, values in columns.items()})).types.values()
    ) == {"numeric"}


def test_codes_are_learned_as_well_as_with_types_and_stay_numbers_as_a_target(client):
    random = np.random.default_rng(0)
    zips, effects, rows = (
        random.integers(10_000, 99_999, 100),
        random.normal(size=100),
        random.integers(100, size=1500),
    )
    noise = {name: random.normal(size=1500).round(2) for name in "abc"}
    dataset = upload(client, csv(**noise, zip=zips[rows], y=effects[rows] + random.normal(0, 0.3, 1500)))[
        "id"
    ]
    small = {"params": {"n_estimators": 20}, "seed": 0}
    models = [
        train(client, dataset, "y", **small, **more)["model"]
        for more in ({}, {"types": {"zip": "categorical"}})
    ]
    by_default, asked = (client.get(f"/models/{model}/metrics").json()["r2"] for model in models)
    assert by_default > max(0.75, asked - 0.05)
    assert train(client, dataset, "zip", **small)["spec"]["task"] == "regression"


# JSON


@pytest.mark.parametrize("key", ["rows", "instances", None])
@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda data: zipped(a=data), lambda data: data.decode().encode("utf-16")]
)
def test_json_gets_one_result_in_every_wrapping(key, pack):
    model = tree_of(pd.DataFrame({"a": [1, 3], "b": [2, 4]}), [0, 1])

    def matrix(*rows):
        content = pack(json.dumps({key: rows} if key else rows).encode())
        return read_batch(model, Upload(content), PredictQuery(), SETTINGS).matrix

    np.testing.assert_array_equal(matrix({"a": 1, "b": 2}, {"A": "3", "b": np.nan}), [[1, 2], [3, np.nan]])
    with pytest.raises(InputError, match="Row 1 lacks the column 'b'"):
        matrix({"a": 1, "b": 2}, {"a": 3})
    for value in ([1], np.inf):
        with pytest.raises(InputError, match="Row 0, column 'b'"):
            matrix({"a": 1, "b": value})


# Times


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


@pytest.mark.parametrize("day", ["9999-12-31T23:59:59.999999", "1500-03-01T12:00:00"])
def test_sparks_timestamps_reach_past_the_range_of_nanoseconds(read, day):
    times = pa.array([dt.datetime.fromisoformat(day)])
    assert read(parquet({"until": times}, use_deprecated_int96_timestamps=True)).values == {
        "until": [day[:19]]
    }


# Units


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


# Parquet


@pytest.mark.parametrize("index", [np.arange(40) % 20, pd.MultiIndex.from_product([list("ab"), range(20)])])
def test_an_unnamed_index_is_no_feature(serve, index):
    frame = pd.DataFrame({"x": [1, 2] * 20, "y": ["a", "b"] * 20}, index=index)
    model = serve(parquet(pa.Table.from_pandas(frame)))
    assert model.answers(x=2) == ["b"]
    assert model.answers(parquet(pa.Table.from_pandas(frame))) == frame.y.tolist()


@pytest.mark.parametrize("kind", [pa.decimal64(10, 2), pa.decimal32(7, 2)])
def test_narrow_decimals_are_predicted_and_uuids_kept(serve, kind):
    keys = [uuid.UUID(int=number * 7**40) for number in range(40)]
    prices = pa.array([decimal.Decimal(number % 20) / 4 for number in range(40)], kind)
    labels = [number % 20 > 9 for number in range(40)]
    content = parquet({"price": prices, "key": pa.array([key.bytes for key in keys], pa.uuid()), "y": labels})
    model = serve(content)
    reply = model.post(content, params={"keep": "key", "strict": True}).json()
    assert (reply["predictions"], reply["ids"]["key"]) == (labels, list(map(str, keys)))
    assert model.score(content, keep=["key"]).key.tolist() == list(map(str, keys))


# Workbooks


@pytest.mark.parametrize(("title", "column"), [([], "A"), ([[], [None, "Sales"], []], "B")])
def test_a_merged_cell_fills_its_rows(read, title, column):
    rows = [
        ["region", "shop", "y"],
        ["north", 1, 5],
        [None, 2, 6],
        [None, 3, 7],
        ["south", 4, 8],
        [None, 5, None],
    ]
    book = sheet_of(title + [[None] * bool(title) + row for row in rows])
    for top, bottom in ((2, 4), (5, 6)):
        book.active.merge_cells(f"{column}{top + len(title)}:{column}{bottom + len(title)}")
    if title:
        book.active.merge_cells("B2:D2")
    reading = read(saved(book))
    assert (reading.values["region"], reading.values["y"][-1]) == (["north"] * 3 + ["south"] * 2, None)


@pytest.mark.parametrize(
    ("result", "reading"), [(b"<v />", "blank"), (b"<v>0</v>", "0"), (b"<v>4</v>", None)]
)
def test_formulas_that_were_never_calculated_are_named(read, result, reading):
    book = sheet_of([["a", "double"], *([row, f"=A{row}*2"] for row in range(2, 8))])
    with zipfile.ZipFile(io.BytesIO(saved(book))) as archive:
        members = {name: archive.read(name).replace(b"<v></v>", b"<v />") for name in archive.namelist()}
    warnings = read(zipped(**{name: xml.replace(b"<v />", result) for name, xml in members.items()})).warnings
    assert (
        f"never to have been calculated, and are read as {reading}" in warnings if reading else not warnings
    )


@pytest.mark.parametrize(
    ("cell", "place"), [("CU1000000", "row 1000000 and column CU"), ("XFD2000", "column XFD")]
)
def test_a_stray_far_cell_is_refused_but_a_far_format_is_not(read, cell, place):
    book = sheet_of([["a", "y"], [1, 2], [3, 4]])
    book.active[cell].number_format = "0.00"
    assert read(saved(book)).values == {"a": [1, 3], "y": [2, 4]}
    book.active[cell] = 1
    with pytest.raises(TooLarge, match=place):
        read(saved(book))


# Other programs' formats

FRAME = pd.DataFrame({"x": [0, 1.5, None], "kind": ["a", "é", "a"]})
VALUES = {"x": [0, 1.5, None], "kind": ["a", "é", "a"]}


@pytest.mark.parametrize(
    "members",
    [
        {"train.csv": FRAME.to_csv(index=False), "__MACOSX/._train.csv": "\0"},
        {"data/": "", "data/table.parquet": parquet(FRAME), "README.txt": "Notes"},
    ],
)
def test_a_zip_archive_of_one_table_is_read(read, members):
    assert read(zipped(**members)).values == VALUES
    with pytest.raises(InputError, match=r"'test\.csv'\. Send one table"):
        read(zipped(**members, **{"test.csv": "x\n1\n"}))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_files_are_read_with_their_labels(read, version):
    file = io.BytesIO()
    FRAME.astype({"kind": "category"}).to_stata(file, write_index=False, version=version)
    assert read(file.getvalue()).values == VALUES
    with pytest.raises(InputError, match="Stata file cannot be read"):
        read(file.getvalue()[:150])


def sas_transport():
    """`FRAME` in version 5 of the format: records of 80 bytes, and numbers as IBM's floats."""

    def header(name, numbers="0" * 30):
        return f"HEADER RECORD*******{name:8}HEADER RECORD!!!!!!!{numbers}  ".encode()

    def padded(data):
        return data + b" " * (-len(data) % 80)

    def variable(kind, number, name):
        return struct.pack(">hhhh8s68xi52x", kind, 0, 8, number, name.ljust(8), 8 * (number - 1))

    date = b"01JAN24:00:00:00"
    system = b"9.4     Linux   " + b" " * 24 + date + padded(date)
    numbers = [bytes(8), b"\x41\x18" + bytes(6), b"." + bytes(7)]
    rows = b"".join(x + kind.encode("cp1252").ljust(8) for x, kind in zip(numbers, FRAME.kind, strict=True))
    return b"".join(
        [
            header("LIBRARY") + b"SAS     SAS     SASLIB  " + system,
            header("MEMBER", "000000000000000001600000000140") + header("DSCRPTR"),
            b"SAS     TABLE   SASDATA " + system,
            header("NAMESTR", "0000000002" + "0" * 20)
            + padded(variable(1, 1, b"x") + variable(2, 2, b"kind")),
            header("OBS") + padded(rows),
        ]
    )


def test_sas_files_are_read(read):
    assert read(sas_transport()).values == VALUES
    with pytest.raises(InputError, match="SAS file cannot be read"):
        read(bytes(12) + b"\xc2\xea\x81\x60" + bytes(400))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("@relation demo\n@attribute x numeric\n@data\n1\n", "ARFF"),
        ("% Title: iris, plants\n\n@RELATION iris\n@ATTRIBUTE x REAL\n@DATA\n1\n", "ARFF"),
        ("-1 1:0.0 3:0.55\n+1 1:0.025 3:0.65\n", "LIBSVM"),
        ("2.5 qid:1 4:1e-3\n0 qid:1 2:1 9:4\n", "LIBSVM"),
        (b"$FL2@(#) IBM SPSS STATISTICS" + bytes(100), "SPSS"),
        (b"$FL3@(#) SPSS DATA FILE" + bytes(100), "SPSS"),
        (gzip.compress(b"X\n\0\0\0\x03" + bytes(100)), "R data"),
        (zipped(mimetype="spreadsheet", **{"content.xml": ""}), "OpenDocument"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_other_formats_are_refused_by_name(read, content, name):
    with pytest.raises(InputError, match=f"{name}.* Save .* CSV"):
        read(content)
