"""A worker: it takes one job or task at a time from the queue, and runs it in its child process."""

import os
import signal
import threading

from app.process.logs import configure_logging
from app.process.startup import importing
from app.settings import Settings
from app.worker.process import Parent, Subprocess


def work(settings: Settings, *, supervised: bool = False) -> None:
    """Work until SIGTERM or SIGINT, then finish the job in hand or hand it back."""
    configure_logging(settings.log_level)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until it has taken work, there is nothing to finish
    stop = threading.Event()
    child = Subprocess("app.worker.child", settings)
    # Imported only now, so that the child loads while this process does.
    with importing():
        from app.jobs.queue import set_up_queue
        from app.storage import Storage
        from app.storage.migrating import migrate
        from app.worker.runner import Runner
        from app.worker.workflow import running, wake

    woken = threading.Event()

    def on_message(_: object) -> None:
        woken.set()
        wake()

    tell = Parent(on_message).send if supervised else lambda message: None
    if supervised:
        woken.wait()  # for the server to migrate the database, so that only the server reports a refusal
    storage = Storage(settings)
    if not supervised:
        migrate(storage.database)
        set_up_queue(storage.database)
    runner = Runner(storage, child)
    runner.wait_until_warm()
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: stop.set())
    with running(storage, runner, on_run=lambda job_id: tell({"ran": job_id})):
        tell("warm")
        stop.wait()
    os._exit(0)  # Python would wait for the thread of a job that has been handed back


if __name__ == "__main__":
    work(Settings(), supervised=True)
