"""Generated tables on which a careless estimate misleads. Each one's target is `y`."""

import numpy as np
import pandas as pd


def daily_trend(n_days=900):
    random, day = np.random.default_rng(0), np.arange(n_days)
    return pd.DataFrame(
        {
            "day": pd.date_range("2021-01-01", periods=n_days),
            "noise": random.normal(size=n_days).round(2),
            "y": 200 + 0.5 * day + 20 * np.sin(2 * np.pi * day / 7) + random.normal(0, 10, n_days),
        }
    )


def visits(n_patients=200, name="patient_id", seed=0):
    """Five similar rows a patient, whose label is the flip of a coin."""
    random, patient = np.random.default_rng(seed), np.repeat(np.arange(n_patients), 5)
    measures = random.normal(size=(n_patients, 6))[patient] + random.normal(0, 0.1, (len(patient), 6))
    table = pd.DataFrame(measures.round(3), columns=list("abcdef"))
    return table.assign(**{name: 1000 + patient}, y=random.integers(2, size=n_patients)[patient])


def shops(n_rows=1000, n_shops=50):
    random = np.random.default_rng(0)
    shop, x = random.integers(n_shops, size=n_rows), random.normal(size=n_rows)
    y = 3 * random.normal(size=n_shops)[shop] + x + random.normal(0, 0.5, n_rows)
    return pd.DataFrame({"shop_id": [f"S{number}" for number in shop], "x": x, "y": y})


def natural_repeats(n_rows=4000, seed=0):
    """Skewed categories that go together, so that most rows recur, as they will in new data."""
    random = np.random.default_rng(seed)
    a = random.zipf(1.6, n_rows).clip(max=30)
    b, c, d = (
        np.where(random.random(n_rows) < 0.7, a, random.zipf(1.6, n_rows)) % size for size in (20, 11, 7)
    )
    y = np.random.default_rng(99).integers(2, size=(31, 20, 11, 7))[a, b, c, d]
    columns = {
        name: np.char.add(name, values.astype(str)) for name, values in zip("abcd", (a, b, c, d), strict=True)
    }
    return pd.DataFrame(columns | {"y": y})


def fraud(n_rows=2000, seed=0):
    """About one row in ten is fraud, and the features only hint at which."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, 3)).round(3), columns=list("xzw"))
    is_fraud = random.random(n_rows) < 1 / (1 + np.exp(3 - 1.5 * table["x"]))
    return table.assign(y=np.where(is_fraud, "fraud", "legit"))


def claims(n_rows=2000, seed=0):
    """Mostly nothing, now and then a large amount, and never less than nothing."""
    random = np.random.default_rng(seed)
    x = random.random(n_rows)
    y = np.where(random.random(n_rows) < 0.1 + 0.4 * x, random.gamma(1.5, 400, n_rows), 0)
    return pd.DataFrame({"x": x, "z": random.normal(size=n_rows), "y": y.round(2)})


def counts(n_rows=600):
    random = np.random.default_rng(0)
    x = 3 * random.random(n_rows)
    return pd.DataFrame({"x": x, "y": random.poisson(0.5 + 3.5 * x).clip(max=19)})


def apart(table):
    return table.drop(columns="y"), table["y"]
