"""Keeping a SQLite file, and its write-ahead log, no larger than what it holds."""

import logging
import sqlite3
import time
from contextlib import closing, suppress

import sqlalchemy as sa

from app.settings import MIB

_INCREMENTAL = 2  # as `PRAGMA auto_vacuum` reports it
_PAGES_A_STEP = 128
_LOG_LIMIT_BYTES = 8 * MIB

logger = logging.getLogger(__name__)


def configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = "IMMEDIATE"
    connection.execute("PRAGMA foreign_keys = ON")
    # Debian's build writes zeros over deleted pages, all through the log. `shrink` cuts them off instead.
    connection.execute("PRAGMA secure_delete = FAST")
    # The log is emptied often, so that the disk's reserve always has room for what is left in it.
    connection.execute(f"PRAGMA wal_autocheckpoint = {_PAGES_A_STEP}")
    connection.execute(f"PRAGMA journal_size_limit = {_LOG_LIMIT_BYTES}")


def allow_shrinking(engine: sa.Engine) -> None:
    """Rewrite a file that cannot shrink, which is how SQLite makes them, as one that can."""
    with closing(engine.raw_connection()) as pooled:
        cursor = pooled.cursor()
        while _ask(cursor, "auto_vacuum")[0] != _INCREMENTAL:
            try:
                cursor.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:  # busy: another process is rewriting it
                    logger.warning("the database file cannot shrink until a start can rewrite it: %s", error)
                    break
    shrink(engine)


def shrink(engine: sa.Engine) -> None:
    """Return the file's free pages to the disk. What an error leaves is returned by the next call.

    Pages move from the end of the file into its gaps, through the log. Small steps keep the log short.
    """
    with closing(engine.raw_connection()) as pooled, suppress(sqlite3.OperationalError):
        cursor = pooled.cursor()
        n_free = _ask(cursor, "freelist_count")[0] if _ask(cursor, "auto_vacuum")[0] == _INCREMENTAL else 0
        for _ in range(0, n_free, _PAGES_A_STEP):
            started = time.monotonic()
            cursor.executescript(f"PRAGMA incremental_vacuum({_PAGES_A_STEP})")
            _, n_logged, n_copied = _ask(cursor, "wal_checkpoint(PASSIVE)")
            if n_logged - n_copied > 8 * _PAGES_A_STEP:
                return  # a long reader, such as a backup, keeps the log from being emptied
            time.sleep((time.monotonic() - started) / 4)  # SQLite's writers do not queue, so leave them gaps
        # Emptying the log waits for readers, and holds up writers meanwhile.
        (patience,) = _ask(cursor, "busy_timeout")
        try:
            _ask(cursor, "busy_timeout = 100")
            _ask(cursor, "wal_checkpoint(TRUNCATE)")
        finally:
            _ask(cursor, f"busy_timeout = {patience}")


def _ask(cursor: sa.engine.interfaces.DBAPICursor, pragma: str) -> tuple[int, ...]:
    cursor.execute(f"PRAGMA {pragma}")
    return tuple(cursor.fetchall()[0])
