"""Fixtures that every part of the suite shares: one running server, Postgres, and the data folder."""

import os
import random
from pathlib import Path

import pytest

from tests.servers import PENGUINS, Postgres, Server, upload


def pytest_addoption(parser):
    parser.addoption(
        "--database", choices=["sqlite", "postgres"], default="sqlite", help="what the shared server runs on"
    )
    parser.addoption("--long", action="store_true", help="add the slow tests, and fuzz at full length")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    # The run with bounds checks is by far the longest test, so the other process should work meanwhile.
    items.sort(key=lambda item: item.path.name != "test_bounds.py")
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI nothing may be skipped. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def repeatable_seeds(monkeypatch):
    """A learner that is given no seed draws the same ones in every run."""
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("TREESERVE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no reference data in {folder}: set TREESERVE_DATA")
    return folder


@pytest.fixture(scope="session")
def postgres():
    if Postgres.programs() is None:
        pytest.skip("Postgres is not installed")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'treeserve.db'}"
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture(scope="session")
def server(request, tmp_path_factory):
    """A server with one worker and no key, shared by the whole run."""
    on_postgres = request.config.getoption("--database") == "postgres"
    url = request.getfixturevalue("postgres").create_database() if on_postgres else None
    with Server(tmp_path_factory.mktemp("server"), database_url=url) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture(scope="session")
def penguins(client):
    """The id of the example table on the shared server."""
    return upload(client, PENGUINS)["id"]
