"""One client's connection. It extends Uvicorn's protocol class, which is why Uvicorn's version is capped."""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

CHECKS_FOR_SILENCE = 10


class Connection(HttpToolsProtocol):
    """Drops a silent client, and ignores an offer to switch protocols, as RFC 9110 (7.8) allows.

    Java's default client and `curl --http2` send `Upgrade: h2c` with an ordinary request. The parser takes
    whatever follows such a head for the new protocol, so Uvicorn would drop the request's body. Here the head
    is parsed again without the offer. Uvicorn's other parser, h11, needs no such help, but with it a
    one-row prediction takes 75% longer.
    """

    def __init__(self, *, patience: float, **arguments: Any) -> None:
        """`patience` is the seconds for which a client may leave its request unsent or its reply untaken."""
        super().__init__(**arguments)
        self._check_seconds = patience / CHECKS_FOR_SILENCE
        self._n_silent_checks = self._n_unsent = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._next_check = self.loop.call_later(self._check_seconds, self._check_for_silence)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def resume_writing(self) -> None:
        self._n_silent_checks = 0
        super().resume_writing()

    def data_received(self, data: bytes) -> None:
        self._n_silent_checks = 0
        self._unset_keepalive_if_required()
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserError:
                return self.send_400_response("The request is not valid HTTP.")
            except httptools.HttpParserUpgrade as offer:
                if self.scope["method"] == "CONNECT":
                    return self.send_400_response("This server is not a proxy.")
                (end_of_head,) = offer.args
                data = self._head_without_upgrade() + data[end_of_head:]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as Uvicorn does

    def _check_for_silence(self) -> None:
        n_unsent_before, self._n_unsent = self._n_unsent, self.transport.get_write_buffer_size()
        is_silent = self._n_unsent == n_unsent_before if self._n_unsent else self._expects_data()
        self._n_silent_checks = self._n_silent_checks + 1 if is_silent else 0
        if self._n_silent_checks > CHECKS_FOR_SILENCE:
            self.transport.abort()
        else:
            self._next_check = self.loop.call_later(self._check_seconds, self._check_for_silence)

    def _expects_data(self) -> bool:
        """Whether it is the client's turn: to send a head, or more of a body that the server has room for."""
        request = self.cycle
        if request is None or request.response_complete:
            return self.timeout_keep_alive_task is None  # between requests, Uvicorn's own timer runs
        return request.more_body and not (self.flow.read_paused or request.waiting_for_100_continue)

    def _should_upgrade(self) -> bool:
        """Uvicorn asks this of a head with an offer. The answer keeps it from starting on that request."""
        return True

    def _head_without_upgrade(self) -> bytes:
        method, version = self.scope["method"].encode(), self.scope["http_version"].encode()
        headers = [b"%s: %s\r\n" % (name, value) for name, value in self.headers if name != b"upgrade"]
        return b"".join([b"%s %s HTTP/%s\r\n" % (method, self.url, version), *headers, b"\r\n"])
