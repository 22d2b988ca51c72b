import json
import logging
import os

import pytest

from app.process.logs import MOST_WAITING_LINES, BackgroundHandler, JsonFormatter
from tests.servers import Server, wait_until


def test_lines_wait_while_nobody_reads_and_those_past_the_limit_are_dropped():
    reading, writing = os.pipe()
    handler = BackgroundHandler(writing)
    handler.setFormatter(JsonFormatter())
    for number in range(2 * MOST_WAITING_LINES):
        handler.handle(logging.makeLogRecord({"msg": str(number)}))
    with os.fdopen(reading) as pipe:
        messages = [json.loads(pipe.readline())["message"] for _ in range(MOST_WAITING_LINES)]
        handler.handle(logging.makeLogRecord({"msg": "last"}))
        while messages[-1] != "last":
            messages.append(json.loads(pipe.readline())["message"])
    handler.flush()
    os.close(writing)
    assert messages[:MOST_WAITING_LINES] == list(map(str, range(MOST_WAITING_LINES)))
    assert len(messages) < 2 * MOST_WAITING_LINES


@pytest.mark.long
def test_a_server_whose_log_is_not_read_goes_on_serving_and_can_stop(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    server = Server(tmp_path, workers=0, prefix=["sh", "-c", f'exec "$@" 2>"{pipe}"', "sh"]).launch()
    try:
        with pipe.open() as log, server.client() as client:
            wait_until(lambda: '"message":"ready"' in log.readline(), pause=0)
            for _ in range(1000):  # each is logged, and a pipe holds about 300 such lines
                assert client.get("/absent", timeout=10).status_code == 404
            assert server.stop() == 0
    finally:
        server.kill()
