"""Commands on jobs."""

from itertools import islice
from typing import Annotated

from typer import Argument, Context, Option, Typer

from app.cli.options import AsJson, Limit, Url, connect, pass_options_to_subcommand
from app.cli.terminal import local_time, print_json, print_table, progress_bar, say, warn
from treeserve.replies import Job, Status

commands = Typer(name="jobs")
JobId = Annotated[str, Argument(metavar="ID")]


@commands.command("list", hidden=True)
@commands.callback(invoke_without_command=True)
def list_all(
    context: Context,
    status: Annotated[Status | None, Option(help="List only these.")] = None,
    limit: Limit = 50,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List jobs; or show, wait for, cancel or delete one."""
    if context.invoked_subcommand:
        return pass_options_to_subcommand(context)
    jobs = list(islice(connect(url).jobs(status), limit))
    return print_json(jobs) if as_json else _print_jobs(jobs)


@commands.command()
def show(job_id: JobId, url: Url = None, as_json: AsJson = False) -> None:
    """Print a job's state."""
    print_job(connect(url).job(job_id), as_json)


@commands.command()
def wait(job_id: JobId, url: Url = None, as_json: AsJson = False) -> None:
    """Wait for a job to end. The exit code is 0 only if it succeeded."""
    with progress_bar("Waiting") as show_progress:
        job = connect(url).wait(job_id, show_progress)
    print_job(job, as_json)


@commands.command()
def cancel(job_id: JobId, url: Url = None, as_json: AsJson = False) -> None:
    """Cancel a queued or running job."""
    print_job(connect(url).cancel(job_id), as_json)


@commands.command()
def delete(job_id: JobId, url: Url = None) -> None:
    """Delete a job that has ended. Its model stays."""
    connect(url).delete_job(job_id)
    say(f"Deleted {job_id}.")


def print_job(job: Job, as_json: bool) -> None:
    if as_json:
        print_json(job)
    else:
        _print_jobs([job])
        warn(job["warnings"])


def _print_jobs(jobs: list[Job]) -> None:
    print_table(
        ["Id", "Kind", "Status", "Progress", "Created", "Outcome"],
        (
            [
                job["id"],
                job["kind"],
                job["status"],
                f"{job['progress']:.0%}",
                local_time(job["created_at"]),
                job["error"] or job["model"],
            ]
            for job in jobs
        ),
    )
