import csv
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

from tests.servers import PENGUINS, Server, free_port


class CommandServer(Server):
    arguments = ("-m", "app.cli", "serve", "--workers", "0")


def invocation(url, arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TREESERVE_")}
    command = [sys.executable, "-m", "app.cli", *map(str, arguments)]
    return {"args": command, "env": inherited | {"TREESERVE_URL": url, **variables}}


def run(url, *arguments, code=0, **variables):
    done = subprocess.run(**invocation(url, arguments, **variables), input="", capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_in_a_terminal(url, *arguments):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        **invocation(url, arguments, TERM="xterm"), stdout=terminal, stderr=terminal
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux reports the end of a terminal's output
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0, shown
    return shown.decode()


def test_train_then_predict_promote_export_and_delete(server, client, tmp_path):
    url = server.url
    report = run(url, "train", PENGUINS, "--target", "species", "--model", "by-command").stdout
    assert f"{client.get('/models/by-command/metrics').json()['accuracy']:.4g}" in report
    assert "bill_length_mm" in report

    rows = list(
        csv.DictReader(run(url, "predict", "by-command", PENGUINS, "--keep", "island").stdout.splitlines())
    )
    served = json.loads(run(url, "predict", "by-command", PENGUINS, "--json").stdout)
    assert [row["prediction"] for row in rows] == served["predictions"]
    run(url, "predict", "by-command", PENGUINS, "--keep", "island", "--batch", "-o", tmp_path / "scores.csv")
    assert list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())) == rows

    dataset = client.get("/models/by-command").json()["dataset_id"]
    options = ["--model", "by-command", "--algorithm", "decision_tree", "--param", "max_depth=2", "--no-wait"]
    job = json.loads(
        run(url, "train", "--dataset", dataset, "--target", "species", *options, "--json").stdout
    )
    assert "by-command:2" in run(url, "jobs", "wait", job["id"]).stdout
    run(url, "models", "promote", "by-command@latest")
    assert (
        json.loads(run(url, "models", "show", "by-command", "--json").stdout)["model"]["params"]["max_depth"]
        == 2
    )
    assert run(url, "models", "member", "by-command").stdout.startswith("[0] if ")
    run(url, "models", "download", "by-command", tmp_path / "tree.onnx")
    assert (tmp_path / "tree.onnx").read_bytes() == client.get("/models/by-command/onnx").content

    assert "by-command:2" in run(url, "models", "versions", "by-command").stdout
    assert "default=2" in run(url, "models").stdout
    assert job["id"] in run(url, "jobs", "list").stdout
    assert dataset in run(url, "datasets").stdout
    run(url, "models", "delete", "by-command", code=1)
    run(url, "models", "delete", "by-command", "--yes")
    assert client.get("/models/by-command").status_code == 404


def test_exit_codes_tell_the_causes_apart(server, client):
    stored = client.get("/datasets").json()["total"]
    assert "specie" in run(server.url, "train", PENGUINS, "--target", "specie", code=3).stderr
    assert client.get("/datasets").json()["total"] == stored
    run(server.url, "train", PENGUINS, "--target", "species", "--param", "oops", code=2)
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert nowhere in run(server.url, "jobs", "--url", nowhere, "show", "any", code=4).stderr
    assert "TREESERVE_PORT" in run(server.url, "serve", code=2, TREESERVE_PORT="eighty").stderr


def test_markup_and_escape_codes_in_a_table_stay_text(server, tmp_path):
    column, label = "[red]<b>x</b>\x1b]0;title\x07", "[/bold]<i>\x1b[31;7m"
    table = tmp_path / "table.json"
    table.write_text(json.dumps([{column: row % 2, "y": [label, "plain"][row % 2]} for row in range(40)]))
    trained = run_in_a_terminal(server.url, "train", table, "--target", "y", "--model", "escapes")
    assert "100%" in trained
    assert r"[red]<b>x</b>\x1b]0;title\x07" in trained
    predicted = run_in_a_terminal(server.url, "predict", "escapes", table)
    assert r"[/bold]<i>\x1b[31;7m" in predicted
    profile = run_in_a_terminal(server.url, "datasets", "upload", table)
    for shown in trained, predicted, profile:
        assert "\x1b]" not in shown
        assert "\x1b[31;7m" not in shown


def test_serve_obeys_a_key_made_on_the_command_line(tmp_path):
    served = CommandServer(tmp_path)
    key = json.loads(run(served.url, "keys", "create", "robot", "--data-dir", tmp_path, "--json").stdout)
    with served:
        assert "TREESERVE_API_KEY" in run(served.url, "models", code=5).stderr
        assert json.loads(run(served.url, "models", "--json", TREESERVE_API_KEY=key["key"]).stdout) == []
        assert "train scope" in run(served.url, "datasets", code=5, TREESERVE_API_KEY=key["key"]).stderr
    run(served.url, "keys", "revoke", key["id"], "--data-dir", tmp_path)
    listed = run(served.url, "keys", "list", "--data-dir", tmp_path, "--json").stdout
    assert json.loads(listed)[0]["revoked_at"]
    assert key["key"] not in listed
