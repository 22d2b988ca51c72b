"""From a file to a trained model, in one command."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from app.cli.jobs import print_job
from app.cli.options import AsJson, ReadOptions, Url, connect, read_options, typed_values
from app.cli.report import print_report
from app.cli.terminal import complain, progress_bar, warn
from treeserve.errors import ApiError, TreeserveError, UnreachableError
from treeserve.replies import Task

Columns = list[str] | None


def train(
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    file: Annotated[Path | None, Argument(exists=True, dir_okay=False, help="The table to upload.")] = None,
    dataset: Annotated[str | None, Option(metavar="ID", help="A stored dataset, in place of a file.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The model to add a version to.")] = None,
    algorithm: Annotated[
        str | None, Option(metavar="NAME", help="Such as auto. [default: random_forest]")
    ] = None,
    task: Annotated[Task | None, Option(help="[default: inferred from the target]")] = None,
    param: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Such as max_depth=8.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same model.")] = None,
    feature: Annotated[Columns, Option(metavar="COLUMN", help="Train on these columns alone.")] = None,
    exclude: Annotated[Columns, Option(metavar="COLUMN", help="Leave these columns out.")] = None,
    weight_column: Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight.")] = None,
    group_column: Annotated[str | None, Option(metavar="COLUMN", help="Rows to hold out together.")] = None,
    folds: Annotated[int | None, Option(help="Cross-validate with this many folds.")] = None,
    promote: Annotated[bool, Option("--promote", help="Make the new version the default.")] = False,
    read: ReadOptions = None,
    no_wait: Annotated[bool, Option("--no-wait", help="Print the job and return at once.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Upload a table, train a model, and print how good it is."""
    if (file is None) == (dataset is None):
        raise BadParameter("Give either a file or --dataset.")
    params, options = typed_values(param), read_options(read)
    client = connect(url)
    with progress_bar("Uploading") as show_progress:
        stored = client.upload(file, **options) if file else client.dataset(str(dataset))
        try:
            job = client.train(
                stored,
                target,
                model=model,
                algorithm=algorithm,
                task=task,
                params=params or None,
                seed=seed,
                features=feature,
                exclude=exclude,
                weight_column=weight_column,
                group_column=group_column,
                folds=folds,
                promote=promote,
                wait=False,
            )
        except ApiError:
            # Otherwise each mistyped target would leave one more copy of the table behind.
            if file:
                with suppress(TreeserveError):
                    client.delete_dataset(stored)
            raise
        if not no_wait:
            try:
                job = client.wait(job, show_progress)
            except KeyboardInterrupt:
                complain(f"Job {job['id']} is {client.cancel(job)['status']}.", label="interrupted")
                raise
            except UnreachableError:
                complain(f"The job goes on. Follow it with `treeserve jobs wait {job['id']}`.", label="note")
                raise
    if not as_json:
        warn([*stored["warnings"], *([] if no_wait else job["warnings"])])
    if no_wait:
        print_job(job, as_json)
    else:
        print_report(client, str(job["model"]), as_json=as_json, job=job, dataset=stored)
