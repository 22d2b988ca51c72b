import re
import string

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.console.steps import FEW_TREES, customers, expect_page, open_tab, press, shown_id, unfold
from tests.browser import drop, settle, visit
from tests.servers import train, upload


def test_a_threshold_chosen_on_the_chart_is_kept_in_a_new_version(page, client, churn):
    visit(page, f"#/models/{churn['model']}")
    metrics = client.get(f"/models/{churn['model']}/metrics").json()
    expect(page.locator(".estimates")).to_contain_text(
        metrics["description"].rpartition(": ")[2], ignore_case=True
    )
    expect(page.get_by_role("img", name="Reliability")).to_be_visible()
    plot = page.get_by_role("img", name="Scores by threshold").locator(".nsewdrag")
    plot.click(position={"x": 0.3 * plot.bounding_box()["width"], "y": 50}, force=True, delay=100)
    recall = next(each["recall"] for each in metrics["thresholds"] if each["threshold"] == 0.3)
    expect(page.get_by_role("status")).to_contain_text(re.compile(f"At 0.30, .* recall {recall:.1%}"))
    chart, slider = plot.bounding_box(), page.get_by_role("slider").bounding_box()
    assert slider["x"] + slider["width"] / 2 == pytest.approx(chart["x"] + chart["width"] / 2, abs=2)
    press(page, "Keep it in a new version")
    expect_page(page, "console-churn:2")
    assert client.get("/models/console-churn:2/metrics").json()["threshold"] == 0.3


@pytest.mark.long
def test_evaluating_on_a_dropped_file(page, client, churn):
    visit(page, f"#/models/{churn['model']}/evaluate")
    drop(page, {"later.csv": customers(200, seed=2).to_csv(index=False)})
    press(page, "Evaluate")
    expect(page.get_by_label("Confusion matrix")).to_be_visible()
    result = client.get(f"/jobs/{shown_id(page)}").json()["result"]
    expect(page.locator(".scores dd").first).to_have_text(f"{result['accuracy']:.1%}")
    expect(page.get_by_text("How rows were held out")).to_have_count(0)
    visit(page, "#/jobs")
    expect(page.get_by_role("row", name="later.csv")).to_contain_text(f"Error {result['error']:.1%}")


@pytest.mark.long
def test_many_classes_show_their_mistakes_and_each_has_a_dependence(page, client):
    random = np.random.default_rng(0)
    classes = np.arange(1300) % 26
    table = pd.DataFrame(
        {"x": classes + random.normal(0, 0.3, 1300), "y": np.array(list(string.ascii_uppercase))[classes]}
    )
    job = train(client, upload(client, table)["id"], "y", params=FEW_TREES)
    visit(page, f"#/models/{job['model']}")
    counts = np.array(client.get(f"/models/{job['model']}/metrics").json()["confusion"]["counts"])
    mistakes = counts[(counts > 0) & ~np.eye(26, dtype=bool)]
    expect(page.locator(".matrix .wrong")).to_have_text([str(rows) for rows in mistakes])
    expect(page.get_by_label("Commonest mistakes").locator(".number").first).to_have_text(str(mistakes.max()))
    page.get_by_label("Class for partial dependence").select_option("Q")
    expect(page.get_by_role("img", name="Partial dependence")).to_contain_text("Probability of class Q")

    scoring = {"dataset_id": job["dataset_id"], "explain": 1}
    scored = client.post(f"/models/{job['model']}/scores?wait=60", json=scoring).json()
    visit(page, f"#/jobs/{scored['id']}")
    preview = page.get_by_role("table").first
    expect(preview.get_by_role("columnheader")).to_have_text(["Prediction", "Its probability", "Reason 1"])
    expect(preview.get_by_role("row").nth(1)).to_have_text(re.compile(r"^A>?\d\d\.\d%x \+\d\d\.\d%$"))


@pytest.mark.long
def test_prices_times_levels_and_slight_effects_read_as_they_are(page, client):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((1200, 20))).add_prefix("x")
    table["opens"] = [f"{hour:02}:30:00" for hour in random.integers(0, 24, 1200)]
    table["street"] = [f"street {number}" for number in random.integers(0, 30, 1200)]
    table["price"] = 100_000 + 200_000 * table["x0"]
    job = train(client, upload(client, table.to_csv(index=False).encode())["id"], "price", params=FEW_TREES)
    visit(page, f"#/models/{job['model']}")
    expect(page.get_by_label("Importances").get_by_role("listitem")).to_have_count(22)
    plot = page.get_by_role("img", name="Partial dependence")

    def show(column):
        press(page, column)
        expect(page.get_by_role("img", name=f"Partial dependence on {column}")).to_be_visible()
        settle(page)

    show("x5")
    assert plot.locator(".js-line").bounding_box()["height"] < plot.bounding_box()["height"] / 5
    expect(plot).to_contain_text("200,000")
    show("opens")
    expect(plot).to_contain_text("12:00")
    expect(plot).not_to_contain_text("1970")
    show("street")
    expect(plot.locator(".ytick")).to_have_count(30)


def test_a_deep_jungle_opens_at_its_root_and_can_be_opened_fitted_and_followed(page, client):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((1500, 4))).add_prefix("x").assign(y=random.choice(list("abc"), 1500))
    params = {"n_estimators": 1, "max_width": 32, "min_samples_leaf": 1}
    job = train(client, upload(client, table)["id"], "y", algorithm="decision_jungle", params=params)
    member = f"/models/{job['model']}/members/0"
    visit(page, f"#/models/{job['model']}/structure")
    nodes = page.locator(".node")
    at_first = nodes.count()
    page.locator(".node.cut").first.click()
    expect(nodes).to_have_count(at_first + 2)

    page.get_by_label("Depth").fill("32")
    page.keyboard.press("Tab")
    whole = client.get(member, params={"depth": 32}).json()
    assert whole["height"] > 10
    expect(nodes.locator("small")).to_have_text([str(node["id"]) for node in whole["nodes"]])
    page.locator(".pane").scroll_into_view_if_needed()
    expect(nodes.first).to_be_in_viewport(ratio=0.9)
    expect(nodes.last).not_to_be_in_viewport()
    press(page, "Fit")
    expect(nodes.last).to_be_in_viewport()

    page.get_by_label("Follow a row").check()
    path = client.post(f"{member}/path", json={"rows": table[:1].to_dict("records")}).json()["nodes"]
    expect(page.locator(".node.followed small")).to_have_text(list(map(str, path)))
    expect(page.get_by_label("The row's path").get_by_role("listitem")).to_have_count(len(path))


@pytest.mark.long
def test_a_boosted_model_is_trained_from_the_form_and_read_tree_by_tree(page, client, churn):
    visit(page, f"#/datasets/{churn['dataset_id']}")
    page.get_by_label("Column to predict").select_option("left")
    page.get_by_role("radio", name="Gradient boosting").check()
    page.get_by_label("Model name").fill("boosted")
    unfold(page, "Parameters")
    page.get_by_label("Monotone", exact=True).fill("fee: 1")
    page.get_by_label("Max rounds").fill("30")
    page.get_by_label("Rounds without gain").select_option("None")
    press(page, "Train")
    expect_page(page, "boosted:1")
    params = client.get("/models/boosted").json()["params"]
    assert (params["monotone"], params["n_iter_no_change"]) == ({"fee": 1}, None)
    open_tab(page, "Structure")
    page.get_by_label("Its tree").fill("7")
    page.keyboard.press("Tab")
    rules = client.get("/models/boosted/members/0", params={"tree": 7, "depth": 3, "format": "rules"}).text
    expect(page.locator("pre")).to_have_text(rules)
    expect(page.locator("main")).to_contain_text("one of 30 trees")


@pytest.mark.long
def test_a_blend_is_described_by_its_parts_in_the_forms_words(page, client, penguins):
    job = train(client, penguins, "body_mass_g", algorithm="auto")
    parts = [each["params"] for each in client.get(f"/models/{job['model']}").json()["params"]["averaged"]]
    n_trees = sum(params.get("n_estimators", 0) for params in parts)
    visit(page, f"#/models/{job['model']}")
    expect(page.locator(".heading")).to_contain_text(f"5 boosted sequences and {n_trees} trees")
    expect(page.get_by_role("columnheader", name="RMSE", exact=True)).to_be_visible()
    expect(page.locator(".facts")).to_contain_text(re.compile("Gradient boosting, with .*Max rounds: "))
    expect(page.locator("main")).not_to_contain_text(re.compile("member|max_features"))
    open_tab(page, "Structure")
    page.get_by_label(f"Boosted sequence or tree (0 to {n_trees + 4})").fill(str(n_trees + 4))
    page.keyboard.press("Tab")
    expect(page.get_by_label("Its tree")).to_be_hidden()


@pytest.mark.long
def test_long_labels_keep_what_tells_them_apart(page, client):
    table = customers(120).assign(plan=lambda rows: "The plan that this customer has chosen: " + rows["plan"])
    job = train(client, upload(client, table)["id"], "plan", params=FEW_TREES)
    visit(page, f"#/models/{job['model']}")
    expect(page.locator(".matrix th[scope=row]")).to_have_text(["…basic", "…family", "…plus"])
