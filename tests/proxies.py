"""A real nginx and a real PgBouncer on loopback, in front of the tests' own servers."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.servers import wait_until


def program(name):
    """Its path. The test is skipped if it is not installed."""
    return (
        shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")
    )


@contextmanager
def nginx(folder, port, servers):
    """Run nginx with these `server` blocks, of which one listens on `port`."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary_folders = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {temporary_folders} {servers} }}"
    )
    with _listening([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield


@contextmanager
def pgbouncer(postgres, port, pool_size):
    """Run PgBouncer in transaction mode. It lends its connections in turn, so no client keeps one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=treeserve\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
            f"default_pool_size = {pool_size}\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with _listening([program("pgbouncer"), "--quiet", folder / "pgbouncer.ini"], port, user=user):
            yield


@contextmanager
def _listening(command, port, **options):
    def answers():
        assert process.poll() is None, f"{command[0]} exited"
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            wait_until(answers)
            yield
        finally:
            process.terminate()
