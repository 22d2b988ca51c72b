"""Generated tables, and calls that the service's tests share."""

import numpy as np
import pandas as pd

from tests.servers import wait_until

PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 47.5,
    "bill_depth_mm": 15.0,
    "flipper_length_mm": 218,
    "body_mass_g": 4950,
    "sex": "female",
    "year": 2008,
}
# On `noisy_table`, this runs for minutes: far longer than any test that interrupts it.
ENDLESS = {"target": "amount", "params": {"n_estimators": 100_000, "min_samples_leaf": 30}}


def noisy_table(n_rows=3000, seed=0):
    """Numbers with blanks, a category and a date; `amount` depends on them."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 3)).round(4)
    colour = random.choice(["red", "green", "blue", "grey"], n_rows)
    days = random.integers(0, 700, n_rows)
    amount = x[:, 0] - x[:, 1] ** 2 + (colour == "red") + days / 700 + random.normal(0, 0.3, n_rows)
    return pd.DataFrame(
        {
            "a": x[:, 0],
            "b": x[:, 1],
            "c": np.where(random.random(n_rows) < 0.1, np.nan, x[:, 2]),
            "colour": colour,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D"),
            "amount": amount.round(4),
        }
    )


def post_job(client, dataset_id, *, headers=None, **fields):
    reply = client.post("/jobs", json={"dataset_id": dataset_id, "seed": 0, **fields}, headers=headers)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def ended(client, job_id):
    return client.get(f"/jobs/{job_id}", params={"wait": 200}).json()


def wait_for_progress(client, job_id):
    wait_until(lambda: client.get(f"/jobs/{job_id}").json()["progress"] > 0)


def predict(client, ref, rows=(PENGUIN,)):
    reply = client.post(f"/models/{ref}/predict", json={"rows": list(rows)})
    assert reply.status_code == 200, reply.text
    return reply.json()


def problem(reply, status):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()
