"""One server on each kind of database, with a key."""

import secrets

import pytest

from app.settings import Settings
from app.storage import Storage
from tests.app.calls import noisy_table
from tests.servers import PENGUINS, Server, upload


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def deployment(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    url = f"sqlite:///{folder / 'treeserve.db'}"
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").create_database()
    settings = {"api_key": secrets.token_hex(16), "max_queued_jobs": 3, "max_request_bytes": 1_000_000}
    with Server(folder, database_url=url, log_level="debug", **settings) as server:
        yield server


@pytest.fixture(scope="session")
def api(deployment):
    with deployment.client() as client:
        yield client


@pytest.fixture(scope="session")
def storage(deployment):
    """The deployment's database, as another process would reach it."""
    opened = Storage(Settings(data_dir=deployment.data_dir, database_url=deployment.settings["database_url"]))
    yield opened
    opened.database.engine.dispose()


@pytest.fixture(scope="session")
def birds(api):
    return upload(api, PENGUINS)["id"]


@pytest.fixture(scope="session")
def noise(api):
    return upload(api, noisy_table())["id"]
