"""The process in which jobs run. It stays warm between them; a crash or a kill here costs one job one try."""

from queue import Empty, SimpleQueue
from typing import Any

from app.process.logs import configure_logging
from app.process.startup import importing, yield_to_parent
from app.settings import Settings
from app.worker.process import Parent

# How long a job's data stays in memory, in case another of its tasks comes.
IDLE_SECONDS = 10


def main() -> None:
    settings = Settings()
    yield_to_parent(settings.job_niceness)
    configure_logging(settings.log_level)
    requests: SimpleQueue[dict[str, Any]] = SimpleQueue()
    parent = Parent(on_message=requests.put)
    with importing():
        from app.storage import Storage
        from app.worker.execution import Executor

    executor = Executor(Storage(settings))
    parent.send("warm")
    while True:
        try:
            request = requests.get(timeout=IDLE_SECONDS)
        except Empty:
            executor.forget()
        else:
            parent.send(executor.execute(request["job_id"], request["task"]))


if __name__ == "__main__":
    main()
