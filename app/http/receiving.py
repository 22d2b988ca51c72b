"""Taking a file from a request as it arrives: a raw body, or the part `file` of a form."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from python_multipart import FormParser
from python_multipart.exceptions import FileError, FormParserError
from python_multipart.multipart import Field, File, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from app.errors import Invalid
from app.process.budget import need

_START_BYTES = 1024
_MOST_FIELDS = 1000
# A part with no file name is held in memory, even if it is the table.
_LONGEST_TEXT_PART = 2**28
_LONGEST_FIELD = 2**16
_CURL = "With curl, use -F file=@data.csv."


# It is given a file's first bytes, and raises to refuse the file before the rest has been taken.
CheckStart = Callable[[bytes], None]


@dataclass
class Upload:
    """`charset` is the one that the file's Content-Type names."""

    content: bytes | Path
    charset: str | None = None
    filename: str | None = None
    fields: list[tuple[str, str]] = field(default_factory=list)


async def receive_upload(
    request: Request, folder: Path | None, check_start: CheckStart | None = None
) -> Upload:
    """The file goes to `folder`, so that it is never whole in memory; with no folder, it stays in memory."""
    content_type = request.headers.get("content-type")
    media_type, parameters = parse_options_header(content_type)
    if media_type.lower() == b"multipart/form-data":
        return await _receive_form(request, parameters.get(b"boundary", b""), folder, check_start)
    if folder is None:
        return Upload(await request.body(), charset_of(content_type))
    return Upload(await receive_file(request, folder, check_start), charset_of(content_type))


async def receive_file(request: Request, folder: Path, check_start: CheckStart | None) -> Path:
    """The raw body, as a file in `folder`."""
    with (folder / "upload").open("wb") as file:

        def write(piece: bytes) -> None:
            file.write(piece)
            file.flush()

        await _copy_to_disk(request, write, folder, check_start)
    return folder / "upload"


@lru_cache(maxsize=64)
def charset_of(content_type: str | bytes | None) -> str | None:
    return parse_options_header(content_type)[1].get(b"charset", b"").decode("latin-1") or None


async def _receive_form(
    request: Request, boundary: bytes, folder: Path | None, check_start: CheckStart | None
) -> Upload:
    """Starlette's own form parser spools files to the system's temporary folder, which may be memory."""
    if not 0 < len(boundary) <= 200:
        raise Invalid("The form's Content-Type has no valid boundary.", field="file")
    fields: list[tuple[str, str]] = []
    uploads: list[Upload] = []
    is_whole = False

    def on_field(part: Field) -> None:
        if part.field_name == b"file":  # A table that was sent as text, with no file name.
            uploads.append(Upload(_kept(part.value or b"", folder), charset_of(part.content_type)))
        else:
            fields.append(_option(part.field_name, part.value or b""))

    def on_file(part: File) -> None:
        with part.file_object as file:
            file.seek(0)
            if part.field_name != b"file":
                fields.append(_option(part.field_name, file.read(_LONGEST_FIELD + 1)))
                return
            name = part.actual_file_name
            content = Path(os.fsdecode(name)) if name else _kept(file.read(), folder)
        uploads.append(Upload(content, charset_of(part.content_type), _text(part.file_name) or None))

    def on_end() -> None:
        nonlocal is_whole
        is_whole = True

    def write(data: bytes) -> None:
        parser.write(data)
        if len(uploads) > 1:
            raise Invalid("The form has more than one part named `file`.", field="file")
        if len(fields) > _MOST_FIELDS:
            raise Invalid(f"The form has more than {_MOST_FIELDS} fields.", field="file")

    config = {
        "UPLOAD_DIR": folder and str(folder),
        "UPLOAD_DELETE_TMP": False,
        "MAX_MEMORY_FILE_SIZE": _LONGEST_FIELD if folder else math.inf,
        "MAX_FIELD_SIZE": _LONGEST_TEXT_PART,
    }
    parser = FormParser("multipart/form-data", on_field, on_file, on_end, boundary, config=config)
    try:
        if folder:
            await _copy_to_disk(request, write, folder, check_start)
        else:
            async for piece in request.stream():
                write(piece)
    except FileError:
        raise  # The disk's fault, not the form's.
    except FormParserError as error:
        raise Invalid(f"The multipart form is malformed: {error}.", field="file") from None
    if not is_whole:
        raise Invalid("The multipart form is cut short.", field="file")
    if not uploads:
        raise Invalid(f"The form has no part named `file`. {_CURL}", field="file")
    uploads[0].fields = fields
    return uploads[0]


def _kept(content: bytes, folder: Path | None) -> bytes | Path:
    if folder is None:
        return content
    (folder / "upload").write_bytes(content)
    return folder / "upload"


def _option(name: bytes | None, value: bytes) -> tuple[str, str]:
    if len(value) > _LONGEST_FIELD:
        raise Invalid(
            f"A form field is over 64 KiB. The table goes in the part `file`. {_CURL}", field="file"
        )
    return _text(name), _text(value)


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


async def _copy_to_disk(
    request: Request, write: Callable[[bytes], object], folder: Path, check_start: CheckStart | None
) -> None:
    """Give the body to `write`, which puts the file in `folder`. What it keeps in memory is counted."""
    request.scope["body_goes_to_disk"] = True
    n_received = n_on_disk = 0

    def take(piece: bytes) -> None:
        nonlocal n_received, n_on_disk
        write(piece)
        n_received += len(piece)
        for path in folder.iterdir():
            n_before, n_on_disk = n_on_disk, path.stat().st_size
            if check_start and n_before < _START_BYTES <= n_on_disk:
                with path.open("rb") as file:
                    check_start(file.read(_START_BYTES))
        need("body", 2 * (n_received - n_on_disk))

    async for piece in request.stream():
        await run_in_threadpool(take, piece)
