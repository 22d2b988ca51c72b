"""API keys. These commands open the database itself, so the first key needs no other."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from app.cli.options import AsJson, DataDir
from app.cli.serving import configured
from app.cli.terminal import complain, local_time, print_json, print_table, say

if TYPE_CHECKING:
    from app.storage.database import Database

commands = Typer(name="keys", help="Create, list and revoke API keys, in the database.", no_args_is_help=True)


@contextmanager
def _database(data_dir: Path | None) -> Iterator["Database"]:
    from app.storage.migrating import open_database

    with configured(data_dir=data_dir) as settings:
        yield open_database(settings)


@commands.command()
def create(
    name: Annotated[str, Argument(help="Who or what the key is for.")],
    scope: Annotated[
        Literal["predict", "train", "admin"], Option(help="Each includes those before.")
    ] = "predict",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Create a key and print it. From then on the server requires one."""
    from app.auth.service import Scope, create_key

    with _database(data_dir) as database:
        key, secret = create_key(database, name=name, scope=Scope(scope))
    if as_json:
        return print_json({"id": key.id, "name": key.name, "scope": key.scope, "key": secret})
    complain(f"Key {key.id} has the {scope} scope. Copy it now: only its hash is stored.", label="note")
    return say(secret)


@commands.command("list")
def list_all(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    from app.auth.service import list_keys

    with _database(data_dir) as database:
        keys = list_keys(database)
    if as_json:
        fields = ("id", "name", "scope", "created_at", "revoked_at")
        return print_json([{field: getattr(key, field) for field in fields} for key in keys])
    return print_table(
        ["Id", "Name", "Scope", "Created", "Revoked"],
        (
            [
                key.id,
                key.name,
                key.scope,
                local_time(key.created_at),
                key.revoked_at and local_time(key.revoked_at),
            ]
            for key in keys
        ),
    )


@commands.command()
def revoke(key_id: Annotated[str, Argument(metavar="ID")], data_dir: DataDir = None) -> None:
    """Revoke a key, on every server that shares the database."""
    from app.auth.service import revoke_key

    with _database(data_dir) as database:
        revoke_key(database, key_id)
    say(f"Revoked {key_id}.")
