"""Study a random forest on a regression table, against a running server, and draw three plots.

    python examples/tune_regression.py examples/penguins.csv --target body_mass_g

The plots: cross-validated error against the features drawn for each split; out-of-bag beside
cross-validated error against the number of trees; and permutation importances.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from treeserve import Client


def plot_features_a_split(axes: Axes, trials: list[Any], n_folds: int) -> None:
    trials = sorted(trials, key=lambda trial: trial["params"]["max_features"])
    axes.errorbar(
        [trial["params"]["max_features"] for trial in trials],
        [trial["score"] for trial in trials],
        yerr=[trial["std"] / (n_folds - 1) ** 0.5 for trial in trials],
        marker="o",
        capsize=3,
    )
    axes.set(title="Features a split", xlabel="max_features", ylabel="Cross-validated mean squared error")


def plot_error_curves(axes: Axes, curves: dict[str, list[Any]]) -> None:
    for label, curve in curves.items():
        axes.plot([point["n_members"] for point in curve], [point["error"] for point in curve], label=label)
    axes.set(title="Number of trees", xlabel="n_estimators", ylabel="Mean squared error", xscale="log")
    axes.legend()


def plot_importances(axes: Axes, importances: list[Any]) -> None:
    shown = importances[:15][::-1]
    axes.barh(range(len(shown)), [entry["mean"] for entry in shown], xerr=[entry["std"] for entry in shown])
    axes.set_yticks(range(len(shown)), [entry["feature"] for entry in shown], parse_math=False)
    axes.set(title="Permutation importance", xlabel="Rise in a tree's out-of-bag mean squared error")


def main() -> None:
    parser = argparse.ArgumentParser(description="Study a random forest on a regression table.")
    parser.add_argument("table", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--url", help="the server; by default TREESERVE_URL, or port 8000 on this machine")
    parser.add_argument("--output", type=Path, default=Path("tune_regression.png"))
    parser.add_argument("--short", action="store_true", help="fewer trees, trials and folds")
    arguments = parser.parse_args()
    n_trees, n_trials, n_folds = (20, 3, 3) if arguments.short else (500, 15, 10)

    with Client(arguments.url) as client:
        dataset = client.upload(arguments.table)

        def train(**fields: Any) -> str:
            job = client.train(dataset, arguments.target, task="regression", model="tuning", seed=0, **fields)
            return str(job["model"])

        n_columns = len(client.importances(train(params={"n_estimators": 1}))["impurity"])
        counts = np.unique(np.linspace(1, n_columns, n_trials).round().astype(int)).tolist()
        space = [{"algorithm": "random_forest", "params": {"n_estimators": n_trees, "max_features": counts}}]
        trials = client.leaderboard(train(search={"space": space, "metric": "error"}, folds=n_folds))[
            "trials"
        ]

        best = trials[0]["params"]
        out_of_bag, cross_validated = train(params=best), train(params=best, folds=n_folds)
        metrics = {
            "out of bag": client.metrics(out_of_bag),
            "cross-validated": client.metrics(cross_validated),
        }
        importances = client.importances(out_of_bag)["permutation"]

    print(f"Best max_features: {best['max_features']} of {n_columns}")
    for label, estimate in metrics.items():
        print(f"Mean squared error, {label}: {estimate['error']:.4g}")

    figure = Figure(figsize=(15, 4.5), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    plot_features_a_split(left, trials, n_folds)
    plot_error_curves(middle, {label: estimate["curve"] for label, estimate in metrics.items()})
    plot_importances(right, importances)
    figure.savefig(arguments.output)
    print(f"Wrote {arguments.output}")


if __name__ == "__main__":
    main()
