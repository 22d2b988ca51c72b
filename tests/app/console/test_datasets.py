import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.console.steps import FEW_TREES, customers, expect_page, hold, press, shown_id
from tests.browser import drop, settle, visit
from tests.servers import train, upload

READINGS = "level,zip\n" + "".join(
    f"{[-200, -999, row][min(row, 2)]},{10_000 + row % 3}\n" for row in range(40)
)
RAGGED = "a,b,c\n" + "1,2,3\n" * 20 + "4,5,6,7,8\n" + "7,8,9\n" * 20


def named(client, name):
    stored = client.get("/datasets", params={"limit": 1000}).json()["items"]
    return [client.get(f"/datasets/{each['id']}").json() for each in stored if each["name"] == name]


def read_again(page, button="Read again"):
    before = page.url
    press(page, button)
    expect(page).not_to_have_url(before)
    settle(page)


def test_a_corrected_reading_replaces_the_first(page, client):
    drop(page, {"readings.csv": READINGS})
    expect_page(page, "readings.csv")
    press(page, "Correct the reading")
    page.get_by_label("Markers for blanks").fill("-200, -999")
    read_again(page)
    page.get_by_label("Type of zip").select_option("categorical")
    read_again(page, "Apply")
    (dataset,) = named(client, "readings.csv")
    assert dataset["id"] == shown_id(page)
    assert [(each["type"], each["missing"]) for each in dataset["columns"]] == [
        ("numeric", 2),
        ("categorical", 0),
    ]


@pytest.mark.long
def test_a_warning_leads_to_the_sheet_and_a_reading_that_trained_a_model_stays(page, client, tmp_path):
    with pd.ExcelWriter(file := tmp_path / "book.xlsx") as book:
        customers(60).to_excel(book, sheet_name="Now", index=False)
        customers(30).to_excel(book, sheet_name="Before", index=False)
    first = upload(client, file)
    train(client, first["id"], "left", params=FEW_TREES)
    visit(page, f"#/datasets/{first['id']}")
    page.locator(".notice").get_by_role("button", name="Sheet").click()
    page.keyboard.type("Before\n")
    expect(page.get_by_role("alert")).to_have_text("Choose the file book.xlsx first.")
    page.get_by_label("The file").set_input_files(file)
    read_again(page)
    assert [
        each["n_rows"] for each in named(client, "book.xlsx") + named(client, "book.xlsx (corrected)")
    ] == [60, 30]


def test_each_dropped_file_has_its_outcome_and_a_refused_one_can_be_read_again(page, client):
    drop(page, {"ragged.csv": RAGGED, "fine.csv": READINGS})
    expect(page.locator(".upload", has_text="fine.csv")).to_have_text("fine.csv is stored.")
    refusal = page.get_by_role("alert")
    expect(refusal).to_contain_text("4,5,6,7,8")
    expect(refusal).not_to_contain_text("skip_malformed")
    refusal.get_by_role("button", name="Skip malformed").click()
    press(page, "Read again")
    expect(page.get_by_role("cell", name="ragged.csv")).to_be_visible()
    assert [each["n_rows"] for each in named(client, "ragged.csv")] == [40]


def test_a_refusal_shows_after_the_page_is_left(page, client):
    held = hold(page, re.compile(r"datasets\?name="))
    drop(page, {"empty.csv": "\n"})
    visit(page, "#/jobs")
    held[0].continue_()
    reason = client.post("/datasets", content="\n").json()["detail"]
    expect(page.locator("#messages").get_by_role("alert")).to_have_text(reason)


@pytest.mark.long
def test_every_columns_warning_stands_beside_it(page, client):
    table = pd.DataFrame(
        {f"c{column}": [*range(column), "oops", *range(300 - column)] for column in range(40)}
    )
    dataset = upload(client, table.to_csv(index=False).encode())
    assert all(column["warnings"] for column in dataset["columns"])
    visit(page, f"#/datasets/{dataset['id']}")
    expect(page.locator("td .warning")).to_have_count(
        sum(len(each["warnings"]) for each in dataset["columns"])
    )
    expect(page.get_by_label("40 columns with warnings")).to_be_visible()


def test_deleting_a_dataset_says_what_its_models_lose(page, client):
    dataset = upload(client, customers(60, seed=5))
    job = train(client, dataset["id"], "left", model="orphan", params=FEW_TREES)
    visit(page, f"#/datasets/{dataset['id']}")
    expect(page.get_by_role("row", name="year").first).to_contain_text(re.compile(r"19\d\d to 20\d\d"))
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(f"{job['model']}.*partial dependence"))
    press(page, "Delete the dataset")
    expect_page(page, "Datasets")
    assert client.get(f"/datasets/{dataset['id']}").status_code == 404
    visit(page, f"#/models/{job['model']}")
    expect(page.locator(".empty")).to_contain_text("needs the dataset that trained the model")
