"""One client's connection. It extends Uvicorn's protocol class, which is why Uvicorn's version is capped."""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Connection(HttpToolsProtocol):
    """Ignores an offer to switch protocols, as RFC 9110 (7.8) allows.

    Java's default client and `curl --http2` send `Upgrade: h2c` with an ordinary request. The parser takes
    whatever follows such a head for the new protocol, so Uvicorn would drop the request's body. Here the head
    is parsed again without the offer. Uvicorn's other parser, h11, needs no such help, but is much slower.
    """

    def data_received(self, data: bytes) -> None:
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

    def _should_upgrade(self) -> bool:
        """Uvicorn asks this of a head with an offer. The answer keeps it from starting on that request."""
        return True

    def _head_without_upgrade(self) -> bytes:
        method, version = self.scope["method"].encode(), self.scope["http_version"].encode()
        headers = [b"%s: %s\r\n" % (name, value) for name, value in self.headers if name != b"upgrade"]
        return b"".join([b"%s %s HTTP/%s\r\n" % (method, self.url, version), *headers, b"\r\n"])
