"""A damaged cache, deleted folders and a full disk, under a real server."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from app.settings import MIB, Settings
from app.storage import Storage
from app.storage.migrating import migrate
from tests.app.calls import ended, noisy_table, predict, problem
from tests.servers import PENGUINS, Server, train, upload


def incompressible(n_mib, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((n_mib * MIB // 32, 4)), columns=list("abcd"))


def database_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("treeserve.db*"))


def zero_a_sector(path):
    with path.open("rb+") as file:
        file.seek(path.stat().st_size // 4)
        file.write(bytes(512))


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("damage", [zero_a_sector, cut_short])
def test_a_damaged_copy_is_fetched_again(server, client, damage):
    def results():
        model = train(client, dataset, "amount", seed=1, params={"n_estimators": 3})["model"]
        job = client.post(f"/models/{model}/scores", json={"dataset_id": dataset}).json()
        assert ended(client, job["id"])["status"] == "succeeded"
        return client.get(f"/models/{model}").json()["sha256"], f"/jobs/{job['id']}/scores"

    cache = server.data_dir / "treeserve-cache"
    others = set(cache.glob("*"))
    dataset = upload(client, noisy_table())["id"]
    model, scores = results()
    expected = client.get(scores).text
    copies = set(cache.glob("*")) - others
    assert len(copies) == 2  # the dataset and its scores
    for copy in copies:
        damage(copy)
    model_again, scores_again = results()
    assert model_again == model
    assert client.get(scores).text == client.get(scores_again).text == expected


def test_deleted_folders_are_made_again(server, client):
    before = upload(client, PENGUINS)["id"]
    for name in ("treeserve-cache", "treeserve-scratch"):
        shutil.rmtree(server.data_dir / name)
    for dataset in (upload(client, PENGUINS)["id"], before):
        train(client, dataset, "species", params={"n_estimators": 2})


def test_a_file_that_could_not_shrink_gives_deleted_space_back(tmp_path):
    with closing(sqlite3.connect(tmp_path / "treeserve.db")) as older:
        older.executescript("PRAGMA journal_mode = WAL; CREATE TABLE made_without_auto_vacuum (x)")
    storage = Storage(Settings(data_dir=tmp_path))
    migrate(storage.database)
    kept_content = os.urandom(5 * MIB)
    with storage.blobs.storing(bytes(40 * MIB)) as large, storage.blobs.storing(kept_content) as kept:
        assert database_bytes(tmp_path) > 45 * MIB
    storage.blobs.delete(large.id)
    assert database_bytes(tmp_path) < 6 * MIB
    assert storage.blobs.read(kept.id) == kept_content
    storage.database.engine.dispose()


class SmallDisk:
    """A tmpfs at `folder`, for processes started with `prefix`. The test sees it at `path`."""

    def __init__(self, folder, holder):
        self.folder = folder
        self.prefix = ["nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials", "--wd"]
        self.path = Path(f"/proc/{holder}/root{folder}")

    @property
    def free(self):
        return shutil.disk_usage(self.path).free

    def fill(self):
        with suppress(OSError), (self.path / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(MIB))
        assert self.free == 0


@pytest.fixture
def small_disk(tmp_path):
    script = f"mount -t tmpfs -o size=96m tmpfs {tmp_path} && echo mounted && cat"
    if not shutil.which("unshare"):
        pytest.skip("unshare is not installed")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user cannot mount a tmpfs")
        yield SmallDisk(tmp_path, holder.pid)


@pytest.mark.long
def test_on_a_full_disk_the_cache_yields_deletes_free_space_and_the_server_starts(small_disk):
    server = Server(small_disk.folder, prefix=small_disk.prefix)
    cache = small_disk.path / "treeserve-cache"
    with server, server.client() as client:
        birds = upload(client, PENGUINS)["id"]
        train(client, birds, "species", model="steady")
        stored = []
        while True:
            reply = client.post("/datasets", content=incompressible(6, len(stored)).to_parquet())
            if reply.status_code != 201:
                break
            stored.append(reply.json()["id"])
        assert "disk is full" in problem(reply, 507)["detail"]
        assert len(stored) >= 8, "with a copy of each in the cache, only six would fit"
        assert not list(cache.glob("*"))
        assert client.get("/datasets").json()["total"] == len(stored) + 1

        small_disk.fill()
        assert predict(client, "steady")
        before = database_bytes(small_disk.path)
        assert client.delete(f"/datasets/{stored.pop()}").status_code == 204
        assert database_bytes(small_disk.path) < before - 5 * MIB
        assert small_disk.free > MIB
        train(client, birds, "sex")
        server.kill()

    small_disk.fill()
    with server, server.client() as client:
        assert predict(client, "steady")
        for dataset in stored:
            assert client.delete(f"/datasets/{dataset}").status_code == 204
        assert database_bytes(small_disk.path) < 4 * MIB
        train(client, upload(client, PENGUINS)["id"], "species")
