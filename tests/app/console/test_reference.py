import pytest
from playwright.sync_api import expect

from tests.browser import console
from tests.servers import PENGUINS, Server


def try_out(page, operation, prepare=lambda block: None):
    """Run a route's example as it stands, and return the reply's status and body."""
    block = page.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    prepare(block)
    with page.expect_response(lambda reply: reply.request.method == "POST") as replied:
        block.get_by_role("button", name="Execute").click()
    return replied.value.status, replied.value.json()


def choose_the_file(block):
    block.get_by_label("Request content type").select_option("multipart/form-data")
    block.locator("input[type=file]").set_input_files(PENGUINS)


def go_back_to_json(block):
    choose_the_file(block)
    block.get_by_label("Request content type").select_option("application/json")


@pytest.mark.long
def test_the_stated_steps_run_unedited(browser, tmp_path):
    with Server(tmp_path) as server, console(browser, server.url) as page:
        for prepare, n_rows in (lambda block: None, 6), (choose_the_file, 344), (go_back_to_json, 6):
            page.goto("about:blank")
            page.goto("docs")
            expect(page.locator(".info li > strong:first-child")).to_have_text(
                ["POST /datasets", "POST /jobs", "POST /models/{ref}/predict"]
            )
            status, dataset = try_out(page, "upload_dataset", prepare)
            assert (status, dataset.get("n_rows")) == (201, n_rows), dataset
            _, job = try_out(page, "train")
            assert (job.get("status"), job["dataset_id"]) == ("succeeded", dataset["id"]), job
            assert try_out(page, "predict")[1]["predictions"] == ["Adelie"]
