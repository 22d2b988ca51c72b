"""Logs as one JSON object a line, on standard error."""

import logging
import os
import queue
import threading
import time
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

MOST_WAITING_LINES = 10_000
_FLUSH_SECONDS = 2
_STANDARD_ERROR = 2

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonFormatter(logging.Formatter):
    """Pass more fields as `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if current := request_id.get():
            entry["request_id"] = current
        if record.exc_info and (error := record.exc_info[1]):
            # Where it happened, but not the exception's message, which may quote a row.
            entry["exception"] = type(error).__qualname__
            entry["traceback"] = [
                f"{frame.filename}:{frame.lineno} {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
        return orjson.dumps(entry).decode()


class BackgroundHandler(logging.Handler):
    """Writes from a thread of its own, because a write to a pipe waits for as long as nobody reads it."""

    def __init__(self, descriptor: int = _STANDARD_ERROR) -> None:
        super().__init__()
        self._lines: queue.Queue[str] = queue.Queue(MOST_WAITING_LINES)
        threading.Thread(target=self._keep_writing, args=[descriptor], daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._lines.put_nowait(self.format(record))
        except queue.Full:
            pass  # the line is dropped
        except Exception:
            self.handleError(record)

    def flush(self) -> None:
        """Give the waiting lines a moment to be written. `logging` calls this as the process exits."""
        deadline = time.monotonic() + _FLUSH_SECONDS
        while self._lines.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.005)

    def _keep_writing(self, descriptor: int) -> None:
        # It avoids `sys.stderr`, whose lock a waiting write would still hold when Python exits.
        while True:
            unwritten = f"{self._lines.get()}\n".encode()
            with suppress(OSError):
                while unwritten:
                    unwritten = unwritten[os.write(descriptor, unwritten) :]
            self._lines.task_done()


def configure_logging(level: str, handler: logging.Handler | None = None) -> None:
    handler = handler or logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries stay at warnings: their debug output holds queries and request bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("app").setLevel(level.upper())
    logging.getLogger("dbos").handlers = [handler]  # or DBOS adds its own, in another format
    logging.getLogger("dbos").propagate = False
    logging.captureWarnings(True)
