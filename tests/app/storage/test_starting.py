"""Databases as operators really provide them: each works, or is refused in one line that names the cause."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from app.errors import ServiceError
from app.jobs.queue import set_up_queue
from app.settings import Settings
from app.storage.addresses import database_url as parse_url
from app.storage.database import Database
from app.storage.migrating import migrate
from tests.app.calls import predict
from tests.proxies import pgbouncer
from tests.servers import PENGUINS, Server, free_port, train, upload


@contextmanager
def connected(url):
    database = Database(Settings(database_url=url))
    try:
        yield database
    finally:
        database.engine.dispose()


def start(url):
    with connected(url) as database:
        migrate(database)
        set_up_queue(database)


def refusal(url):
    with pytest.raises(ServiceError) as refused:
        start(url)
    assert "\n" not in refused.value.detail
    return refused.value.detail


def execute(url, *statements):
    with connected(url) as database, database.write() as session:
        for statement in statements:
            session.execute(sa.text(statement))


@pytest.fixture
def pooled_url(postgres):
    port = free_port()
    with pgbouncer(postgres, port, pool_size=2):
        yield postgres.create_database().replace(f":{postgres.port}/", f":{port}/")


def test_first_starts_at_once_through_pgbouncer_leave_nothing_on_its_connections(pooled_url):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(start, [pooled_url] * 3))
    locks = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database"
    locks += " WHERE locktype = 'advisory' AND datname = current_database()"
    with connected(pooled_url) as database:
        for _ in range(20):  # psycopg would prepare a statement at its fifth use
            with database.write() as session:
                assert session.scalar(sa.text(locks)) == 0
                assert session.scalar(sa.text("SELECT count(*) FROM pg_prepared_statements")) == 0


@pytest.mark.long
def test_the_service_works_through_pgbouncer(pooled_url, tmp_path):
    with (
        Server(tmp_path, database_url=pooled_url, workers=2, shard_cells=1) as server,
        server.client() as client,
    ):
        dataset = upload(client, PENGUINS)["id"]
        for _ in range(8):
            job = train(client, dataset, "species", params={"n_estimators": 10})
            assert predict(client, job["model"])["predictions"] == ["Gentoo"]
            assert client.delete(f"/jobs/{job['id']}").status_code == 204
    assert [line for line in server.log().splitlines() if '"level":"info"' not in line] == []


def test_the_urls_own_options_are_honoured(postgres):
    url = postgres.create_database()
    for query, expected in [
        ("", ("5", "15000", "10")),
        ("?connect_timeout=60&keepalives_idle=7", ("60", "60000", "7")),
    ]:
        with connected(url + query) as database, database.engine.connect() as connection:
            used = connection.connection.driver_connection.info.get_parameters()
        assert (used["connect_timeout"], used["tcp_user_timeout"], used["keepalives_idle"]) == expected


def test_the_second_of_two_hosts_is_used_when_the_first_is_down(postgres):
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        url = postgres.create_database().replace("@", f"@127.0.0.1:{down.getsockname()[1]},")
        start(f"{url}?target_session_attrs=read-write")
        execute(url, "SELECT * FROM jobs")


@pytest.mark.parametrize(
    ("text", "password", "host", "query"),
    [
        ("postgres://me:a,b@one/db", "a,b", "one", {}),
        ("postgres://me:a,b/c@one/db", "a,b/c", "one", {}),
        ("postgres://me:a%40b@one,[::1]:6/db", "a@b", None, {"host": "one,::1", "port": "5432,6"}),
        (
            "postgresql://one:5,two/db?sslmode=x",
            None,
            None,
            {"host": "one,two", "port": "5,5432", "sslmode": "x"},
        ),
    ],
)
def test_commas_separate_hosts_and_nothing_else(text, password, host, query):
    url = parse_url(Settings(database_url=text))
    assert (url.password, url.host, url.database, url.query) == (password, host, "db", query)


def test_a_role_needs_create_only_until_the_tables_exist(postgres):
    owners = postgres.create_database()
    name, limited = owners.rpartition("/")[2], owners.replace("treeserve@", "limited@")
    execute(owners, "CREATE ROLE limited LOGIN", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "permission denied for schema public. To make its tables, treeserve needs CREATE" in refusal(
        limited
    )
    execute(owners, "GRANT CREATE ON SCHEMA public TO limited")
    assert f"permission denied for database {name}" in refusal(limited)
    execute(owners, f"GRANT CREATE ON DATABASE {name} TO limited")
    start(limited)
    execute(
        owners,
        f"REVOKE CREATE ON DATABASE {name} FROM limited",
        "REVOKE CREATE ON SCHEMA public FROM limited",
    )
    start(limited)


@pytest.mark.parametrize("revision", ["3f2a9c", "0001"])
def test_another_applications_history_is_named_and_left_alone(database_url, revision):
    table = "CREATE TABLE alembic_version (version_num varchar(32))"
    execute(database_url, table, f"INSERT INTO alembic_version VALUES ('{revision}')")
    assert "another application's alembic_version" in refusal(database_url)
    with connected(database_url) as database:
        assert sa.inspect(database.engine).get_table_names() == ["alembic_version"]


def test_another_applications_table_is_named(database_url):
    execute(database_url, "CREATE TABLE jobs (title text)")
    assert "jobs" in refusal(database_url)


def test_a_later_releases_database_is_refused(tmp_path):
    url = f"sqlite:///{tmp_path / 'later.db'}"
    start(url)
    execute(url, "UPDATE alembic_version SET version_num = '9999'")
    assert "a later release" in refusal(url)


@pytest.mark.parametrize(
    ("disguise", "cause"),
    [
        (
            "import sqlite3; sqlite3.sqlite_version_info = (3, 34, 1)",
            "SQLite 3.35 or later, and this Python has 3.34.1",
        ),
        ("import platform; platform.system = lambda: 'Windows'", "do not run on Windows"),
    ],
)
def test_a_host_that_cannot_serve_says_so_in_one_line(tmp_path, disguise, cause):
    (tmp_path / "sitecustomize.py").write_text(disguise)  # so that every process sees it
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    command = [sys.executable, "-m", "app.cli", "serve", "--port=0", f"--data-dir={tmp_path}"]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=os.environ | {"PYTHONPATH": search_path}
    )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line) == (1, True), line
