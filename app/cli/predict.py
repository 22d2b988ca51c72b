"""Predictions for the rows of a file."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from app.cli.options import AsJson, ReadOptions, Ref, TableFile, Url, connect, read_options
from app.cli.terminal import print_json, progress_bar, say, warn


def predict(
    ref: Ref,
    file: TableFile,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="Write to this file.")
    ] = None,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy these into the result.")] = None,
    strict: Annotated[bool, Option("--strict", help="Refuse rows that would draw a warning.")] = False,
    threshold: Annotated[float | None, Option(help="The probability at which the second class wins.")] = None,
    interval: Annotated[float | None, Option(help="Add bounds at this level, such as 0.9.")] = None,
    batch: Annotated[
        bool,
        Option("--batch", help="Store the file and score it as a job: any size, CSV or .parquet output."),
    ] = False,
    read: ReadOptions = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row of a file, and print the results as CSV."""
    if output and output.exists() and output.samefile(file):
        raise BadParameter("--output would overwrite the input file.")
    client = connect(url)
    options = {"keep": keep, "strict": strict, "threshold": threshold, "interval": interval}
    if batch:
        if output is None:
            raise BadParameter("--batch needs --output.")
        with progress_bar("Uploading") as show_progress:
            dataset = client.upload(file, **read_options(read))
            job = client.score(ref, dataset, output, on_progress=show_progress, **options)
        return print_json(job) if as_json else warn([*dataset["warnings"], *job["warnings"]])
    if output and output.suffix.lower() == ".parquet":
        raise BadParameter("Parquet output needs --batch.")
    accept = "application/json" if as_json else "text/csv"
    reply = client.predict_raw(ref, file, accept=accept, **options | read_options(read))
    if output:
        output.write_bytes(reply.body)
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write(reply.body)
    elif as_json:
        print_json(json.loads(reply.body))
    else:
        for line in reply.body.decode().splitlines():
            say(line)
    return warn(reply.warnings)
