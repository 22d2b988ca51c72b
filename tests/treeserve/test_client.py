import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

import ensembles
from tests.ensembles.model.exports.tables import mixed_table
from tests.servers import PENGUINS, free_port
from treeserve import ApiError, Client, JobError, PredictionWarning, UnreachableError, replies


@pytest.fixture(scope="module")
def api(server):
    with Client(server.url) as connected:
        yield connected


@pytest.fixture(scope="module")
def ref(api):
    return api.train(api.upload(PENGUINS), "species", model="by-client", seed=0)["model"]


def test_importing_loads_neither_the_engine_nor_pandas():
    script = "import sys, treeserve, app.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"ensembles", "numba", "numpy", "pandas", "fastapi", "sqlalchemy"} & set(loaded.split())


def test_it_works_in_a_project_that_has_its_own_app_package(server, ref, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "__init__.py").write_text("OWNER = 'the project'")
    script = (
        "import sys, app, treeserve; url, ref, table = sys.argv[1:]; "
        "print(app.OWNER, treeserve.Client(url).predict(ref, table)['prediction'][0])"
    )
    command = [sys.executable, "-c", script, server.url, ref, PENGUINS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "the project Adelie\n", done.stderr


def test_a_frame_trains_and_predicts_as_the_downloaded_model_does(api, tmp_path):
    X, targets = mixed_table()
    X.index = X.index[::-1] * 2
    seen = []
    dataset = api.upload(X.assign(amount=targets["regression"].to_numpy()), "mixed")
    job = api.train(dataset, "amount", params={"n_estimators": 30}, on_progress=seen.append)
    assert (dataset["name"], seen[-1]["status"], seen[-1]["progress"]) == ("mixed", "succeeded", 1)
    predicted = api.predict(job["model"], X)
    api.download(job["model"], tmp_path / "model")
    np.testing.assert_array_equal(predicted["prediction"], ensembles.load(tmp_path / "model").predict(X))
    assert predicted.index.equals(X.index)
    assert api.upload_model("copied-by-client", tmp_path / "model")["ref"] == "copied-by-client:1"


@pytest.mark.filterwarnings("ignore::treeserve.PredictionWarning")
def test_every_kind_of_table_gives_the_same_answers(api, ref, tmp_path):
    frame = pd.read_csv(PENGUINS)
    expected = api.predict(ref, frame)
    mixed = frame.astype({"year": object})
    mixed.loc[0, "year"] = str(frame.loc[0, "year"])
    for table in (
        PENGUINS,
        str(PENGUINS),
        PENGUINS.read_bytes(),
        frame.to_dict("records"),
        mixed,
    ):
        pd.testing.assert_frame_equal(api.predict(ref, table), expected)
    api.score(ref, api.upload(PENGUINS), tmp_path / "scores.parquet")
    assert (
        pd.read_parquet(tmp_path / "scores.parquet")["prediction"].tolist() == expected["prediction"].tolist()
    )


def test_the_servers_warnings_and_errors_reach_the_caller(api, ref):
    rows = pd.read_csv(PENGUINS).drop(columns="species").head(3)
    with pytest.warns(PredictionWarning, match="Atlantis"):
        api.predict(ref, rows.assign(island="Atlantis"))
    with pytest.raises(ApiError, match="heavy") as refusal:
        api.predict(ref, rows.assign(body_mass_g=["3000", "heavy", "1"]))
    assert (refusal.value.status, refusal.value.field, refusal.value.row) == (422, "body_mass_g", 1)


def test_a_name_cannot_reach_another_route(api, ref):
    with pytest.raises(ApiError):
        api.model("by-client?x=")
    with pytest.raises(ValueError, match="dots"):
        api.model("..")


def test_a_cancelled_job_raises(api, penguins):
    job = api.train(penguins, "species", params={"n_estimators": 20_000}, wait=False)
    api.cancel(job)
    with pytest.raises(JobError, match="was cancelled"):
        api.wait(job)


def test_the_reply_types_name_only_keys_that_the_server_sends(api, ref, penguins):
    explained = api.explain(ref, pd.read_csv(PENGUINS).head(1))
    for kind, reply in [
        (replies.DatasetSummary, next(api.datasets())),
        (replies.Dataset, api.dataset(penguins)),
        (replies.ColumnProfile, api.dataset(penguins)["columns"][0]),
        (replies.Job, next(api.jobs("succeeded"))),
        (replies.ModelSummary, next(api.models())),
        (replies.Version, next(api.versions("by-client"))),
        (replies.Model, api.model(ref)),
        (replies.Metrics, api.evaluate(ref, penguins)),
        (replies.Importances, api.importances(ref)),
        (replies.Importance, api.importances(ref)["impurity"][0]),
        (replies.Explanations, explained),
        (replies.Explanation, explained["explanations"][0]),
    ]:
        assert kind.__required_keys__ <= reply.keys(), kind


@contextmanager
def client_of(handler, **options):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=[0.01]).start()
        try:
            with Client(f"http://127.0.0.1:{stand_in.server_port}", **options) as connected:
                yield connected
        finally:
            stand_in.shutdown()


@contextmanager
def losing_the_first_reply(client):
    """A client behind a proxy that passes every request on, but hangs up in place of its first reply."""
    passed = []

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            passed.append(reply := client.post(self.path, content=body, headers=headers))
            if len(passed) > 1:
                self.send_response(reply.status_code)
                self.send_header("Content-Type", reply.headers["Content-Type"])
                self.end_headers()
                self.wfile.write(reply.content)

    with client_of(Proxy) as behind:
        yield behind, passed


def test_a_job_whose_reply_is_lost_runs_once(api, client, penguins):
    with losing_the_first_reply(client) as (behind, passed):
        job = behind.train(penguins, "species", model="sent-twice", wait=False)
    assert [reply.json()["id"] for reply in passed] == [job["id"]] * 2
    api.wait(job)
    assert len(list(api.versions("sent-twice"))) == 1


def test_an_upload_whose_reply_is_lost_is_not_repeated(client):
    with losing_the_first_reply(client) as (behind, passed), pytest.raises(UnreachableError):
        behind.upload(PENGUINS)
    assert len(passed) == 1


@pytest.mark.parametrize(
    ("status", "call", "n_requests"),
    [(429, "upload", 3), (503, "upload", 1), (503, "model", 3), (500, "model", 1)],
)
def test_a_refusal_is_retried_only_where_that_is_safe_and_may_help(status, call, n_requests, monkeypatch):
    requests, pauses = [], []
    monkeypatch.setattr("time.sleep", pauses.append)

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            self.send_header("Retry-After", "7")
            self.end_headers()

        do_POST = do_GET

    with client_of(Refusing, retries=2) as refused, pytest.raises(ApiError) as refusal:
        refused.upload(PENGUINS) if call == "upload" else refused.model("any")
    assert refusal.value.status == status
    assert requests == [PENGUINS.read_bytes() if call == "upload" else b""] * n_requests
    assert [int(pause) for pause in pauses if pause > 1] == [7] * (n_requests - 1)


def test_no_error_shows_a_secret():
    with (
        pytest.raises(UnreachableError) as failure,
        Client(f"http://me:hush@127.0.0.1:{free_port()}", retries=0) as api,
    ):
        api.model("any")
    assert "hush" not in str(failure.value)
    with pytest.raises(ValueError, match="API key") as refusal:
        Client(api_key="hush\nhush")
    assert "hush" not in str(refusal.value)
