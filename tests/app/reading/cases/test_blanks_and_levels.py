"""Blanks, levels and codes, as people really save and send them."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from app.http.receiving import Upload
from app.predictions.inputs import read_batch
from app.predictions.options import PredictQuery
from app.settings import Settings
from ensembles.schema import Schema
from tests.app.reading.cases.files import csv, parquet, tree_of
from tests.servers import train, upload

SETTINGS = Settings()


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


@pytest.mark.parametrize("words", [["Male", "male", "Female", "FEMALE"], ["Yes", "yes", "No", "NO"]])
def test_words_are_one_level_in_any_case_however_common(read, words):
    assert read(csv(answer=words * 20, n=1)).columns["answer"]["distinct"] == 2


def test_the_index_that_pandas_saved_the_time_before_is_no_feature_either(read):
    rows = pd.DataFrame({"Unnamed: 0": np.random.default_rng(0).permutation(500)[:40], "x": 1})
    assert [column["left_out"] for column in read(rows.to_csv()).columns.values()][:2] == ["a row number"] * 2


@pytest.mark.parametrize("codes", [["a", "A", "A", "b"], ["Aaa", "AAA", "Baa"], ["AaBb", "AABB", "aabb"]])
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
