"""Clients that fall silent, and a server that is stopped in the middle of an upload."""

import socket
import time
from contextlib import suppress

import psutil
import pytest

from tests.app.calls import PENGUIN, predict
from tests.app.sockets import begin, read_json
from tests.servers import PENGUINS, Server, train, upload, wait_until

PATIENCE = 1
TABLE = PENGUINS.read_bytes()


@pytest.fixture(scope="module")
def impatient(tmp_path_factory, client, penguins):
    model = train(client, penguins, "species", params={"n_estimators": 2})["model"]
    with Server(tmp_path_factory.mktemp("impatient"), workers=0, client_timeout_seconds=PATIENCE) as server:
        with server.client() as api:
            api.post("/models/birds/versions", content=client.get(f"/models/{model}/file").content)
        yield server


def is_dropped(connection):
    with connection, suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def test_silent_clients_are_dropped_quietly(impatient):
    process = psutil.Process(impatient.pid)
    n_open = process.num_fds()
    mute = socket.create_connection(("127.0.0.1", impatient.settings["port"]), timeout=60)
    half_a_head = socket.create_connection(mute.getpeername(), timeout=60)
    half_a_head.sendall(b"POST /datasets HTTP/1.1\r\nHost: loc")
    paths = ["/datasets"] * 500 + ["/jobs", "/models/birds/predict", "/models/birds/versions"]
    stalled = [begin(impatient, "POST", path, length=10_000) for path in paths]
    with impatient.client() as api:
        assert predict(api, "birds")
    assert all(map(is_dropped, [mute, half_a_head, *stalled]))
    wait_until(lambda: not list(impatient.data_dir.glob("treeserve-scratch/*")))
    wait_until(lambda: process.num_fds() < n_open + 20)
    assert "traceback" not in impatient.log().lower()


@pytest.mark.long
def test_a_slow_but_steady_client_is_served(impatient):
    connection = begin(impatient, "POST", "/datasets", length=len(TABLE))
    for start in range(0, len(TABLE), step := len(TABLE) // 8):
        time.sleep(PATIENCE / 6)
        connection.sendall(TABLE[start : start + step])
    status, dataset = read_json(connection)
    assert (status, dataset["n_rows"]) == (201, 344)


@pytest.mark.long
def test_a_client_that_does_not_take_its_reply_is_dropped(impatient):
    def is_connected():
        peers = [each.raddr for each in psutil.Process(impatient.pid).net_connections()]
        return connection.getsockname() in peers

    row = ",".join([*map(str, PENGUIN.values()), "x" * 2000])
    body = "\n".join([",".join([*PENGUIN, "note"]), *[row] * 6000]).encode()
    with begin(impatient, "POST", "/models/birds/predict?keep=note", body=body) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: not is_connected())


@pytest.mark.long
def test_sigterm_gives_each_upload_a_201_or_else_a_503_and_stores_nothing(tmp_path):
    server = Server(tmp_path, workers=0, drain_seconds=3)
    with server:
        finishing, arriving = (begin(server, "POST", "/datasets", length=len(TABLE)) for _ in range(2))
        wait_until(lambda: len(list(tmp_path.glob("treeserve-scratch/*"))) == 2)
        server.process.terminate()
        finishing.sendall(TABLE)
        assert read_json(finishing)[0] == 201
        assert read_json(arriving)[0] == 503
        assert server.process.wait(10) == 0

    with server:
        (helper,) = server.helpers()
        helper.suspend()  # as if its file took longer to read than the server has
        being_read = begin(server, "POST", "/datasets", body=TABLE)
        wait_until(lambda: list(tmp_path.glob("treeserve-scratch/*/*")))
        server.process.terminate()
        status, problem = read_json(being_read)
        assert (status, "stopping" in problem["detail"]) == (503, True)
        assert server.process.wait(10) == 0
        assert not helper.is_running()

    with server, server.client() as api:
        assert api.get("/datasets").json()["total"] == 1
        assert not list(tmp_path.glob("treeserve-scratch/*"))
        upload(api, PENGUINS)
    assert "traceback" not in server.log().lower()
