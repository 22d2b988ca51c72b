import datetime as dt

import numpy as np
import pandas as pd
import pytest

from tests.servers import train, upload


@pytest.fixture(scope="session")
def orders():
    """Every type of column. `size` has no blanks; `note` has levels that look like other things."""
    random = np.random.default_rng(0)
    n = 600
    table = pd.DataFrame(
        {
            "size": random.integers(1, 60, n),
            "weight": np.where(random.random(n) < 0.1, np.nan, random.normal(size=n)),
            "region": random.choice(np.array(["NA", "EU", "None", None]), n),
            "note": random.choice(["00501", "501", "12E3", "2024-03-01", "1", "true", 'a,"b"', "é"], n),
            "placed": [
                dt.datetime(2023, 1, 1) + dt.timedelta(hours=int(h)) for h in random.integers(0, 9000, n)
            ],
        }
    )
    amount = table["size"] / 20 + table.weight.fillna(2) + (table.region == "NA") + table.note.str.len() / 3
    table["amount"] = amount + table.placed.dt.day_of_week / 3 + random.normal(size=n) / 5
    table["grade"] = np.array([10, 2, 1])[np.digitize(table.amount, table.amount.quantile([0.3, 0.6]))]
    table["late"] = np.where(table.amount > table.amount.median(), "=yes", "no")
    return table


@pytest.fixture(scope="session")
def features(orders):
    return orders.drop(columns=["amount", "grade", "late"])


@pytest.fixture(scope="session")
def trained(client, orders, features):
    """The name of a model of `orders` for a target and an algorithm, trained on first use."""
    dataset = upload(client, orders)["id"]
    names = set()

    def model(target, algorithm="random_forest"):
        name = f"orders-{target}-{algorithm}"
        if name not in names:
            params = {} if algorithm in ("decision_tree", "gradient_boosting") else {"n_estimators": 20}
            fields = {"features": list(features), "algorithm": algorithm, "params": params, "seed": 0}
            train(client, dataset, target, model=name, **fields)
            names.add(name)
        return name

    return model
