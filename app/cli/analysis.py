"""Commands that question trained models: on other rows, beside each other, and row by row."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from app.cli.options import (
    AsJson,
    Keep,
    OptionalTableFile,
    Output,
    ReadOptions,
    Ref,
    StoredDataset,
    TableFile,
    Url,
    connect,
    read_options,
    stored_table,
)
from app.cli.predict import refuse_overwriting, write_reply
from app.cli.report import SCORES, print_metrics
from app.cli.terminal import print_json, print_table, progress_bar, say, warn
from treeserve.replies import Comparison

Target = Annotated[str | None, Option(metavar="COLUMN", help="If it is not named as in training.")]


def evaluate(
    ref: Ref,
    file: OptionalTableFile = None,
    dataset: StoredDataset = None,
    target: Target = None,
    weight_column: Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight.")] = None,
    read: ReadOptions = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on a table that holds its target."""
    client = connect(url)
    with progress_bar("Uploading") as show_progress, stored_table(client, file, dataset, read) as stored:
        metrics = client.evaluate(
            ref, stored, target=target, weight_column=weight_column, on_progress=show_progress
        )
    if as_json:
        return print_json(metrics)
    print_metrics(metrics)
    return warn([*stored["warnings"], *metrics["warnings"]])


def compare(
    refs: Annotated[list[str], Argument(help="Two models or more. The others are compared with the first.")],
    file: Annotated[Path | None, Option(exists=True, dir_okay=False, help="The table to compare on.")] = None,
    dataset: StoredDataset = None,
    target: Target = None,
    read: ReadOptions = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Score several versions on the same new rows, and say which is better."""
    if len(refs) < 2:
        raise BadParameter("Name two models or more.")
    client = connect(url)
    with progress_bar("Uploading") as show_progress, stored_table(client, file, dataset, read) as stored:
        comparison = client.compare(refs, stored, target=target, on_progress=show_progress)
    if as_json:
        return print_json(comparison)
    _print_comparison(comparison)
    return warn([*stored["warnings"], *comparison["warnings"]])


def explain(
    ref: Ref,
    file: TableFile,
    output: Output = None,
    keep: Keep = None,
    label: Annotated[str | None, Option(metavar="CLASS", help="The class to explain.")] = None,
    read: ReadOptions = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Print each column's contribution to each row's prediction, as CSV."""
    refuse_overwriting(file, output)
    accept = "application/json" if as_json else "text/csv"
    reply = connect(url).explain_raw(ref, file, accept=accept, keep=keep, label=label, **read_options(read))
    write_reply(reply, output, as_json=as_json)


def _print_comparison(comparison: Comparison) -> None:
    models, best = comparison["models"], comparison["best"]
    if best is None:
        outcome = "This is how the answers change"
    elif all(each["verdict"] == "unclear" for each in comparison["differences"]):
        outcome = f"No version is clearly better or worse than {models[0]['model']}"
    else:
        outcome = f"{best} does best"
    say(f"{outcome} on these {comparison['n_rows']:,} rows.", bold=True)
    metrics: list[Mapping[str, object]] = [each["metrics"] or {} for each in models]
    shown = [key for key in SCORES if any(each.get(key) is not None for each in metrics)]
    print_table(
        ["Model", *(SCORES[key] for key in shown), "Answers changed"],
        (
            [each["model"], *map(scores.get, shown), f"{each['changed_share']:.1%}"]
            for each, scores in zip(models, metrics, strict=True)
        ),
    )
    if comparison["differences"]:
        say()
        say(f"Differences from {models[0]['model']}, with 95% confidence intervals:")
        print_table(
            ["Model", "Metric", "Difference", "Low", "High", "Verdict"],
            (
                [
                    each["model"],
                    each["metric"],
                    each["difference"],
                    each["low"],
                    each["high"],
                    each["verdict"],
                ]
                for each in comparison["differences"]
            ),
        )
    if comparison["segments"]:
        say()
        say("Where they differ most:")
        print_table(
            [
                "Model",
                "Column",
                "Segment",
                "Rows",
                "Answers changed",
                *(["Difference", "Low", "High"] if best else []),
            ],
            (
                [
                    *(each["model"], each["column"], each["segment"], each["n_rows"]),
                    f"{each['changed_share']:.1%}",
                    *((each["difference"], each["low"], each["high"]) if best else ()),
                ]
                for each in comparison["segments"]
            ),
        )
