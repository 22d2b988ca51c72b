"""A container's health check: `python -m app.operations.probe` succeeds if this host's server is ready."""

import sys
from http import HTTPStatus
from http.client import HTTPConnection

from app.settings import Settings

TIMEOUT_SECONDS = 5
# A server that listens on every address is asked on loopback.
LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def is_ready(settings: Settings) -> bool:
    # Unlike urllib, http.client goes straight to the server, whatever `http_proxy` says.
    host = LOOPBACK.get(settings.host, settings.host)
    connection = HTTPConnection(host, settings.port, timeout=TIMEOUT_SECONDS)
    try:
        connection.request("GET", "/health/ready")
        return connection.getresponse().status == HTTPStatus.OK
    except OSError:
        return False
    finally:
        connection.close()


if __name__ == "__main__":
    sys.exit(0 if is_ready(Settings()) else "The server is not ready.")
