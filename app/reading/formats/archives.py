"""Files packed with gzip, and zip archives of one table."""

import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from app.reading.formats.content import Content, first_bytes, open_content
from app.reading.limits import Limits
from ensembles.errors import InputError
from ensembles.schema import listing

ZIP_START = b"PK\x03\x04"
# zipfile raises RuntimeError for a password and for a method that it lacks.
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeError)
XLS_START = b"\xd0\xcf\x11\xe0"
_GZIP_START = b"\x1f\x8b"
_BLOCK = 2**22
_NOTES = ("readme", "licence", "license")


def unpack(content: Content, limits: Limits) -> Content:
    """The file that `content` packs, or else `content` itself. A file on disk is unpacked beside itself."""
    start = first_bytes(content, 4)
    if not start.startswith((_GZIP_START, ZIP_START)):
        return content
    try:
        with open_content(content) as file:
            if start.startswith(_GZIP_START):
                with gzip.open(file) as stream:
                    return _copy(stream, content, limits)
            with zipfile.ZipFile(file) as archive:
                if _is_workbook(archive):
                    return content
                with archive.open(_only_table(archive)) as member:
                    return _copy(member, content, limits)
    except (gzip.BadGzipFile, *ZIP_DAMAGE) as error:
        raise InputError(f"The packed file is damaged or cut short: {error}.", field="file") from None


def is_container(content: Content) -> bool:
    """Whether it holds other files: a packed file, or a workbook of either kind."""
    return first_bytes(content, 4).startswith((_GZIP_START, ZIP_START, XLS_START))


def _copy(stream: IO[bytes] | gzip.GzipFile, packed: Content, limits: Limits) -> Content:
    path = packed.with_suffix(".unpacked") if isinstance(packed, Path) else None
    with path.open("wb") if path else io.BytesIO() as sink:
        while block := stream.read(_BLOCK):
            limits.check_bytes(sink.tell() + len(block))
            sink.write(block)
        return sink.getvalue() if isinstance(sink, io.BytesIO) else Path(sink.name)


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return any(name.lower().startswith("xl/workbook.") for name in archive.namelist())


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Folders, notes and the hidden files that macOS adds do not count."""
    if {"mimetype", "content.xml"} <= set(archive.namelist()):
        raise InputError("The file is an OpenDocument file. Save it as .xlsx or CSV.", field="file")
    files = [
        member
        for member in archive.infolist()
        if not (member.is_dir() or PurePosixPath(member.filename).name.lower().startswith((".", *_NOTES)))
    ]
    if len(files) != 1:
        names = listing([member.filename for member in files]) or "no table"
        raise InputError(f"The zip archive holds {names}. Send one table by itself.", field="file")
    return files[0]
