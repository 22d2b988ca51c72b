"""Connections and transactions, the same on SQLite and Postgres."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar

import orjson
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Session

from app.settings import Settings
from app.storage import sqlite
from app.storage.addresses import connect_arguments, database_url


def new_id() -> str:
    return secrets.token_hex(8)


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite forgets time zones, and Postgres answers in the session's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class AnyJson(sa.TypeDecorator[Any]):
    """JSON that may be a bare number, which SQLite would convert in a column declared as JSON."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        return _to_json(value)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return value and orjson.loads(value)


class Base(DeclarativeBase):
    type_annotation_map: ClassVar = {dict[str, Any]: sa.JSON, list[Any]: sa.JSON, datetime: UtcDateTime}


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            self.url,
            connect_args=connect_arguments(self.url),
            pool_size=5,
            max_overflow=15,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=_to_json,
            json_deserializer=orjson.loads,
        )
        sa.event.listen(self.engine, "handle_error", _treat_as_outage)
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", sqlite.configure)
        else:
            sa.event.listen(self.engine, "begin", partial(_limit_silence, settings.worker_timeout_seconds))

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed at the end of the block."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.is_sqlite:
                # Locking before the first read does for SQLite what FOR UPDATE does for Postgres.
                session.execute(sa.text("BEGIN IMMEDIATE"))
            yield session

    def lock(self, session: Session, name: str) -> None:
        """Make the write transactions that ask for `name` take turns, as all of them do on SQLite."""
        if not self.is_sqlite:
            session.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(f"treeserve {name}"))))

    def clock(self) -> sa.ColumnElement[float]:
        """Seconds since 1970 on the database's clock, which every host shares."""
        if self.is_sqlite:
            return (sa.func.julianday("now", type_=sa.Double) - 2440587.5) * 86400
        return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)


def _limit_silence(seconds: float, connection: sa.Connection) -> None:
    """Have Postgres end the transaction if this host freezes, since its locks would be held for hours.

    It is set for each transaction because a pooler, such as PgBouncer, keeps nothing between them.
    """
    connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = {int(seconds * 1000)}")


# The database is read-only, as during a failover; and it ended a silent transaction.
_PASSING_SQLSTATES = ("25006", "25P03")


def _treat_as_outage(context: sa.engine.ExceptionContext) -> Exception | None:
    """Report a fault that will pass as a lost connection, which our callers and DBOS all know to retry.

    The pool then connects afresh, and so finds the new primary after a failover.
    """
    error = context.original_exception
    is_full = getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
    if is_full or getattr(error, "sqlstate", None) in _PASSING_SQLSTATES:
        context.is_disconnect = True
        return sa.exc.OperationalError(context.statement, None, error, connection_invalidated=True)
    return None


def _to_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
