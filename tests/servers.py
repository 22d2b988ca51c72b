"""Real servers, workers and Postgres on loopback, for tests and benchmarks."""

import io
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import psycopg

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
START_SECONDS = 600  # a first start compiles the engine


def wait_until(condition, seconds=60, pause=0.05):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(pause)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class _Process:
    """One of the service's processes. Keyword arguments are its settings."""

    _numbers = itertools.count()

    def __init__(self, data_dir, *, prefix=(), environment=None, **settings):
        self.data_dir = Path(data_dir)
        self.data_dir.mkdir(parents=True, exist_ok=True)
        # At low priority, a job would crawl whenever the machine has other work.
        self.settings = {"data_dir": data_dir, "job_niceness": 0, "drain_seconds": 5, **settings}
        self._prefix = prefix
        self._environment = environment or {}
        self._log = self.data_dir / f"{type(self).__name__.lower()}-{os.getpid()}-{next(self._numbers)}.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def pid(self):
        return self.process.pid

    def launch(self):
        """Start without waiting."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TREESERVE_")}
        given = {
            f"TREESERVE_{name.upper()}": str(value)
            for name, value in self.settings.items()
            if value is not None
        }
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                [*self._prefix, sys.executable, *self.arguments],
                env=inherited | self._environment | given,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def wait_ready(self):
        def is_ready():
            assert self.process.poll() is None, f"it exited:\n{self.log()}"
            assert "worker died" not in self._new_log(), self.log()
            return f'"message":"{self.ready_message}"' in self._new_log()

        try:
            wait_until(is_ready, START_SECONDS, pause=0.02)
        except BaseException:
            self.kill()
            raise
        return self

    def start(self):
        return self.launch().wait_ready()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        """As `kill -9`. Its own children notice and exit."""
        self.process.kill()
        self.process.wait()

    def log(self):
        return self._log.read_text()

    def events(self, message):
        """The log's entries with this message."""
        entries = [json.loads(line) for line in self.log().splitlines() if line.startswith("{")]
        return [entry for entry in entries if entry["message"] == message]

    def descendants(self, module):
        """The processes below this one that run `app.worker.main` or `app.worker.child`."""
        found = []
        for process in psutil.Process(self.pid).children(recursive=True):
            with suppress(psutil.Error):
                if module in process.cmdline():
                    found.append(process)
        return found

    def _new_log(self):
        return self._log.read_bytes()[self._log_start :].decode(errors="replace")


class Server(_Process):
    arguments = ("-m", "app.serve")
    ready_message = "ready"

    def __init__(self, data_dir, **settings):
        super().__init__(data_dir, **{"port": free_port(), **settings})
        self.url = f"http://127.0.0.1:{self.settings['port']}"

    def helpers(self):
        """The processes that read uploads and build exports."""
        return self.descendants("--multiprocessing-fork")

    def client(self, key=None):
        key = self.settings.get("api_key") if key is None else key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=330, trust_env=False)


class Worker(_Process):
    arguments = ("-m", "app.cli", "worker")
    ready_message = "worker ready"


class Postgres:
    """A throw-away cluster. `programs()` is None where Postgres is not installed."""

    @staticmethod
    def programs():
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        return initdb and Path(initdb).parent

    def __enter__(self):
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="treeserve-postgres-"))
        self._names = (f"treeserve_{number}" for number in itertools.count())
        self.port = free_port()
        if self._user:
            shutil.chown(self._folder, self._user)
        options = ["--username=treeserve", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        assert self._run("initdb", *options).wait() == 0
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._process = self._run("postgres", "-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        wait_until(self._answers)

    def stop(self):
        """An immediate shutdown: connections break, and the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def create_database(self):
        name = next(self._names)
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://treeserve@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True

    def _run(self, program, *arguments):
        command = [self.programs() / program, "-D", self._folder / "data", *arguments]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, user=self._user, cwd=self._folder, stdout=quiet, stderr=quiet)


def upload(client, source, **options):
    """Upload a path, bytes or a DataFrame, and return the dataset."""
    if isinstance(source, Path):
        name, content = source.name, source.read_bytes()
    elif isinstance(source, bytes):
        name, content = "table", source
    else:
        buffer = io.BytesIO()
        source.to_parquet(buffer, index=False)
        name, content = "table.parquet", buffer.getvalue()
    reply = client.post("/datasets", files={"file": (name, content)}, params=options)
    assert reply.status_code == 201, reply.text
    return reply.json()


def train(client, dataset_id, target, **fields):
    """Run a training job to success, and return it. Its seed is fixed, so that every run sees one model."""
    body = {"dataset_id": dataset_id, "target": target, "seed": 0, **fields}
    reply = client.post("/jobs", params={"wait": 300}, json=body)
    assert reply.status_code == 202, reply.text
    job = reply.json()
    assert job["status"] == "succeeded", job["error"] or job["status"]
    return job
