"""Taking a file from a request as it arrives: a raw body, or the part `file` of a form."""

import asyncio
import io
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from app.errors import Invalid
from app.reading.readers import Source

_BLOCK = 2**22
_MOST_FIELDS = 1000
_LONGEST_FIELD = 2**16


@dataclass
class Upload:
    source: Source = b""
    filename: str | None = None
    fields: list[tuple[str, str]] = field(default_factory=list)


async def receive_upload(request: Request, folder: Path | None) -> Upload:
    """The file goes to `folder`, so that it is never whole in memory; with no folder, it stays in memory."""
    upload = Upload()
    path = folder / "upload" if folder else None
    with path.open("wb") if path else io.BytesIO() as sink:
        media_type, parameters = parse_options_header(request.headers.get("content-type"))
        form = (
            _Form(parameters.get(b"boundary", b""), sink, upload)
            if media_type == b"multipart/form-data"
            else None
        )
        await _copy(request.stream(), form.write if form else sink.write)
        if form:
            form.finish()
        upload.source = sink.getvalue() if isinstance(sink, io.BytesIO) else Path(sink.name)
    return upload


async def _copy(stream: AsyncIterator[bytes], write: Callable[[bytes], int]) -> None:
    """A thread writes each block while the next one arrives."""

    def write_all(pieces: list[bytes]) -> None:
        for piece in pieces:
            write(piece)

    pieces, size = [], 0
    writing: asyncio.Future[None] | None = None
    try:
        async for piece in stream:
            pieces.append(piece)
            size += len(piece)
            if size >= _BLOCK:
                if writing:
                    await writing
                writing = asyncio.create_task(run_in_threadpool(write_all, pieces))
                pieces, size = [], 0
    finally:
        if writing:
            await writing
    write_all(pieces)


class _Form:
    """Starlette's form parser would spool the file to a second place first."""

    def __init__(self, boundary: bytes, sink: BinaryIO, upload: Upload) -> None:
        self._sink, self._upload = sink, upload
        self._header, self._value = bytearray(), bytearray()
        self._name = ""
        self._has_file = self._ended = False
        if not 0 < len(boundary) <= 200:
            raise Invalid("The form's Content-Type has no valid boundary.", field="file")
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_part_data": self._take,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def write(self, data: bytes) -> int:
        try:
            return self._parser.write(data)
        except FormParserError as error:
            raise Invalid(f"The multipart form is malformed: {error}.", field="file") from None

    def finish(self) -> None:
        if not self._ended:
            raise Invalid("The multipart form is cut short.", field="file")
        if not self._has_file:
            raise Invalid(
                "The form has no part named `file`. With curl, use -F file=@data.csv.", field="file"
            )

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            _, parameters = parse_options_header(bytes(self._value))
            self._name = parameters.get(b"name", b"").decode(errors="replace")
            if self._name == "file":
                if self._has_file:
                    raise Invalid("The form has more than one part named `file`.", field="file")
                self._has_file = True
                self._upload.filename = parameters.get(b"filename", b"").decode(errors="replace") or None
        self._header.clear()
        self._value.clear()

    def _take(self, data: bytes, start: int, end: int) -> None:
        if self._name == "file":
            self._sink.write(memoryview(data)[start:end])
        elif len(self._value) + end - start <= _LONGEST_FIELD:
            self._value.extend(data[start:end])
        else:
            raise Invalid(
                "A form field is over 64 KiB. The table goes in the part named `file`.", field="file"
            )

    def _end_part(self) -> None:
        if self._name != "file":
            self._upload.fields.append((self._name, self._value.decode(errors="replace")))
        if len(self._upload.fields) > _MOST_FIELDS:
            raise Invalid(f"The form has more than {_MOST_FIELDS} fields.", field="file")
        self._name = ""
        self._value.clear()

    def _end(self) -> None:
        self._ended = True
