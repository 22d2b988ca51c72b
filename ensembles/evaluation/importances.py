"""Sums up members' importances by uploaded column."""

from typing import Any

import numpy as np

from ensembles.arrays import Floats
from ensembles.model import Model


def rank_columns(model: Model, increases: Floats) -> dict[str, list[dict[str, Any]]]:
    """`report.Importances` as plain JSON: on a wide table, building its objects outlasts the training.

    `increases` is (members, columns), and NaN for a member that had no held-out rows.
    """
    increases = increases[~np.isnan(increases).any(axis=1)]
    permutation = _largest_first(model, increases)
    for entry in permutation:
        entry["z_score"] = entry["mean"] / entry["std"] * len(increases) ** 0.5 if entry["std"] else None
    return {"permutation": permutation, "impurity": _impurity(model)}


def _impurity(model: Model) -> list[dict[str, Any]]:
    if not len(model.impurity):  # the file of an evaluated model keeps only the summary
        return list(model.report["importances"]["impurity"])
    # The first features are the columns themselves, and dates' calendar parts follow.
    n_columns = len(model.schema.names)
    by_column = model.impurity[:, :n_columns].copy()
    np.add.at(by_column.T, model.schema.feature_columns[n_columns:], model.impurity.T[n_columns:])
    totals = by_column.sum(axis=1)
    return _largest_first(model, by_column[totals > 0] / totals[totals > 0, None])


def _largest_first(model: Model, by_member: Floats) -> list[dict[str, Any]]:
    names = model.schema.names
    if not len(by_member):
        by_member = np.zeros((1, len(names)))
    means = by_member.mean(axis=0)
    scale = np.abs(by_member).max() or 1.0  # keeps the squares of squared errors in range
    spreads = scale * (by_member / scale).std(axis=0, ddof=min(1, len(by_member) - 1))
    order = np.argsort(-means, kind="stable")
    return [
        {"feature": names[column], "mean": mean, "std": std}
        for column, mean, std in zip(
            order.tolist(), means[order].tolist(), spreads[order].tolist(), strict=True
        )
    ]
