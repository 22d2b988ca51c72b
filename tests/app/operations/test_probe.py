import os
import socket
import subprocess
import sys


def test_the_health_check_asks_the_set_port_and_no_proxy(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        closed_port = closed.getsockname()[1]
        for port, code in (server.settings["port"], 0), (closed_port, 1):
            proxy = {"http_proxy": f"http://127.0.0.1:{closed_port}", "no_proxy": ""}
            variables = os.environ | proxy | {"TREESERVE_HOST": "0.0.0.0", "TREESERVE_PORT": str(port)}
            done = subprocess.run([sys.executable, "-m", "app.operations.probe"], env=variables)
            assert done.returncode == code
