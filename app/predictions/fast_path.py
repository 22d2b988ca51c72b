"""Predict calls, answered ahead of FastAPI, whose routing alone costs more than predicting a row."""

import re

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import Invalid
from app.models.cache import ModelCache
from app.predictions.options import parse_query
from app.predictions.replies import negotiate
from app.predictions.service import answer
from app.settings import Settings

# JSON this short is answered sooner than a thread could be woken for it.
INLINE_BYTES = 4096
_PATH = re.compile("(?:/models/([^/]+))?/predict")


class PredictFastPath:
    def __init__(self, api: ASGIApp, models: ModelCache, settings: Settings) -> None:
        self._api = api
        self._models = models
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = scope.get("method") == "POST" and _PATH.fullmatch(scope["path"])
        if not match:
            return await self._api(scope, receive, send)
        request_headers = scope["headers_by_name"]
        if request_headers.get(b"content-type", b"").startswith(b"multipart/"):
            return await self._api(scope, receive, send)

        scope["fast_route"] = "/models/{ref}/predict" if match[1] else "/predict"
        named, query = parse_query(scope["query_string"])
        if bool(match[1]) == bool(named):
            raise Invalid(
                "Name the model once: /models/{ref}/predict, or /predict?model={ref}.", field="model"
            )
        ref = match[1] or named or ""
        media_type = negotiate(request_headers.get(b"accept", b"").decode("latin-1"))
        loaded = self._models.get(ref) or await self._models.load(ref)
        body = await _read_body(receive)

        call = (loaded, body, query, media_type, self._settings)
        # A short file of another kind may be compressed, and so hold any number of rows.
        if len(body) <= INLINE_BYTES and body.startswith(b"{"):
            content, headers = answer(*call)
        else:
            content, headers = await run_in_threadpool(answer, *call)
        headers.append((b"content-length", b"%d" % len(content)))
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": content})


async def _read_body(receive: Receive) -> bytes:
    chunks = []
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(chunks)
