"""From a file to a trained model, in one command."""

from typing import Annotated, Any

from typer import BadParameter, Option

from app.cli.jobs import print_job
from app.cli.options import (
    AsJson,
    Force,
    OptionalTableFile,
    ReadOptions,
    StoredDataset,
    Url,
    connect,
    stored_table,
    typed_value,
    typed_values,
)
from app.cli.report import print_report
from app.cli.terminal import complain, progress_bar, warn
from treeserve.errors import UnreachableError
from treeserve.replies import Task

Columns = list[str] | None


def train(
    file: OptionalTableFile = None,
    dataset: StoredDataset = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")] = None,
    like: Annotated[str | None, Option(metavar="REF", help="Take this model's settings as defaults.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The model to add a version to.")] = None,
    algorithm: Annotated[
        str | None, Option(metavar="NAME", help="Such as auto. [default: random_forest]")
    ] = None,
    task: Annotated[Task | None, Option(help="[default: inferred from the target]")] = None,
    param: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Such as max_depth=8.")] = None,
    search: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUES", help="Try each, as in 'max_depth=[4,8]'. Or a whole search, as JSON."),
    ] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same model.")] = None,
    feature: Annotated[Columns, Option(metavar="COLUMN", help="Train on these columns alone.")] = None,
    exclude: Annotated[Columns, Option(metavar="COLUMN", help="Leave these columns out.")] = None,
    weight_column: Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight.")] = None,
    group_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Rows to hold out together, or false.")
    ] = None,
    time_column: Annotated[
        str | None, Option(metavar="COLUMN", help="What orders rows in time, or false.")
    ] = None,
    validation_dataset: Annotated[str | None, Option(metavar="ID", help="Report on this dataset.")] = None,
    positive_class: Annotated[
        str | None, Option(metavar="CLASS", help="Of two, the one to look for.")
    ] = None,
    threshold: Annotated[str | None, Option(help="A probability, f1, or a rule as JSON.")] = None,
    calibrate: Annotated[bool | None, Option(help="Correct the probabilities.  [default: yes]")] = None,
    folds: Annotated[int | None, Option(help="Cross-validate with this many folds.")] = None,
    promote: Annotated[bool, Option("--promote", help="Make the new version the default.")] = False,
    force: Force = False,
    read: ReadOptions = None,
    no_wait: Annotated[bool, Option("--no-wait", help="Print the job and return at once.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Upload a table, train a model, and print how good it is."""
    if target is None and like is None:
        raise BadParameter("Name the column to predict with --target, or a model to train like with --like.")
    params = typed_values(param)
    learners: dict[str, Any] = (
        _search(search, algorithm, params) if search else {"algorithm": algorithm, "params": params or None}
    )
    client = connect(url)
    with progress_bar("Uploading") as show_progress:
        with stored_table(client, file, dataset, read) as stored:
            job = client.train(
                stored,
                target,
                like=like,
                model=model,
                task=task,
                seed=seed,
                features=feature,
                exclude=exclude,
                weight_column=weight_column,
                group_column=False if group_column == "false" else group_column,
                time_column=False if time_column == "false" else time_column,
                validation_dataset_id=validation_dataset,
                positive_class=positive_class,
                threshold=threshold and typed_value(threshold),
                calibrate=calibrate,
                folds=folds,
                promote=promote,
                force=force,
                wait=False,
                **learners,
            )
        if not no_wait:
            try:
                job = client.wait(job, show_progress)
            except KeyboardInterrupt:
                complain(f"Job {job['id']} is {client.cancel(job)['status']}.", label="interrupted")
                raise
            except UnreachableError:
                complain(f"The job goes on. Follow it with `treeserve jobs wait {job['id']}`.", label="note")
                raise
    if no_wait:
        warn([] if as_json else stored["warnings"])
        print_job(job, as_json)
    else:
        warnings = [*stored["warnings"], *job["warnings"]]
        print_report(client, str(job["model"]), as_json=as_json, warnings=warnings, job=job, dataset=stored)


def _search(options: list[str], algorithm: str | None, params: dict[str, Any]) -> dict[str, Any]:
    """The job's `search`: given whole, or made of the values to try and the parameters to hold fixed."""
    if not options[0].lstrip().startswith("{"):
        space = {"algorithm": algorithm or "random_forest", "params": params | typed_values(options)}
        return {"search": {"space": [space]}}
    if len(options) > 1 or algorithm or params:
        raise BadParameter("A search that is given as JSON names its own algorithms and parameters.")
    return {"search": typed_value(options[0])}
