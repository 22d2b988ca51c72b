"""How the rows that a model is asked about differ from its training rows."""

from typing import Annotated

from typer import Option

from app.cli.options import AsJson, Ref, Url, connect
from app.cli.terminal import print_json, print_table, say
from treeserve.replies import Drift

_MOST_DISTRIBUTIONS = 5


def drift(
    ref: Ref,
    hours: Annotated[int, Option(min=0, help="How far to look back.")] = 24,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Say which columns of recent predictions differ from the training rows."""
    report = connect(url).drift(ref, hours)
    if as_json:
        return print_json(report)
    say(f"{report['model']} has answered for {report['n_rows']:,} rows in the last {hours} hours.", bold=True)
    return _print_drift(report) if report["n_rows"] else None


def _print_drift(report: Drift) -> None:
    predictions = report["predictions"]
    verdict = "have" if predictions["drifted"] else "have not"
    say(f"Its answers {verdict} drifted: their distance is {predictions['distance']:.2f}.")
    if report["expected_error"] is not None:
        say(f"By its own probabilities, it expects {report['expected_error']:.1%} of them to be wrong.")
    say()
    print_table(
        ["Column", "Importance", "Distance", "Blank", "New levels", ""],
        (
            [
                *(each["name"], each["importance"], f"{each['distance']:.2f}"),
                *(f"{each['blank_share']:.1%}", f"{each['unseen_share']:.1%}"),
                "drifted" if each["drifted"] else "",
            ]
            for each in report["columns"]
        ),
    )
    for column in [each for each in report["columns"] if each["drifted"]][:_MOST_DISTRIBUTIONS]:
        say()
        print_table(
            [column["name"], "Training", "Live"],
            ([each["label"], f"{each['training']:.1%}", f"{each['live']:.1%}"] for each in column["bins"]),
        )
