"""The HTTP server: Uvicorn, on a socket that is claimed first."""

import logging
import socket
from collections.abc import Callable
from functools import partial
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from app.errors import Unavailable
from app.http.connections import Connection
from app.settings import Settings

# Longer than a load balancer keeps an idle connection, so that the balancer is the one that closes it.
KEEP_ALIVE_SECONDS = 75

logger = logging.getLogger(__name__)


def bind(settings: Settings) -> socket.socket:
    """Claim the port first, to fail at once if it is taken. Nothing can connect until `run` listens."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in settings.host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise Unavailable(f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}.") from None
    return listener


def run(app: ASGIApp, listener: socket.socket, settings: Settings, *, on_stop: Callable[[], None]) -> None:
    """Serve until SIGTERM or SIGINT. Then call `on_stop`, and finish the requests in hand."""
    host, port = listener.getsockname()[:2]
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    logger.info("listening", extra={"fields": {"url": f"http://{authority}"}})
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=partial(Connection, patience=settings.client_timeout_seconds),  # type: ignore[arg-type]
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=max(1, int(settings.drain_seconds)),
    )
    _Server(config, on_stop).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_stop: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_stop = on_stop

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike Uvicorn's own, this does not raise the signal again once the server has stopped."""
        self.force_exit = self.should_exit  # at the second signal
        self.should_exit = True
        self._on_stop()
