"""The process of `treeserve serve`: it starts its workers, migrates the database and runs the API."""

import logging

from app.errors import Invalid
from app.http import server
from app.process.helpers import Helpers
from app.process.logs import BackgroundHandler, configure_logging
from app.process.startup import allow_many_connections, importing, use_one_heap
from app.settings import Settings
from app.worker.supervisor import Supervisor

# What a helper process loads ahead of its first call.
HELPER_MODULES = ["app.datasets.conversion", "pandas"]

logger = logging.getLogger("app.serve")


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests and jobs in hand."""
    use_one_heap()
    allow_many_connections()
    configure_logging(settings.log_level, BackgroundHandler())
    with (
        server.bind(settings) as listener,
        Supervisor(settings) as workers,
        Helpers(settings, HELPER_MODULES) as helpers,
    ):
        # Imported only now, so that the workers and the helper load while this process does.
        with importing():
            import ensembles
            from app.auth.admission import is_loopback
            from app.jobs.queue import set_up_queue
            from app.main import begin_stopping, create_app
            from app.storage import Storage
            from app.storage.migrating import migrate

        storage = Storage(settings)
        migrate(storage.database)
        set_up_queue(storage.database)
        api, app = create_app(storage, workers, helpers)
        if not api.state.keyring.required and not is_loopback(listener.getsockname()[0]):
            raise Invalid(
                f"Listening on {settings.host} needs an API key. "
                "Set TREESERVE_API_KEY, or make one with `treeserve keys create`."
            )
        workers.begin()
        if not ensembles.is_compiled():
            logger.info("compiling the engine, which happens once and takes about a minute")
        server.run(app, listener, settings, on_stop=lambda: begin_stopping(api))


if __name__ == "__main__":
    serve(Settings())
