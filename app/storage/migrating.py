"""Bringing the database up to date. Any number of processes may do so at once."""

import sqlite3
import time
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from app.errors import Conflict, Unavailable
from app.settings import Settings
from app.storage import sqlite
from app.storage.database import Database

# Beside `app`, in a checkout as in an installed wheel.
MIGRATIONS = Path(__file__).parents[2] / "migrations"


def open_database(settings: Settings) -> Database:
    database = Database(settings)
    migrate(database)
    return database


def migrate(database: Database) -> None:
    try:
        if database.is_sqlite:
            _use_write_ahead_log(database)
            sqlite.allow_shrinking(database.engine)
        with database.write() as session:
            database.lock(session, "migrate")
            command.upgrade(alembic_config(session.connection()), "head")
    except sa.exc.OperationalError as error:
        raise Unavailable(f"The database cannot be opened: {error.orig}") from None
    except CommandError as error:
        raise Conflict(f"The database was made by a later release of treeserve. {error}") from None


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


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
