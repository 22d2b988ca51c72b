"""Commands on stored datasets."""

from itertools import islice
from typing import Annotated

from typer import Argument, Context, Option, Typer

from app.cli.options import (
    AsJson,
    Limit,
    ReadOptions,
    TableFile,
    Url,
    connect,
    pass_options_to_subcommand,
    read_options,
)
from app.cli.terminal import local_time, print_json, print_table, say, size, warn
from treeserve.replies import Dataset

commands = Typer(name="datasets")
DatasetId = Annotated[str, Argument(metavar="ID")]


@commands.command("list", hidden=True)
@commands.callback(invoke_without_command=True)
def list_all(context: Context, limit: Limit = 50, url: Url = None, as_json: AsJson = False) -> None:
    """List datasets; or upload, show or delete one."""
    if context.invoked_subcommand:
        return pass_options_to_subcommand(context)
    datasets = list(islice(connect(url).datasets(), limit))
    if as_json:
        return print_json(datasets)
    return print_table(
        ["Id", "Name", "Rows", "Columns", "Size", "Uploaded"],
        (
            [
                each["id"],
                each["name"],
                each["n_rows"],
                each["n_columns"],
                size(each["size_bytes"]),
                local_time(each["created_at"]),
            ]
            for each in datasets
        ),
    )


@commands.command()
def upload(
    file: TableFile,
    name: Annotated[str | None, Option(help="[default: the file's name]")] = None,
    read: ReadOptions = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Upload a table, and print its profile."""
    _print_profile(connect(url).upload(file, **{"name": name} | read_options(read)), as_json)


@commands.command()
def show(dataset_id: DatasetId, url: Url = None, as_json: AsJson = False) -> None:
    """Print a dataset's profile."""
    _print_profile(connect(url).dataset(dataset_id), as_json)


@commands.command()
def delete(dataset_id: DatasetId, url: Url = None) -> None:
    """Delete a dataset."""
    connect(url).delete_dataset(dataset_id)
    say(f"Deleted {dataset_id}.")


def _print_profile(dataset: Dataset, as_json: bool) -> None:
    if as_json:
        return print_json(dataset)
    say(f"{dataset['name']}: {dataset['n_rows']:,} rows, id {dataset['id']}", bold=True)
    say()
    print_table(
        ["Column", "Type", "Blank", "Distinct", "Min", "Max", "Commonest"],
        (
            [
                *(column["name"], column["type"], column["missing"], column["distinct"]),
                *(column["min"], column["max"]),
                ", ".join(str(level["value"])[:20] for level in column["top"][:3]),
            ]
            for column in dataset["columns"]
        ),
    )
    return warn(dataset["warnings"])
