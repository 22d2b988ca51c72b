"""Sums up members' importances by uploaded column."""

import numpy as np

from ensembles.arrays import Floats
from ensembles.evaluation.report import Importances, ImpurityImportance, PermutationImportance
from ensembles.model import Model


def rank_columns(model: Model, increases: Floats) -> Importances:
    """`increases` is (members, columns), and NaN for a member that had no held-out rows."""
    return Importances(permutation=_permutation(model, increases), impurity=_impurity(model))


def _permutation(model: Model, increases: Floats) -> list[PermutationImportance]:
    increases = increases[~np.isnan(increases).any(axis=1)]
    root_of_members = len(increases) ** 0.5
    return [
        PermutationImportance(
            feature=name, mean=mean, std=std, z_score=mean / std * root_of_members if std else None
        )
        for name, mean, std in _largest_first(model, increases)
    ]


def _impurity(model: Model) -> list[ImpurityImportance]:
    if not len(model.impurity):  # the file of an evaluated model keeps only the summary
        return Importances.model_validate(model.report["importances"]).impurity
    by_column = np.zeros((len(model.schema.names), len(model.members)))
    np.add.at(by_column, model.schema.feature_columns, model.impurity.T)
    totals = by_column.sum(axis=0)
    shares = (by_column[:, totals > 0] / totals[totals > 0]).T
    return [
        ImpurityImportance(feature=name, mean=mean, std=std)
        for name, mean, std in _largest_first(model, shares)
    ]


def _largest_first(model: Model, by_member: Floats) -> list[tuple[str, float, float]]:
    names = model.schema.names
    if not len(by_member):
        return [(name, 0.0, 0.0) for name in names]
    means = by_member.mean(axis=0)
    scale = np.abs(by_member).max() or 1.0  # keeps the squares of squared errors in range
    spreads = scale * (by_member / scale).std(axis=0, ddof=min(1, len(by_member) - 1))
    return sorted(zip(names, means.tolist(), spreads.tolist(), strict=True), key=lambda entry: -entry[1])
