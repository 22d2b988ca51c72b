"""Where the database is, and how to connect to it."""

import os
import re
from typing import Any

import sqlalchemy as sa

from app.errors import Invalid
from app.settings import Settings

_POSTGRES_PORT = 5432
# Without these, a database that vanishes from the network holds each caller for many minutes.
_POSTGRES_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000}
_SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^@]*@)?)([^@/?]*,[^@/?]*)([/?][^@]*)?")
_URL_FORMS = "TREESERVE_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH."


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / "treeserve.db"))
    text = settings.database_url.get_secret_value()
    try:
        url = _parse(text)
    except (sa.exc.ArgumentError, ValueError):
        raise Invalid(_URL_FORMS) from None  # their messages may quote the password
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise Invalid(_URL_FORMS)
    return url


def _parse(text: str) -> sa.URL:
    """Postgres writes several hosts as `@a:5432,b:5432/`, and SQLAlchemy as `?host=a,b&port=5432,5432`."""
    several = _SEVERAL_HOSTS.fullmatch(text)
    if several is None:
        return sa.make_url(text)
    before, hosts, after = several.groups(default="")
    addresses = [sa.make_url(f"postgresql://{host}") for host in hosts.split(",")]
    return sa.make_url(before + after).update_query_dict(
        {
            "host": ",".join(address.host or "" for address in addresses),
            "port": ",".join(str(address.port or _POSTGRES_PORT) for address in addresses),
        }
    )


def connect_arguments(url: sa.URL) -> dict[str, Any]:
    """Our defaults for the driver. A timeout that the operator has chosen is left alone."""
    if url.get_backend_name() == "sqlite":
        return {"timeout": 30}
    timeouts = {name: value for name, value in _POSTGRES_TIMEOUTS.items() if name not in url.query}
    if seconds := str(url.query.get("connect_timeout") or os.environ.get("PGCONNECT_TIMEOUT", "")):
        timeouts.pop("connect_timeout", None)
        if "tcp_user_timeout" in timeouts and seconds.isdecimal():
            # Linux applies this limit to connecting too, where it must not cut the chosen wait short.
            timeouts["tcp_user_timeout"] = max(timeouts["tcp_user_timeout"], 1000 * int(seconds))
    # No prepared statements: a pooler such as PgBouncer gives each transaction a different connection.
    return timeouts | {"prepare_threshold": None}
