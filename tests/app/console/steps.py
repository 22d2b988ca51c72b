"""A table for the console's tests, and the things that a user does on more than one page."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser import settle

FEW_TREES = {"n_estimators": 20}


def customers(n_rows=400, seed=0):
    random = np.random.default_rng(seed)
    fee = random.uniform(20, 100, n_rows).round(2)
    return pd.DataFrame(
        {
            "customer_id": [f"C{seed}-{row:05}" for row in range(n_rows)],
            "fee": fee,
            "year": random.integers(1990, 2020, n_rows),
            "plan": random.choice(["basic", "plus", "family"], n_rows),
            "left": np.where(fee + random.normal(0, 15, n_rows) > 75, "yes", "no"),
        }
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_page(page, title):
    expect(page.locator("h1")).to_have_text(title)
    settle(page)


def open_tab(page, name):
    page.locator(".tabs").get_by_role("link", name=name, exact=True).click()
    expect(page.locator(".tabs [aria-current]")).to_have_text(name)
    settle(page)


def unfold(page, summary):
    page.locator("summary", has_text=summary).first.click()


def download(page, name):
    """The path of the file that a button saves."""
    with page.expect_download() as saved:
        press(page, name)
    return saved.value.path()


def shown_id(page):
    """The id in the address of a dataset's or a job's page."""
    return page.url.rpartition("/")[2].partition("?")[0]


def hold(page, pattern):
    """Keep matching requests from the server. The list that this returns fills with them."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held
