import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.console.steps import FEW_TREES, customers, download, expect_page, open_tab, press
from tests.browser import drop, visit
from tests.servers import train, upload, wait_until


def press_for_version(page, version, name):
    page.get_by_role("row", name=f"v{version}").get_by_role("button", name=name).click()


def test_retraining_comparing_and_promoting(page, client):
    turned = customers(seed=3).replace({"left": {"yes": "no", "no": "yes"}})
    train(client, upload(client, turned)["id"], "left", model="weekly", params=FEW_TREES)
    visit(page, "#/models/weekly/versions")
    expect(page.get_by_role("heading", level=2)).to_have_text(["Versions", "History"])
    open_tab(page, "Retrain")
    drop(page, {"week2.csv": customers(seed=4).to_csv(index=False)})
    press(page, "Retrain")
    expect_page(page, "weekly:2")
    assert client.get("/models/weekly:2").json()["n_members"] == FEW_TREES["n_estimators"]

    visit(page, "#/models")
    page.get_by_role("link", name="weekly", exact=True).click()
    expect_page(page, "weekly:1")
    open_tab(page, "Versions")
    drop(page, {"week3.csv": customers(seed=6).to_csv(index=False)})
    press(page, "Compare")
    expect(page.get_by_role("heading", name="weekly:2 does best")).to_be_visible()
    press(page, "Promote")
    press(page, "Promote it")
    expect(page.get_by_role("row", name="weekly:2").first).to_contain_text("default")
    visit(page, "#/models/weekly/versions")
    expect(page.locator("main")).to_contain_text("The alias default moved from version 1 to version 2")


@pytest.mark.long
def test_forcing_a_promotion_setting_an_alias_and_deleting(page, client, penguins):
    for target in "species", "body_mass_g":
        train(client, penguins, target, model="doomed", params=FEW_TREES)
    visit(page, "#/models/doomed/versions")
    press_for_version(page, 2, "Promote")
    press(page, "Promote it")
    expect(page.get_by_role("dialog")).to_contain_text("predicts 'body_mass_g', not 'species'")
    press(page, "Move it anyway")
    expect(page.locator(".badge", has_text="forced")).to_be_visible()

    press_for_version(page, 1, "Alias")
    press(page, "Set the alias")
    press(page, "Remove staging")
    assert client.get("/models/doomed@staging").json()["version"] == 1
    press(page, "Remove it")
    press_for_version(page, 1, "Delete")
    press(page, "Delete the version")
    expect(page.locator("main")).to_contain_text("Version 1 was deleted")
    file = download(page, "Download model")

    press(page, "Delete this model")
    press(page, "Delete every version")
    expect_page(page, "Models")
    assert client.get("/models/doomed@latest").status_code == 404
    press(page, "Add a model file")
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_label("Model name").fill("restored")
    press(page, "Add it")
    expect_page(page, "restored:1")


@pytest.mark.long
def test_drift_shows_the_column_that_moved(page, client, churn):
    model = train(client, churn["dataset_id"], "left", model="watched", params=FEW_TREES)["model"]
    visit(page, f"#/models/{model}/drift")
    expect(page.locator(".empty")).to_contain_text("no rows")
    rows = customers(1000, seed=7).eval("fee = 100 * fee")
    client.post(f"/models/{model}/predict", json={"rows": rows.to_dict("records")}).raise_for_status()
    wait_until(lambda: client.get(f"/models/{model}/drift").json()["n_rows"])
    page.get_by_label("Period").select_option("The last 7 days")
    expect(page.get_by_role("row", name="drifted")).to_have_text(re.compile("^fee"))
    expect(page.get_by_role("img", name="Values of fee")).to_contain_text("In training")
    expect(page.locator("main")).to_contain_text("The probability of class yes")


@pytest.mark.long
def test_a_comparison_gives_a_shared_warning_once_and_names_the_version_of_any_other(page, client, churn):
    for features in ["fee", "plan"], ["fee", "plan", "year"]:
        train(client, churn["dataset_id"], "left", model="warned", params=FEW_TREES, features=features)
    rows = customers(50, seed=8)
    rows.loc[0, ["plan", "year"]] = "gold", None
    request = {"models": ["warned:1", "warned:2"], "dataset_id": upload(client, rows)["id"]}
    visit(page, f"#/jobs/{client.post('/comparisons?wait=60', json=request).json()['id']}")
    expect(page.locator(".notice")).to_have_text(
        [re.compile("^Levels .*gold"), re.compile("^warned:2: .*year")]
    )


@pytest.mark.long
def test_a_dated_table_explains_its_short_curve_and_its_steady_dates(page, client):
    dataset = upload(client, customers().assign(day=pd.date_range("2024-01-01", periods=400)))["id"]
    model = train(client, dataset, "fee", time_column="day", params=FEW_TREES)["model"]
    used = client.get(f"/models/{model}/metrics").json()["curve"][-1]["n_members"]
    visit(page, f"#/models/{model}")
    expect(page.locator("main")).to_contain_text(f"The forward estimate used {used}.")
    scored = client.post(f"/models/{model}/scores?wait=60", json={"dataset_id": dataset}).json()
    visit(page, f"#/jobs/{scored['id']}")
    press(page, "day")
    expect(page.locator("main")).to_contain_text("Time moves on")
