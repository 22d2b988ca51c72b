"""Predictions for the rows of a file."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from app.cli.options import AsJson, Keep, Output, ReadOptions, Ref, TableFile, Url, connect, read_options
from app.cli.terminal import print_json, progress_bar, say, warn
from treeserve.replies import Job

if TYPE_CHECKING:
    from treeserve.client import RawPredictions

_MOST_NAMED = 8


def predict(
    ref: Ref,
    file: TableFile,
    output: Output = None,
    keep: Keep = None,
    strict: Annotated[bool, Option("--strict", help="Refuse rows that would draw a warning.")] = False,
    threshold: Annotated[
        float | None, Option(help="The probability from which the positive class wins.")
    ] = None,
    interval: Annotated[float | None, Option(help="Add bounds at this level, such as 0.9.")] = None,
    batch: Annotated[
        bool,
        Option("--batch", help="Store the file and score it as a job: any size, CSV or .parquet output."),
    ] = False,
    explain: Annotated[
        int | None, Option(metavar="N", help="With --batch, add each row's N strongest reasons.")
    ] = None,
    read: ReadOptions = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row of a file, and print the results as CSV."""
    refuse_overwriting(file, output)
    client = connect(url)
    options = {"keep": keep, "strict": strict, "threshold": threshold, "interval": interval}
    if batch:
        if output is None:
            raise BadParameter("--batch needs --output.")
        with progress_bar("Uploading") as show_progress:
            dataset = client.upload(file, **read_options(read))
            job = client.score(ref, dataset, output, on_progress=show_progress, explain=explain, **options)
        return print_json(job) if as_json else warn([*dataset["warnings"], *job["warnings"], *_drifted(job)])
    if output and output.suffix.lower() == ".parquet":
        raise BadParameter("Parquet output needs --batch.")
    if explain:
        raise BadParameter("--explain needs --batch. `treeserve explain` gives every contribution at once.")
    accept = "application/json" if as_json else "text/csv"
    reply = client.predict_raw(ref, file, accept=accept, **options | read_options(read))
    return write_reply(reply, output, as_json=as_json)


def refuse_overwriting(file: Path, output: Path | None) -> None:
    if output and output.exists() and output.samefile(file):
        raise BadParameter("--output would overwrite the input file.")


def write_reply(reply: "RawPredictions", output: Path | None, *, as_json: bool) -> None:
    if output:
        output.write_bytes(reply.body)
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write(reply.body)
    elif as_json:
        print_json(json.loads(reply.body))
    else:
        for line in reply.body.decode().splitlines():
            say(line)
    warn(reply.warnings)


def _drifted(job: Job) -> list[str]:
    columns = job["result"]["drift"]["columns"] if job["result"].get("drift") else []
    if not (names := [repr(column["name"]) for column in columns if column["drifted"]]):
        return []
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return [f"These rows differ from the training rows in {', '.join(names[:_MOST_NAMED])}{more}."]
