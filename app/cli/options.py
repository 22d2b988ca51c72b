"""What several commands take, and the connection that they share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Context, Option

from treeserve.errors import ApiError, TreeserveError
from treeserve.replies import Dataset

if TYPE_CHECKING:
    from treeserve.client import Client

Url = Annotated[str | None, Option(help="The server.  [default: TREESERVE_URL, or http://127.0.0.1:8000]")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Limit = Annotated[int, Option(min=1, help="List at most this many, newest first.")]
Ref = Annotated[str, Argument(help="A model: churn, churn:3 or churn@staging.")]
DataDir = Annotated[
    Path | None, Option(help="Holds the SQLite database and the cache.  [default: treeserve-data]")
]
TableFile = Annotated[
    Path, Argument(exists=True, dir_okay=False, help="CSV, TSV, Excel, Parquet, Arrow, JSON or JSON Lines.")
]
OptionalTableFile = Annotated[Path | None, Argument(exists=True, dir_okay=False, help="The table to upload.")]
StoredDataset = Annotated[str | None, Option(metavar="ID", help="A stored dataset, in place of a file.")]
Output = Annotated[Path | None, Option("--output", "-o", dir_okay=False, help="Write to this file.")]
Keep = Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy these into the result.")]
Force = Annotated[bool, Option("--force", help="Promote even if that would break the model's callers.")]
ReadOptions = Annotated[
    list[str] | None,
    Option("--read", metavar="NAME=VALUE", help="Override a guess about the file, such as date_order=dmy."),
]


def connect(url: str | None) -> "Client":
    from treeserve.client import Client

    return Client(url)


@contextmanager
def stored_table(
    client: "Client", file: Path | None, dataset: str | None, read: list[str] | None
) -> Iterator[Dataset]:
    """The dataset that a command names, or its file once that is uploaded."""
    if (file is None) == (dataset is None):
        raise BadParameter("Give either a file or --dataset.")
    stored = client.upload(file, **read_options(read)) if file else client.dataset(str(dataset))
    try:
        yield stored
    except ApiError:
        # Otherwise each mistyped option would leave one more copy of the table behind.
        if file:
            with suppress(TreeserveError):
                client.delete_dataset(stored)
        raise


def pass_options_to_subcommand(context: Context) -> None:
    """Options given before a subcommand's name become its defaults, as in `jobs --url URL show ID`."""
    context.default_map = {str(context.invoked_subcommand): context.params}


def read_options(pairs: list[str] | None) -> dict[str, Any]:
    """Some options repeat, so each name has a list of values."""
    options: dict[str, list[str]] = {}
    for name, value in map(_split, pairs or []):
        options.setdefault(name, []).append(value)
    return options


def typed_values(pairs: list[str] | None) -> dict[str, Any]:
    return {name: typed_value(text) for name, text in map(_split, pairs or [])}


def typed_value(text: str) -> Any:
    """A value that reads as JSON (5, 0.5, true, null, {"a": 2}) is that; any other is text."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return text


def _split(pair: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    if not (name and equals):
        raise BadParameter(f"{pair!r} is not of the form NAME=VALUE.")
    return name, value
