"""The command's entry point. Commands import the server and httpx only when run, to keep --help quick."""

import sys
from enum import IntEnum

import typer

from app.cli import analysis, datasets, drift, jobs, keys, models, predict, serving, train
from app.cli.terminal import complain
from treeserve.errors import ApiError, JobError, UnreachableError


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    REFUSED = 3
    UNREACHABLE = 4
    NOT_ALLOWED = 5


command = typer.Typer(
    help="Train tree ensembles on your tables, and serve their predictions.",
    epilog="Commands reach the server at TREESERVE_URL, with the key in TREESERVE_API_KEY.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for action in (
    *(serving.serve, serving.worker, train.train, predict.predict),
    *(analysis.explain, analysis.evaluate, analysis.compare, drift.drift),
):
    command.command()(action)
for group in datasets, jobs, models, keys:
    command.add_typer(group.commands)


def main() -> None:
    try:
        command(prog_name="treeserve")
    except ApiError as error:
        complain(str(error))
        if error.status in (401, 403):
            complain("Set TREESERVE_API_KEY to a key that allows this.", label="hint")
            sys.exit(Exit.NOT_ALLOWED)
        sys.exit(Exit.REFUSED if 400 <= error.status < 500 else Exit.FAILED)
    except UnreachableError as error:
        complain(str(error))
        complain("Start a server with `treeserve serve`, or name one with --url.", label="hint")
        sys.exit(Exit.UNREACHABLE)
    except (JobError, OSError) as error:
        complain(str(error))
        sys.exit(Exit.FAILED)
    except ValueError as error:
        complain(str(error))
        sys.exit(Exit.USAGE)
