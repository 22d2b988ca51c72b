"""Serving behind a reverse proxy, which may add TLS and put the service under a path prefix.

The gate and the routes see paths without the prefix. It is taken off on the way in, and added on the way out.
"""

from collections.abc import Collection
from urllib.parse import urlsplit, urlunsplit

from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def strip_prefix(app: ASGIApp, prefix: str, route_paths: Collection[str]) -> ASGIApp:
    """Some proxies take the prefix off a request's path and some pass it on. This accepts both.

    A prefix that begins as a route does, such as `/models`, cannot be told from that route. It is left
    for the proxy to take off.
    """
    if not prefix or prefix.split("/")[1] in {path.split("/")[1] for path in route_paths}:
        return app

    async def without_prefix(scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if path == prefix:  # The console's addresses are relative, so its own must end in a slash.
            return await RedirectResponse(f"{prefix}/")(scope, receive, send)
        if path.startswith(f"{prefix}/"):
            scope["path"] = path.removeprefix(prefix)
            scope["raw_path"] = scope["raw_path"].removeprefix(prefix.encode())
        return await app(scope, receive, send)

    return without_prefix


def add_prefix(app: ASGIApp, prefix: str) -> ASGIApp:
    """Put the prefix on the addresses that replies hold.

    A `Location` is also cut down to its path and query. The client then keeps the scheme and host that it
    used, which only the proxy knows.
    """

    async def with_prefix(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_public_location(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if location := headers.get("location"):
                    address = urlsplit(location)
                    headers["location"] = urlunsplit(("", "", prefix + address.path, address.query, ""))
            await send(message)

        await app(scope, receive, send_public_location)

    return with_prefix
