"""Bringing DBOS's own tables up to date. Any number of processes may do so at once."""

import time

import sqlalchemy as sa
from dbos import DBOS, _migration

from app.storage.database import Database

SCHEMA = "dbos"
RETRY_SECONDS = 0.1

_TRY_LOCK = sa.text("SELECT pg_try_advisory_xact_lock(hashtext('treeserve migrate queue'))")
_ALLOW_SILENCE = sa.text("SET LOCAL idle_in_transaction_session_timeout = '10min'")


def migrate_queue(database: Database) -> None:
    """On Postgres, take the steps of `DBOS.migrate` on our own connections and under our own lock.

    DBOS would use prepared statements and a lock that belongs to a session. Neither works through a pooler
    such as PgBouncer, which lends a connection for one transaction at a time.
    """
    if database.is_sqlite:
        DBOS.migrate(database.url.render_as_string())
        return
    engine = database.engine
    while _migration.should_migrate(engine, SCHEMA, use_listen_notify=True):
        with engine.begin() as lock_holder:
            # Never wait for the lock: DBOS's CREATE INDEX CONCURRENTLY would in turn wait for that query.
            if lock_holder.scalar(_TRY_LOCK):
                lock_holder.execute(_ALLOW_SILENCE)
                _migration.ensure_dbos_schema(engine, SCHEMA)
                _migration.run_dbos_migrations(engine, SCHEMA, use_listen_notify=True)
                return
        time.sleep(RETRY_SECONDS)
