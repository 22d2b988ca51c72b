import pytest

from tests.app.console.steps import FEW_TREES, customers
from tests.browser import CHROMIUM, chromium, console
from tests.servers import train, upload


# Not for the whole run: while Playwright is open, no other test can start an event loop.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, server):
    """The console of the shared server. The browser logs each refusal as an error, so those are let pass."""
    with console(browser, server.url, expected_errors=["status of 4"]) as opened:
        yield opened


@pytest.fixture(scope="session")
def churn(client):
    """The job that trained a two-class model on `customers`."""
    dataset = upload(client, customers().to_csv(index=False).encode(), name="customers.csv")
    return train(client, dataset["id"], "left", model="console-churn", params=FEW_TREES)
