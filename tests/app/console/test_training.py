import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import ensembles
from tests.app.console.steps import expect_page, press, unfold
from tests.browser import visit
from tests.servers import upload


def fill_in(page, dataset_id, target, name):
    visit(page, f"#/datasets/{dataset_id}")
    page.get_by_label("Column to predict").select_option(target)
    page.get_by_label("Model name").fill(name)
    unfold(page, "Parameters")


def test_the_form_has_every_algorithm_and_parameter(page, penguins):
    fill_in(page, penguins, "species", "")
    expect(page.get_by_role("radio")).to_have_count(len({*ensembles.LEARNERS, "auto"}))
    for algorithm, learner in ensembles.LEARNERS.items():
        page.get_by_role("radio", name=algorithm.replace("_", " ")).check()
        expect(page.locator("details[open] > div > .field")).to_have_count(len(learner.model_fields))
        expect(page.locator("details[open]")).not_to_contain_text(re.compile(r"null|[a-z]_[a-z]"))


def test_parameters_reach_the_job_and_back_finds_the_form_as_it_was(page, client, penguins):
    fill_in(page, penguins, "species", "narrow-jungle")
    page.get_by_role("radio", name="Decision jungle").check()
    page.get_by_label("Max width").fill("8")
    page.get_by_label("Number of DAGs").fill("3")
    page.get_by_label("Class weight").select_option("balanced")
    page.get_by_label("Max features").select_option("A number…")
    page.locator(".field", has_text="Max features").locator("input").fill("1.0")
    page.get_by_label("year", exact=True).uncheck()
    press(page, "Train")
    expect_page(page, "narrow-jungle:1")
    model = client.get("/models/narrow-jungle").json()
    assert {"max_width": 8, "n_estimators": 3, "class_weight": "balanced"}.items() <= model["params"].items()
    assert repr(model["params"]["max_features"]) == "1.0"  # all of them, and not one
    assert "year" not in [column["name"] for column in model["schema"]["columns"]]

    page.go_back()
    expect(page.get_by_label("Max width")).to_have_value("8")
    expect(page.locator(".field", has_text="Max features").locator("input")).to_have_value("1.0")
    expect(page.get_by_label("year", exact=True)).not_to_be_checked()
    expect(page.locator("form .notice")).to_contain_text("adds a version to the existing model narrow-jungle")


def test_a_refusal_is_shown_in_words_at_its_field_even_a_hidden_one(page, penguins):
    fill_in(page, penguins, "species", "Bank deposit 50")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"^Model name: [^[]*no spaces[^[]*$"))
    page.get_by_label("Model name").fill("")
    for typed, reason in ("0", "Max depth: .* 1"), ("2,5", "“2,5” is not a number"):
        page.get_by_label("Max depth").fill(typed)
        unfold(page, "Parameters")
        expect(page.get_by_label("Max depth")).to_be_hidden()
        press(page, "Train")
        expect(page.get_by_role("alert")).to_have_text(re.compile(reason))
        expect(page.get_by_label("Max depth")).to_be_focused()


@pytest.mark.long
def test_several_values_make_a_search(page, penguins):
    fill_in(page, penguins, "species", "searched")
    page.get_by_role("radio", name="Decision tree").check()
    page.get_by_label("Max depth").fill("1, 4")
    press(page, "Train")
    expect_page(page, "searched:1")
    expect(page.get_by_role("row", name="chosen")).to_contain_text("Max depth: 4")


@pytest.mark.long
def test_a_range_makes_a_search_and_reads_back_as_it_was_typed(page, client, penguins):
    fill_in(page, penguins, "species", "ranged")
    page.get_by_role("radio", name="Decision tree").check()
    page.get_by_label("Max depth").fill("2 to 5")
    unfold(page, "More options")
    page.get_by_label("Seed").fill("1")
    press(page, "Train")
    expect_page(page, "ranged:1")
    trials = client.get("/models/ranged/leaderboard").json()["trials"]
    assert {trial["params"]["max_depth"] for trial in trials} == {2, 3, 4, 5}
    visit(page, f"#/jobs/{client.get('/models/ranged').json()['job_id']}")
    expect(page.locator(".facts")).to_contain_text("Decision tree trialsMax depth: 2 to 5")
    visit(page, f"#/datasets/{penguins}?like=ranged")
    expect(page.get_by_label("Max depth")).to_have_value("2 to 5")


@pytest.mark.long
def test_finding_and_ticking_among_many_columns(page, client):
    table = pd.DataFrame(np.random.default_rng(0).random((50, 785))).add_prefix("pixel")
    fill_in(page, upload(client, table)["id"], "pixel0", "pixels")
    press(page, "Tick none")
    page.get_by_label("Find columns").fill("pixel78")
    press(page, "Tick all")
    press(page, "Train")
    expect_page(page, "pixels:1")
    used = [column["name"] for column in client.get("/models/pixels").json()["schema"]["columns"]]
    assert used == ["pixel78", *(f"pixel78{digit}" for digit in range(5))]


@pytest.mark.long
def test_a_warnings_advice_leads_to_the_form_with_the_models_settings(page, churn):
    visit(page, f"#/models/{churn['model']}")
    page.locator(".notice", has_text="customer_id").get_by_role("link", name="Types").click()
    expect_page(page, "customers.csv")
    expect(page.locator("form", has_text="Column to predict").get_by_label("Types")).to_be_focused()
    expect(page.get_by_label("Number of")).to_have_value("20")
    expect(page.get_by_label("Model name")).to_have_value("console-churn")
