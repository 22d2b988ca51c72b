"""A stored blob as an HTTP reply."""

from typing import Any

from fastapi.responses import StreamingResponse

from app.storage import Storage

OCTET_STREAM = "application/octet-stream"
BINARY: dict[int | str, dict[str, Any]] = {200: {"content": {OCTET_STREAM: {}}}}


def download(
    storage: Storage, blob_id: str, filename: str, media_type: str = OCTET_STREAM
) -> StreamingResponse:
    # With a stated length, a client can tell a download that broke off from a whole one.
    headers = {
        "Content-Length": str(storage.blobs.describe(blob_id).size),
        "Content-Disposition": f'attachment; filename="{filename}"',
    }
    return StreamingResponse(storage.blobs.chunks(blob_id), headers=headers, media_type=media_type)
