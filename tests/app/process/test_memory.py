"""Requests that need much memory or time, against a real server and its helper processes."""

import gzip
import io
import json
import select
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest

import ensembles
from app.predictions.replies import to_json
from app.settings import MIB
from tests import heavy_requests as heavy
from tests.app.calls import predict, problem
from tests.app.sockets import begin, read_json, read_reply
from tests.servers import PENGUINS, Server, upload, wait_until

ROW = [{"x": 4}]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("tight"), workers=0, request_memory_bytes=64 * MIB) as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    with server.client() as connected:
        connected.post("/models/wide/versions", content=heavy.model_with_classes(1000).to_bytes())
        connected.post("/models/narrow/versions", content=heavy.model_with_classes(3).to_bytes())
        yield connected


@contextmanager
def helpers_suspended(server):
    suspended = server.helpers()
    for helper in suspended:
        helper.suspend()
    try:
        yield suspended
    finally:
        for helper in filter(psutil.Process.is_running, suspended):
            helper.resume()


def workbook(table):
    file = io.BytesIO()
    table.to_excel(file, index=False)
    return file.getvalue()


@pytest.mark.parametrize(
    ("path", "make"),
    [
        ("/datasets", heavy.stray_cell_workbook),
        ("/datasets", lambda: heavy.constant_parquet(250_000)),
        ("/datasets", lambda: gzip.compress(b"1,2\n" * MIB) * 30),
        ("/models/narrow/predict", heavy.stray_cell_workbook),
        ("/models/narrow/predict", lambda: gzip.compress(b"x\n" * MIB) * 30),
        ("/models/narrow/predict", lambda: b"x\n" + b"1\n" * (10 * MIB)),
        ("/models/wide/predict", lambda: heavy.rows_of_x(30_000)),
    ],
)
def test_what_cannot_fit_is_refused_and_serving_goes_on(client, path, make):
    problem(client.post(path, content=make()), 413)
    assert predict(client, "narrow", ROW)["predictions"] == ["class 1"]


def test_a_helper_that_outgrows_the_budget_is_killed_and_replaced(server, client):
    upload(client, PENGUINS)
    before = server.helpers()
    # Its size and its number of cells say that it fits. Its distinct texts, once they are objects, do not.
    rows = b",".join(b'{"a":"%x","b":"%o"}' % (row, row) for row in range(1_000_000))
    assert "REQUEST_MEMORY_BYTES" in problem(client.post("/datasets", content=b"[%s]" % rows), 413)["detail"]
    wait_until(lambda: not all(helper.is_running() for helper in before))
    assert upload(client, PENGUINS)["n_rows"] == 344


def test_a_helper_that_dies_fails_only_its_own_request(server, client):
    upload(client, PENGUINS)
    with helpers_suspended(server) as suspended:
        doomed = begin(server, "POST", "/datasets", body=PENGUINS.read_bytes())
        assert wait_until(lambda: list(server.data_dir.glob("treeserve-scratch/*/*")))
        assert predict(client, "narrow", ROW * 500)
        assert is_unanswered(doomed)
        for helper in suspended:
            helper.kill()
    status, refusal = read_json(doomed)
    assert (status, "died" in refusal["detail"]) == (503, True)
    assert upload(client, PENGUINS)["n_rows"] == 344


def is_unanswered(connection):
    return not select.select([connection], [], [], 0.3)[0]


@pytest.mark.parametrize(
    ("method", "path", "make"),
    [
        ("GET", "/models/narrow/onnx", bytes),
        ("POST", "/datasets", lambda: heavy.json_table(MIB)),
        ("POST", "/models/narrow/predict", lambda: gzip.compress(workbook(pd.DataFrame(ROW)))),
        ("POST", "/models/other/versions", lambda: heavy.model_with_classes(3).to_bytes()),
    ],
)
def test_files_are_read_and_exports_built_apart_from_the_serving_process(server, client, method, path, make):
    with helpers_suspended(server):
        connection = begin(server, method, path, body=make())
        assert predict(client, "narrow", ROW * 500)
        assert is_unanswered(connection)
    assert read_reply(connection)[0] in (200, 201)


def test_large_predictions_that_do_not_fit_together_take_turns(client):
    def answer(_):
        return client.post("/models/wide/predict", content=heavy.rows_of_x(1200)).raise_for_status().content

    with ThreadPoolExecutor(8) as pool:
        (reply,) = set(pool.map(answer, range(8)))
    assert [len(row) for row in json.loads(reply)["probabilities"]] == [1000] * 1200


@pytest.mark.long
def test_the_check_of_a_job_counts_the_columns_that_it_reads_until_it_is_over(server, client):
    rows = np.arange(1_200_000)
    table = pd.DataFrame({"x": rows % 7, "z": rows % 5, "w": rows % 3, "y": rows % 2}).astype("int8")
    with Server(server.data_dir, workers=0) as roomy, roomy.client() as uploader:
        job = {"dataset_id": upload(uploader, table)["id"], "target": "y", "promote": True}
    body, headers = json.dumps(job).encode(), ["Content-Type: application/json"]
    # Each check takes most of the budget. No worker runs the jobs, so both clients go on waiting.
    with (
        begin(server, "POST", "/jobs?wait=100", body=body, headers=headers),
        begin(server, "POST", "/jobs?wait=100", body=body, headers=headers),
    ):
        wait_until(lambda: client.get("/jobs").json()["total"] == 2, seconds=30)
    too_large = job | {"algorithm": "gradient_boosting", "params": {"monotone": {"x": 1, "z": 1, "w": 1}}}
    assert "REQUEST_MEMORY_BYTES" in problem(client.post("/jobs", json=too_large), 413)["detail"]


def test_a_reply_that_is_written_in_slices_is_the_same_json():
    arrays = [np.random.default_rng(0).random((700, 300))[:, ::2], np.array(["a", "b"] * 60_000, object)]
    document = {"outputs": [{"shape": each.shape, "data": each} for each in arrays], "empty": [{}, []]}
    assert to_json(document, n_values=10**6) == to_json(document)


@pytest.mark.parametrize(
    ("path", "named"), [("/models/wrong/versions", "not a treeserve model"), ("/datasets", "a PDF document")]
)
def test_the_wrong_file_is_refused_by_its_first_bytes(server, path, named):
    status, refusal = read_json(
        begin(server, "POST", path, length=1_200_000_000, body=b"%PDF-" + bytes(2000))
    )
    assert (status, named in refusal["detail"]) == (422, True)


@pytest.mark.long
def test_many_views_of_a_large_tree_take_no_more_memory_than_a_few(server, client):
    X = np.random.default_rng(0).random((15_000, 2))
    tree = ensembles.DecisionTree(min_samples_leaf=1).train(X, X.sum(axis=1), seed=0)
    client.post("/models/deep/versions", content=tree.to_bytes()).raise_for_status()
    process = psutil.Process(server.pid)
    before = peak = process.memory_info().rss
    with ThreadPoolExecutor(10) as pool:
        views = [pool.submit(client.get, "/models/deep/members/0?depth=200") for _ in range(10)]
        while wait(views, timeout=0.02).not_done:
            peak = max(peak, process.memory_info().rss)
    assert {view.result().status_code for view in views} == {200}
    assert peak - before < 130 * MIB  # one takes about 40


@pytest.mark.long
def test_helpers_yield_to_the_server_and_end_with_it(tmp_path):
    with Server(tmp_path, workers=0, job_niceness=5) as server:
        (helper,) = server.helpers()
        assert helper.nice() == min(19, psutil.Process(server.pid).nice() + 5)
        server.kill()
        wait_until(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("prlimit"), reason="prlimit is not installed")
def test_with_2_gib_every_heavy_request_at_once_stops_no_prediction(tmp_path):
    with Server(tmp_path, prefix=heavy.WITH_2_GIB) as server, server.client() as client:
        requests = heavy.heavy_requests(client)
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(heavy.send_together, client, requests)
            while not wait([sending], timeout=0.05).done:
                assert predict(client, "wide", ROW)["predictions"] == ["class 1"]
        statuses = sending.result()
        assert set(statuses) <= {200, 201, 413, 422, 503}
        assert {200, 201} <= set(statuses), "those that fit by themselves must get a turn"
        assert upload(client, PENGUINS)["n_rows"] == 344
