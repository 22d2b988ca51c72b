"""The Dockerfile, built by buildah and run as another user on a read-only root.

No container engine or image registry is needed. The base is a Debian made by debootstrap, with Debian's
Python, and the image runs in a chroot inside a mount namespace of its own. That takes root, and downloads.
"""

import json
import os
import platform
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from tests.app.calls import predict
from tests.proxies import program
from tests.servers import PENGUINS, START_SECONDS, free_port, train, upload, wait_until

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[1]
KEY = "a-key-for-the-image"
OTHER_USER = 54321  # who is not in the image's /etc/passwd
# What a container engine does for `--read-only --user 54321 --volume VOLUME:/var/lib/treeserve`.
ENTER = f"""
root=$1 volume=$2 directory=$3; shift 3
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount --bind "$volume" "$root/var/lib/treeserve"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
exec chroot --userspec={OTHER_USER}:0 "$root" env --ignore-environment --chdir="$directory" "$@"
"""


def make_base(folder):
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    packages = "--include=python3-venv,python-is-python3,ca-certificates"
    subprocess.run([program("debootstrap"), "--variant=minbase", packages, release, folder], check=True)
    # pip trusts what this host trusts, in case it reaches its index through a proxy.
    shutil.copy(ssl.get_default_verify_paths().cafile, folder / "etc/ssl/certs/ca-certificates.crt")


@pytest.fixture(scope="module")
def image():
    if os.geteuid() != 0:
        pytest.skip("building the image takes root")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def buildah(*arguments):
            store = ["--storage-driver=vfs", f"--root={folder}/store", f"--runroot={folder}/run"]
            done = subprocess.run(
                [program("buildah"), *store, *arguments], stdout=subprocess.PIPE, check=True
            )
            return done.stdout.decode().strip()

        make_base(folder / "debian")
        base = buildah("from", "scratch")
        buildah("add", base, folder / "debian", "/")
        buildah("config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", base)
        buildah("commit", "--rm", base, "localhost/base")
        options = ["--isolation=chroot", "--pull-never", "--format=docker", "--from=localhost/base"]
        buildah("build", *options, "--tag=localhost/treeserve", ROOT)
        container = buildah("from", "--pull-never", "localhost/treeserve")
        config = json.loads(buildah("inspect", container))["Docker"]["config"]
        yield SimpleNamespace(root=Path(buildah("mount", container)), config=config)


def inside(image, volume, command, **variables):
    environment = [*image.config["Env"], "HOME=/", *(f"{name}={value}" for name, value in variables.items())]
    places = [image.root, volume, image.config["WorkingDir"]]
    return ["unshare", "--mount", "sh", "-ec", ENTER, "sh", *places, *environment, *command]


@pytest.fixture
def volume(image, tmp_path):
    """As an engine makes one: a copy of the image's folder, with its owner and mode."""
    subprocess.run(["cp", "--archive", image.root / "var/lib/treeserve", tmp_path / "volume"], check=True)
    return tmp_path / "volume"


@contextmanager
def serving(image, volume, **variables):
    """A client of the image's server. The health check must fail before that is ready, and then pass."""
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        port = free_port()
        variables |= {
            "TREESERVE_API_KEY": KEY,
            "TREESERVE_HOST": "127.0.0.1",
            "TREESERVE_PORT": port,
            "http_proxy": f"http://127.0.0.1:{dead_proxy.getsockname()[1]}",
        }
        command = inside(image, volume, image.config["Entrypoint"] + image.config["Cmd"], **variables)
        check = inside(image, volume, image.config["Healthcheck"]["Test"][1:], **variables)
        headers = {"Authorization": f"Bearer {KEY}"}
        client = httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=330, trust_env=False
        )

        def is_ready():
            assert server.poll() is None, "the server exited"
            with suppress(httpx.TransportError):
                return client.get("/health/ready").is_success

        assert subprocess.run(check).returncode == 1
        with client, subprocess.Popen(command) as server:
            try:
                wait_until(is_ready, START_SECONDS, pause=0.5)
                assert subprocess.run(check).returncode == 0
                yield client
            finally:
                server.terminate()
        assert server.returncode == 0


def train_predict_and_export(client):
    ref = train(client, upload(client, PENGUINS)["id"], "species")["model"]
    assert predict(client, ref)["predictions"] == ["Gentoo"]
    assert client.get(f"/models/{ref}/onnx").status_code == 200


def test_the_root_is_read_only_and_the_user_is_another(image, volume):
    script = "id -u; touch /tmp/file /var/cache/treeserve/file"
    done = subprocess.run(inside(image, volume, ["sh", "-c", script]), capture_output=True, text=True)
    assert (done.stdout, done.stderr.count("Read-only file system")) == (f"{OTHER_USER}\n", 2)


def test_it_serves_with_the_engine_that_it_holds(image, volume, capfd):
    with serving(image, volume) as client:
        train_predict_and_export(client)
    assert "compiling the engine" not in capfd.readouterr().err
    assert not (volume / ".cache").exists()


def test_on_another_processor_it_compiles_once_into_its_volume(image, volume, capfd):
    for is_first in (True, False):
        with serving(image, volume, NUMBA_CPU_NAME="generic") as client:
            train_predict_and_export(client)
        assert ("compiling the engine" in capfd.readouterr().err) == is_first
