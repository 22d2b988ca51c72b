import re

import pytest
from playwright.sync_api import expect

from tests.app.console.steps import FEW_TREES, expect_page, press
from tests.browser import console, visit
from tests.servers import PENGUINS, Server, train, upload


def test_the_list_keeps_up_and_a_job_says_what_it_did_and_can_be_deleted(page, client, penguins):
    visit(page, "#/jobs")
    job = train(client, penguins, "sex", model="listed", params={**FEW_TREES, "max_depth": 7})
    row = page.get_by_role("row", name=job["model"])
    expect(row).to_contain_text(re.compile(r"penguins.csv.*succeeded.*\d s"))
    row.get_by_role("link", name="Random forest for sex").click()
    expect(page.locator(".facts")).to_contain_text(re.compile(r"penguins.csv.*Elapsed<?[\d.]+ s.*Max depth7"))
    press(page, "Delete")
    press(page, "Delete the job")
    expect_page(page, "Jobs")
    assert client.get(f"/jobs/{job['id']}").status_code == 404


@pytest.mark.long
def test_a_jobs_page_follows_it_through_a_restart(browser, tmp_path):
    with Server(tmp_path, workers=0) as server, server.client() as client:
        request = {"dataset_id": upload(client, PENGUINS)["id"], "target": "species", "model": "survivor"}
        job = client.post("/jobs", json=request).json()
        with console(browser, server.url, expected_errors=["net::ERR", "status of 503"]) as page:
            visit(page, f"#/jobs/{job['id']}")
            expect(page.get_by_role("status")).to_contain_text("queued")
            server.kill()
            expect(page.locator(".notice")).to_contain_text("Trying again")
            server.settings["workers"] = 1
            server.start()
            expect_page(page, "survivor:1")
