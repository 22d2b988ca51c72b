import re

import pytest
from playwright.sync_api import expect

from tests.app.console.steps import download, expect_page, open_tab, press
from tests.browser import console, drop, settle, visit
from tests.proxies import nginx
from tests.servers import PENGUINS, Server, free_port, train

COLUMN = "<img src=x onerror=alert(1)>"
LABELS = ["<b>bold</b>", "<a href=/x>&amp;"]


def test_from_a_dropped_file_to_an_explained_prediction(browser, server, client):
    with console(browser, server.url) as page:
        drop(page, {"penguins.csv": PENGUINS.read_text()})
        expect(page.get_by_role("heading", name="penguins.csv")).to_be_visible()
        page.get_by_label("Column to predict").select_option("species")
        page.get_by_label("Model name").fill("from-the-console")
        page.get_by_role("button", name="Train").click()

        expect(page.get_by_role("heading", name="from-the-console:1")).to_be_visible()
        settle(page)
        metrics = client.get("/models/from-the-console/metrics").json()
        expect(page.locator(".scores dd").first).to_have_text(f"{metrics['accuracy']:.1%}")
        for title in (
            "Importances",
            "Error by number of trees",
            "Confusion matrix",
            "ROC curve",
            "Partial dependence on",
        ):
            expect(page.get_by_label(title)).to_be_visible()

        open_tab(page, "Try a row")
        page.get_by_label("island").select_option("Biscoe")
        for column, value in {"bill_length_mm": 48, "bill_depth_mm": 14.5, "flipper_length_mm": 220}.items():
            page.get_by_label(column).fill(str(value))
        page.keyboard.press("Enter")
        expect(page.locator(".answer strong")).to_have_text("Gentoo")
        expect(page.get_by_label("Contributions")).to_contain_text("flipper_length_mm = 220")

        open_tab(page, "Structure")
        expect(page.locator(".node")).to_have_count(
            len(client.get("/models/from-the-console/members/0?depth=3").json()["nodes"])
        )
        with page.expect_download() as saved:
            page.get_by_role("button", name="Download model").click()
        assert saved.value.path().read_bytes() == client.get("/models/from-the-console/file").content


def test_html_in_names_and_labels_shows_as_text(browser, server, client):
    rows = [{COLUMN: LABELS[row % 2], "n": row % 7, "<i>y</i>": LABELS[row % 2]} for row in range(60)]
    dataset = client.post("/datasets", params={"name": COLUMN}, json={"rows": rows}).json()
    job = train(client, dataset["id"], "<i>y</i>", params={"max_features": "all"})
    model = f"#/models/{job['model']}"
    with console(browser, server.url) as page:
        for address, texts in {
            "#/datasets": [COLUMN],
            f"#/datasets/{dataset['id']}": [COLUMN, *LABELS],
            "#/jobs": ["<i>y</i>"],
            "#/models": ["<i>y</i>"],
            f"{model}/versions": ["<i>y</i>"],
            f"{model}/structure": [COLUMN, *LABELS],
            f"{model}/try": [COLUMN, *LABELS],
            model: [COLUMN, *LABELS],
        }.items():
            visit(page, address)
            if address.endswith("try"):
                page.get_by_role("button", name="Predict").click()
                settle(page)
            for text in texts:
                expect(page.locator("main")).to_contain_text(text)
            expect(page.locator("main :is(img, b, i, svg a)")).to_have_count(0)
        expect(page.get_by_role("img", name="Partial dependence")).to_contain_text(LABELS[0])
        expect(page.get_by_label("Confusion matrix")).to_contain_text(LABELS[0])


def test_versions_compare_and_promote_in_a_narrow_window(browser, server, client, penguins):
    for algorithm in "random_forest", "decision_jungle":
        train(client, penguins, "body_mass_g", model="narrow", algorithm=algorithm)
    with console(browser, server.url, width=360) as page:
        tabs = (
            f"models/narrow:2/{tab}"
            for tab in ("overview", "try", "predict", "structure", "drift", "versions")
        )
        for address in "datasets", f"datasets/{penguins}", "jobs", "models", *tabs:
            visit(page, f"#/{address}")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
            expect(page.locator("main .error")).to_have_count(0)
        expect(page.get_by_role("row", name=re.compile(r"Made of \d+ trees \d+ DAGs"))).to_be_visible()
        expect(
            page.get_by_role("row", name=re.compile("Algorithm Random forest Decision jungle"))
        ).to_be_visible()
        press(page, "Promote")
        press(page, "Promote it")
        expect(page.locator(".heading .badge")).to_have_text("default")
    assert client.get("/models/narrow").json()["version"] == 2


@pytest.mark.long
def test_with_a_key_and_the_keyboard_alone(browser, tmp_path):
    def tab_to(selector):
        for _ in range(60):
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {selector}")

    key = "a-key-for-the-console-test"
    with (
        Server(tmp_path, api_key=key, workers=0) as keyed,
        console(browser, keyed.url, expected_errors=["401"]) as page,
    ):
        # Playwright starts to catch file dialogs only some time after it is first asked to.
        page.on("filechooser", lambda _: None)
        for attempt, prompt in ("wrong", "kept in this tab"), (key, "did not accept"):
            expect(page.locator("dialog[open]")).to_contain_text(prompt)
            page.keyboard.type(f"{attempt}\n")
        settle(page)
        tab_to("input[type=file]")
        with page.expect_file_chooser() as chooser:
            page.keyboard.press("Space")
        chooser.value.set_files(PENGUINS)
        expect(page.get_by_role("heading", name="penguins.csv")).to_be_visible()
        tab_to("form select")
        page.keyboard.type("species")
        tab_to("main .primary")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("queued")
        tab_to("main .danger")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("cancelled")


@pytest.mark.long
def test_every_tab_works_under_a_path_prefix(browser, tmp_path):
    port, key = free_port(), "a-key-for-the-console-test"
    with Server(tmp_path, api_key=key, root_path="/team/ml") as server:
        site = f"server {{ listen 127.0.0.1:{port}; location /team/ml/ {{ proxy_pass {server.url}/; }} }}"
        # `console` fails on any request that is not under the address that it is given.
        with (
            nginx(tmp_path, port, site),
            console(browser, f"http://127.0.0.1:{port}/team/ml", expected_errors=["401"]) as page,
        ):
            page.get_by_label("Key", exact=True).fill(key)
            press(page, "Use this key")
            drop(page, {"penguins.csv": PENGUINS.read_text()})
            page.get_by_label("Column to predict").select_option("species")
            press(page, "Train")
            expect_page(page, "penguins-species:1")
            for tab in page.locator(".tabs a").all_text_contents():
                open_tab(page, tab)
                expect(page.get_by_role("alert")).to_have_count(0)
            assert download(page, "Download model").stat().st_size > 0
            page.get_by_role("link", name="API", exact=True).click()
            expect(page.get_by_text("To try the service")).to_be_visible()


def test_the_page_forbids_inline_and_outside_code(client):
    policy = client.get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in policy
    assert client.get("/console/..%2Frouter.py").status_code == 404
