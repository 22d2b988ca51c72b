import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from app.auth.service import Scope, create_key
from app.settings import Settings
from app.storage import Storage
from tests.app.console.steps import FEW_TREES, customers, download, open_tab, press
from tests.browser import console, drop, visit
from tests.servers import Server, train, upload

NEW_ROWS = customers(30, seed=1).drop(columns="left")


def test_a_dropped_file_is_predicted_with_its_ids_and_reasons(page, client, churn):
    visit(page, f"#/models/{churn['model']}/predict")
    drop(page, {"new.csv": NEW_ROWS.to_csv(index=False)})
    expect(page.get_by_role("checkbox", name="customer_id")).to_be_checked()
    page.get_by_label("Reasons").select_option("The 3 strongest")
    press(page, "Predict")
    expect(page.get_by_role("cell", name="C1-00000")).to_be_visible()
    saved = pd.read_csv(download(page, "Download CSV"))
    served = client.post(
        f"/models/{churn['model']}/predict", json={"rows": NEW_ROWS.to_dict("records")}
    ).json()
    assert saved["customer_id"].tolist() == NEW_ROWS["customer_id"].tolist()
    assert saved["prediction"].tolist() == served["predictions"]
    assert saved["reason_1"].mode()[0] == "fee"
    expect(page.locator(".facts")).to_contain_text("Columns keptcustomer_idReasonsThe 3 strongest")
    expect(page.get_by_role("row", name="C1-00000")).to_contain_text(
        f"{saved['reason_2'][0]} {saved['contribution_2'][0]:+.1%}".replace("-", "\N{MINUS SIGN}")
    )


@pytest.mark.long
def test_predicted_numbers_come_with_the_chosen_interval(page, client, penguins):
    model = train(client, penguins, "body_mass_g", params=FEW_TREES)["model"]
    visit(page, f"#/models/{model}/predict")
    page.get_by_label("stored dataset").select_option(penguins)
    page.get_by_label("Interval").select_option("80%")
    press(page, "Predict")
    first = pd.read_csv(download(page, "Download CSV")).iloc[0]
    expect(page.locator(".facts")).to_contain_text("Interval80.0%")
    expect(page.get_by_role("row").nth(1).get_by_role("cell")).to_have_text(
        [f"{first[name]:,.0f}" for name in ("prediction", "lower", "upper")]
    )


def test_an_edited_row_marks_its_answer_and_a_mistyped_number_is_not_sent(page, churn):
    visit(page, f"#/models/{churn['model']}/try")
    expect(page.locator(".answer")).to_be_visible()
    sent = []
    page.on("request", lambda request: sent.append(request.url))
    for typed in "29,85", "abc":
        page.get_by_label("fee").fill(typed)
        expect(page.get_by_text("The row has changed")).to_be_visible()
        press(page, "Predict")
        expect(page.get_by_role("alert")).to_contain_text(f"fee: “{typed}” is not a number")
    assert sent == []
    page.get_by_label("fee").fill("29.85")
    press(page, "Predict")
    expect(page.get_by_label("Contributions")).to_contain_text("fee = 29.85")
    expect(page.get_by_text("The row has changed")).to_be_hidden()


@pytest.mark.long
def test_each_large_category_suggests_its_own_levels(page, client):
    rows = np.arange(2500)
    table = pd.DataFrame(
        {
            "town": [f"t{row % 250}" for row in rows],
            "shop": [f"s{row % 240}" for row in rows],
            "y": rows % 250 / 3,
        }
    )
    job = train(client, upload(client, table)["id"], "y", params=FEW_TREES, features=["town", "shop"])
    visit(page, f"#/models/{job['model']}/try")
    for column in "town", "shop":
        suggested = page.get_by_label(column).first.evaluate(
            "input => [...input.list.options].map(each => each.value)"
        )
        assert set(suggested) == set(table[column])


@pytest.mark.long
def test_a_predict_key_reaches_every_column_and_predicts_a_file(browser, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((200, 79))).add_prefix("x")
    with Server(tmp_path, api_key="a-key-for-the-console-test") as server, server.client() as client:
        train(
            client,
            upload(client, table.assign(y=100 * table["x78"]))["id"],
            "y",
            model="wide",
            params=FEW_TREES,
        )
        database = Storage(Settings(data_dir=tmp_path)).database
        _, key = create_key(database, name="caller", scope=Scope.PREDICT)
        database.engine.dispose()
        with console(browser, server.url, expected_errors=["status of 40"]) as page:
            page.get_by_label("Key", exact=True).fill(key)
            press(page, "Use this key")
            visit(page, "#/models/wide/try")
            expect(page.locator(".fields input")).to_have_count(79)
            expect(page.locator("main")).not_to_contain_text("most important")
            page.get_by_label("x78").fill("0.99")
            press(page, "Predict")
            expect(page.get_by_label("Contributions")).to_contain_text("x78 = 0.99")

            open_tab(page, "Predict a file")
            page.get_by_label("Columns to keep").fill("id")
            drop(page, {"rows.csv": table[:5].assign(id=list("abcde")).to_csv(index=False)})
            assert pd.read_csv(download(page, "Download CSV"))["id"].tolist() == list("abcde")
