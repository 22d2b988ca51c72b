"""The one layer that every request passes: access, size, request id, metrics, log and errors.

It is plain ASGI and asks nothing of the database, because a one-row prediction takes only microseconds.
"""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Callable
from itertools import count
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import TooLarge, Unavailable
from app.process.logs import request_id
from app.settings import MIB, Settings

UPLOAD_PATH = re.compile(r"/datasets|/models/[^/]+/versions")
ROWS_PATH = re.compile(r".*/(predict|explain|infer|invocations)")
MAX_OPTIONS_BYTES = 2 * MIB
CALLERS_REQUEST_ID = re.compile(rb"[\w.:-]{1,128}")
READING_METHODS = ("GET", "HEAD")

logger = logging.getLogger(__name__)


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        *,
        settings: Settings,
        admit: Callable[[Scope], None],
        observe: Callable[[str, str, int, float], None],
        render_error: Callable[[str, Exception], Response],
    ) -> None:
        """`admit` raises to refuse a request. `observe` takes its method, route, status and seconds."""
        self._app = app
        self._settings = settings
        self._smallest_limit = min(settings.max_upload_bytes, settings.max_request_bytes, MAX_OPTIONS_BYTES)
        self._admit = admit
        self._observe = observe
        self._render_error = render_error
        self._id_prefix = os.urandom(6).hex()
        self._ids = count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        headers = scope["headers_by_name"] = dict(scope["headers"])
        given_id = headers.get(b"x-request-id")
        if given_id and CALLERS_REQUEST_ID.fullmatch(given_id):
            identifier = given_id.decode()
        else:
            identifier = f"{self._id_prefix}-{next(self._ids)}"
        request_id.set(identifier)
        status = 0

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", identifier.encode())]
            return send(message)

        try:
            self._admit(scope)
            await self._app(scope, self._limit_body(scope, headers, receive), send_with_id)
        except ClientDisconnect:
            return
        except asyncio.CancelledError:  # the server is stopping, and the time to drain has run out
            if not status:
                stopping = Unavailable("The server is stopping. Send the request again.")
                await self._render_error(scope["path"], stopping)(scope, receive, send_with_id)
        except Exception as error:
            if status:
                # Part of the reply has gone, or FastAPI has sent its 500 and raised again.
                logger.error("request failed", exc_info=error)
            else:
                await self._render_error(scope["path"], error)(scope, receive, send_with_id)
        self._record(scope, status, perf_counter() - started)

    def _limit_body(self, scope: Scope, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        length = headers.get(b"content-length")
        is_chunked = b"transfer-encoding" in headers
        if not is_chunked and (length is None or int(length) <= self._smallest_limit):
            return receive
        if UPLOAD_PATH.fullmatch(scope["path"]):
            limit, source = self._settings.max_upload_bytes, "TREESERVE_MAX_UPLOAD_BYTES"
        elif ROWS_PATH.fullmatch(scope["path"]):
            limit, source = self._settings.max_request_bytes, "TREESERVE_MAX_REQUEST_BYTES"
        else:
            limit, source = MAX_OPTIONS_BYTES, "this route takes options, not data"
        too_large = TooLarge(f"The body is over the limit of {limit:,} bytes ({source}).")
        if length is not None and int(length) > limit:
            raise too_large
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        return receive_within_limit

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        fast_route = scope.get("fast_route")
        route = fast_route or getattr(scope.get("route"), "path", "other")
        self._observe(scope["method"], route, status, seconds)
        is_routine = status < 400 and (fast_route or scope["method"] in READING_METHODS)
        level = logging.DEBUG if is_routine else logging.INFO
        if logger.isEnabledFor(level):
            # The route's template, not the URL: a path or query can hold a column's name or value.
            fields = {
                "method": scope["method"],
                "route": route,
                "status": status,
                "ms": round(seconds * 1e3, 2),
            }
            logger.log(level, "request", extra={"fields": fields})
