"""Printing. Users' text is never read as markup, and its control characters never reach the terminal."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import typer

from treeserve.replies import Job


def inert(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str = "", *, bold: bool = False) -> None:
    typer.secho(inert(text), bold=bold or None)


def complain(text: str, label: str = "error") -> None:
    colour = {"error": "red", "warning": "yellow"}.get(label)
    typer.echo(f"{typer.style(f'{label}:', fg=colour, bold=True)} {inert(text)}", err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        complain(warning, label="warning")


def print_json(document: object) -> None:
    typer.echo(json.dumps(document, indent=2, default=datetime.isoformat))


def print_table(headings: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never wrapped or cut, so that an id can be copied or piped."""
    from tabulate import tabulate

    cells = [[inert(_cell(value)) for value in row] for row in rows]
    table = tabulate(cells, headings or (), tablefmt="plain", disable_numparse=True, preserve_whitespace=True)
    for number, line in enumerate(table.splitlines()):
        say(line, bold=bool(headings) and number == 0)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) >= 10_000 else str(value)  # so that a year reads as one
    return "" if value is None else str(value)


def size(n_bytes: int) -> str:
    from rich.filesize import decimal

    return decimal(n_bytes)


def local_time(instant: str | datetime) -> str:
    moment = datetime.fromisoformat(instant) if isinstance(instant, str) else instant
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


@contextmanager
def progress_bar(first_step: str) -> Iterator[Callable[[Job], None]]:
    """A bar on standard error, if that is a terminal, and the function that moves it."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(first_step, total=None)
        yield lambda job: bar.update(
            task, description=job["status"].capitalize(), total=1, completed=job["progress"]
        )
