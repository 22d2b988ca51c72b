"""Running the API, with workers beside it."""

import logging
import socket
from types import FrameType

import uvicorn

from app.errors import Invalid, Unavailable
from app.http.connections import Connection
from app.process.logs import configure_logging
from app.process.startup import importing, use_one_heap
from app.settings import Settings
from app.worker.supervisor import Supervisor

logger = logging.getLogger("app.server")


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests and jobs in hand."""
    use_one_heap()
    configure_logging(settings.log_level)
    with _bind(settings) as listener, Supervisor(settings) as workers:
        # Imported only now, so that the workers load while this process does.
        with importing():
            import ensembles
            from app.http.gate import is_loopback
            from app.main import create_app
            from app.process.memory import use_jemalloc
            from app.storage import Storage
            from app.storage.migrating import migrate

        use_jemalloc()
        storage = Storage(settings)
        migrate(storage.database)
        api, app = create_app(storage, workers)
        host, port = listener.getsockname()[:2]
        if not api.state.keyring.required and not is_loopback(host):
            raise Invalid(
                f"Listening on {settings.host} needs an API key. "
                "Set TREESERVE_API_KEY, or make one with `treeserve keys create`."
            )

        class Server(uvicorn.Server):
            def handle_exit(self, sig: int, frame: FrameType | None) -> None:
                # Unlike uvicorn's own, this does not raise the signal again once the server has stopped.
                self.force_exit = self.should_exit
                self.should_exit = api.state.stopping = True
                workers.drain()

        if not ensembles.is_compiled():
            logger.info("compiling the engine, which happens once and takes about a minute")
        logger.info(
            "listening", extra={"fields": {"url": f"http://{f'[{host}]' if ':' in host else host}:{port}"}}
        )
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http=Connection,
            ws="none",
            timeout_keep_alive=75,  # longer than a load balancer's, so that it closes first
            timeout_graceful_shutdown=int(settings.drain_seconds),
        )
        Server(config).run([listener])


def _bind(settings: Settings) -> socket.socket:
    """Claim the port first, to fail at once if it is taken. Nothing can connect until uvicorn listens."""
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


if __name__ == "__main__":
    serve(Settings())
