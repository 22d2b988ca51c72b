"""Bringing the database up to date. Any number of processes may do so at once."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from app.errors import Conflict, Forbidden, Unavailable
from app.settings import Settings
from app.storage import sqlite
from app.storage.database import Database

# Beside `app`, in a checkout as in an installed wheel.
MIGRATIONS = Path(__file__).parents[2] / "migrations"
OLDEST_SQLITE = (3, 35)  # the first with RETURNING
INSUFFICIENT_PRIVILEGE = "42501"  # as Postgres reports it


def open_database(settings: Settings) -> Database:
    database = Database(settings)
    migrate(database)
    return database


def migrate(database: Database) -> None:
    with explaining_refusals():
        if database.is_sqlite:
            _require_recent_sqlite()
            _use_write_ahead_log(database)
            sqlite.allow_shrinking(database.engine)
        with database.write() as session:
            database.lock(session, "migrate")
            _refuse_another_applications_history(session.connection())
            command.upgrade(alembic_config(session.connection()), "head")


@contextmanager
def explaining_refusals() -> Iterator[None]:
    """Turn whatever keeps the tables from being made into one line that names the cause."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        if getattr(error.orig, "sqlstate", None) == INSUFFICIENT_PRIVILEGE:
            raise Forbidden(
                f"The database role lacks a privilege: {cause}. To make its tables, treeserve needs CREATE "
                "on the database and on its schema."
            ) from None
        raise Unavailable(f"The database cannot be opened: {cause}") from None
    except CommandError as error:
        raise Conflict(f"The database was made by a later release of treeserve. {error}") from None


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed, found = (".".join(map(str, each)) for each in (OLDEST_SQLITE, sqlite3.sqlite_version_info))
        raise Unavailable(
            f"treeserve needs SQLite {needed} or later, and this Python has {found}. "
            "Use a newer Python, or name a Postgres database in TREESERVE_DATABASE_URL."
        )


def _refuse_another_applications_history(connection: sa.Connection) -> None:
    """Every application that uses Alembic keeps its revision in a table of the same name."""
    tables = set(sa.inspect(connection).get_table_names())
    if "alembic_version" in tables and not {"blobs", "job_tasks"} <= tables:
        raise Conflict(
            "The database has another application's alembic_version table. "
            "Give treeserve a database of its own."
        )


def _use_write_ahead_log(database: Database) -> None:
    """Readers then never wait for the writer. SQLite's busy timeout does not cover this one statement."""
    while True:
        try:
            with database.engine.connect() as connection:
                # Only a new database takes the size. Blobs are stored twice as fast as in pages of 4 KiB.
                connection.execute(sa.text("PRAGMA page_size = 16384"))
                connection.execute(sa.text("PRAGMA journal_mode = WAL"))
            return
        except sa.exc.OperationalError as error:
            if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.05)
