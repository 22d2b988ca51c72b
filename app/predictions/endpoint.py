"""The predict call as a bare ASGI exchange, whatever its body."""

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope

from app.errors import Invalid
from app.http.budgeting import compute
from app.http.receiving import Upload, charset_of, receive_upload
from app.models.cache import ModelCache
from app.predictions.options import parse_query, with_form_fields
from app.predictions.replies import Reply, negotiate
from app.predictions.service import answer
from app.settings import Settings

# JSON this short is answered sooner than a thread could be woken for it. With very many classes even
# a short body can ask for a long reply.
INLINE_BYTES, INLINE_CLASSES = 4096, 100


async def respond(
    scope: Scope, receive: Receive, ref: str | None, models: ModelCache, settings: Settings
) -> Reply:
    """`ref` is the model that the path names, if it names one."""
    named, query = parse_query(scope["query_string"])
    if bool(ref) == bool(named):
        raise Invalid("Name the model once: /models/{ref}/predict, or /predict?model={ref}.", field="model")
    ref, headers = ref or named or "", scope["headers_by_name"]
    media_type = negotiate(headers.get(b"accept", b"").decode("latin-1"))
    loaded = models.get(ref) or await models.load(ref)

    content_type = headers.get(b"content-type", b"")
    if content_type.lower().startswith(b"multipart/"):
        upload = await receive_upload(Request(scope, receive), None)
        query = with_form_fields(query, upload.fields)
    else:
        body = await _read_body(receive)
        upload = Upload(body, charset_of(content_type))
        # A short file of another kind may be compressed, and so hold any number of rows.
        is_short = len(body) <= INLINE_BYTES and body.startswith(b"{")
        if is_short and loaded.model.target.n_classes <= INLINE_CLASSES:
            return answer(loaded, upload, query, media_type, settings)
    return await compute(answer, loaded, upload, query, media_type, settings)


async def _read_body(receive: Receive) -> bytes:
    chunks = []
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(chunks)
