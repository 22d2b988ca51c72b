"""A model's report: what it is, how good, and which columns matter."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from app.cli.terminal import print_json, print_table, say, size, warn
from treeserve.errors import ApiError
from treeserve.replies import Importance, Metrics

if TYPE_CHECKING:
    from treeserve.client import Client

_TOP_COLUMNS = 10
_BAR_WIDTH = 24
SCORES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "average_precision": "Average precision",
    "log_loss": "Log loss",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}
_MEMBERS = {
    "decision_tree": "tree",
    "random_forest": "trees",
    "rotation_forest": "trees",
    "decision_jungle": "DAGs",
}


def print_report(
    client: "Client", ref: str, *, as_json: bool, warnings: Sequence[str] = (), **extras: Any
) -> None:
    """`warnings` are printed last, with the model's own. `extras` go into the JSON."""
    model = client.model(ref)
    try:
        metrics, importances = client.metrics(model["ref"]), client.importances(model["ref"])
    except ApiError as error:
        # An uploaded model file need not have been evaluated.
        if error.status != 404:
            raise
        metrics, importances = None, None
    if as_json:
        print_json({"model": model, "metrics": metrics, "importances": importances, **extras})
        return
    say(
        f"{model['ref']}: {model['algorithm'].replace('_', ' ')} for {model['target']} ({model['task']})",
        bold=True,
    )
    say(
        f"{model['n_members']:,} {_MEMBERS.get(model['algorithm'], 'members')}, {model['n_nodes']:,} nodes, "
        f"{size(model['size_bytes'])}, seed {model['seed']}"
    )
    if metrics and importances:
        say()
        print_metrics(metrics)
        _print_importances(importances["permutation"][:_TOP_COLUMNS])
    warn([*warnings, *(metrics["warnings"] if metrics else [])])


def print_leaderboard(leaderboard: Mapping[str, Any]) -> None:
    trials = leaderboard["trials"]
    weights = ["weight"] if any(trial.get("weight") for trial in trials) else []  # only a blend has them
    print_table(
        ["Algorithm", leaderboard["metric"], *weights, "Parameters"],
        (
            [*(trial[key] for key in ("algorithm", "score", *weights)), json.dumps(trial["params"])]
            for trial in trials
        ),
    )


def print_metrics(metrics: Metrics) -> None:
    scores: Mapping[str, object] = metrics
    rows = [(title, scores.get(key)) for key, title in SCORES.items()]
    if metrics["task"] == "classification":
        rows.append(("Accuracy with no model", 1 - metrics["baseline_error"]))
        rows += [("Log loss with no model", scores.get("baseline_log_loss")), *_decision_rows(metrics)]
    else:
        rows.append(("RMSE with no model", metrics["baseline_error"] ** 0.5))
    say(metrics["description"])
    print_table(None, [(title, value) for title, value in rows if value is not None])
    for other in (metrics.get("estimates") or [])[1:]:
        score = (
            ("accuracy", 1 - other["error"])
            if metrics["accuracy"] is not None
            else ("RMSE", other["error"] ** 0.5)
        )
        say(f"For comparison, the {other['method'].replace('_', '-')} {score[0]} is {score[1]:.4g}.")


def _decision_rows(metrics: Metrics) -> list[tuple[str, object]]:
    """How the model does at finding its positive class, if it has one."""
    if (positive := metrics.get("positive_class")) is None:
        return []
    scores = next((each for each in metrics["per_class"] or [] if each["label"] == positive), {})
    return [
        ("Positive class", str(positive)),
        ("Threshold", metrics.get("threshold")),
        ("Precision", scores.get("precision")),
        ("Recall", scores.get("recall")),
    ]


def _print_importances(importances: list[Importance]) -> None:
    largest = max([0, *(each["mean"] for each in importances)]) or 1
    say()
    print_table(
        ["Column", "Importance", ""],
        (
            [each["feature"], each["mean"], "█" * round(_BAR_WIDTH * each["mean"] / largest)]
            for each in importances
        ),
    )
