"""A file's content, held in memory or on disk, and its text."""

import gzip
import io
import mmap
import zlib
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from app.reading.readers.limits import Limits
from ensembles.errors import InputError

Source = bytes | Path


def open_source(source: Source) -> pa.NativeFile:
    return pa.OSFile(str(source)) if isinstance(source, Path) else pa.BufferReader(source)


def content(source: Source) -> bytes:
    return source.read_bytes() if isinstance(source, Path) else source


def view(source: Source) -> bytes | mmap.mmap:
    """The content with no copy made."""
    if isinstance(source, bytes) or not source.stat().st_size:
        return content(source)
    with source.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def first_bytes(source: Source, count: int) -> bytes:
    with open_source(source) as file:
        return bytes(file.read(count))


def gunzip(source: Source, limits: Limits) -> bytes:
    unpacked = io.BytesIO()
    try:
        with open_source(source) as file, gzip.open(file) as stream:
            while block := stream.read(2**22):
                limits.check_bytes(unpacked.tell() + len(block))
                unpacked.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged or cut short: {error}.", field="file") from None
    return unpacked.getvalue()


def as_utf8(source: Source, encoding: str | None) -> tuple[Source, str]:
    """The same text in UTF-8, which may be the source itself, and the encoding that it was in."""
    if encoding is None:
        matches = charset_normalizer.from_bytes(content(source), cp_isolation=["utf_8", "utf_16", "cp1252"])
        if not matches:
            raise InputError(
                "The file is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet, Arrow or Excel. "
                "If it is text, name its encoding with the `encoding` option.",
                field="encoding",
            )
        # Its ranking can put Windows-1252 first for one rare sign, but bytes are not valid UTF-8 by chance.
        if any("utf_8" in match.could_be_from_charset for match in matches):
            return source, "utf_8"
        encoding = matches[0].encoding
        del matches  # They hold the whole file.
    try:
        return content(source).decode(encoding).encode(), encoding
    except UnicodeError as error:
        raise InputError(
            f"The file is not in {encoding} ({error}). Name its encoding with the `encoding` option.",
            field="encoding",
        ) from None
