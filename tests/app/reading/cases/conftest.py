import pytest

from tests.app.reading.cases.files import Served


@pytest.fixture
def serve(client):
    return lambda content, **job: Served(client, content, **job)
