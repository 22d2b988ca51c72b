"""A process of ours that talks to its parent in lines of JSON, and dies with it."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from app.settings import Settings


class Subprocess:
    """The parent's end. `messages` ends with None when the process does."""

    def __init__(self, module: str, settings: Settings) -> None:
        self.process = subprocess.Popen(
            # -P keeps a folder named `app` in the working directory from hiding this package.
            [sys.executable, "-P", "-m", module],
            env=os.environ | settings.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.messages: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: object) -> None:
        assert self.process.stdin is not None
        with suppress(OSError, ValueError):  # its death arrives through `messages`
            self.process.stdin.write(json.dumps(message).encode() + b"\n")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _listen(self) -> None:
        assert self.process.stdout is not None
        with self.process:
            for line in self.process.stdout:
                self.messages.put(json.loads(line))
        self.messages.put(None)


class Parent:
    """The child's end. The pipe closes however the parent dies, and this process then exits."""

    def __init__(self, on_message: Callable[[Any], None]) -> None:
        self._replies = os.dup(1)
        os.dup2(2, 1)  # a library that prints must not write into the conversation
        threading.Thread(target=self._listen, args=[on_message], daemon=True).start()

    def send(self, message: object) -> None:
        os.write(self._replies, json.dumps(message).encode() + b"\n")

    @staticmethod
    def _listen(on_message: Callable[[Any], None]) -> None:
        # Not sys.stdin, whose lock a blocked thread would hold while the interpreter shuts down.
        with open(0, "rb", buffering=0, closefd=False) as requests:
            for line in requests:
                on_message(json.loads(line))
        os._exit(1)
