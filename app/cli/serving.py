"""Commands that run on the server's own host."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from app.cli.options import DataDir
from app.cli.terminal import complain

if TYPE_CHECKING:
    from app.settings import Settings


def serve(
    host: Annotated[
        str | None, Option(help="Any but loopback needs an API key.  [default: 127.0.0.1]")
    ] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="[default: 8000]")] = None,
    data_dir: DataDir = None,
    workers: Annotated[
        int | None, Option(min=0, help="Training workers; 0 for the API alone.  [default: 1]")
    ] = None,
) -> None:
    """Run the API, the console and training workers."""
    _require_unix()
    with configured(host=host, port=port, data_dir=data_dir, workers=workers) as settings:
        from app.serve import serve as run_server

        run_server(settings)


def worker(data_dir: DataDir = None) -> None:
    """Run one training worker, with no API."""
    _require_unix()
    with configured(data_dir=data_dir) as settings:
        from app.worker.main import work

        work(settings)


def _require_unix() -> None:
    """Workers and helper processes rely on Unix's signals, priorities and resource limits."""
    if platform.system() == "Windows":
        complain("The server and its workers do not run on Windows. Run them in WSL or in a container.")
        raise Exit(1)


@contextmanager
def configured(**flags: Any) -> Iterator["Settings"]:
    """The settings, with flags over TREESERVE_* variables. A refusal inside ends the command."""
    from pydantic import ValidationError

    from app.errors import explain
    from app.settings import Settings

    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problems = (
            f"TREESERVE_{'_'.join(map(str, each['loc'])).upper()}: {each['msg']}" for each in error.errors()
        )
        raise ValueError("; ".join(problems)) from None
    try:
        yield settings
    except Exception as error:
        if (refusal := explain(error)) is None:
            raise
        complain(refusal.detail)
        raise Exit(1) from None
