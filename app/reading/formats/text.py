"""Bytes to text."""

import codecs
from typing import NamedTuple

import chardet

from app.reading.formats.content import Content, read_all
from ensembles.errors import InputError
from ensembles.schema import listing

# With more candidates, chardet takes some Windows-1252 files for Big5.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
_AS_UTF8 = {"ascii", "utf-8", "utf-8-sig"}


class Text(NamedTuple):
    """`utf8` has U+FFFD in place of any bytes that `encoding` has no character for."""

    utf8: Content
    encoding: str
    undecodable_lines: list[int]


def decode_text(content: Content, encoding: str | None) -> Text:
    data = read_all(content)
    if encoding is not None:
        return _decoded(data, encoding)
    encoding = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is not None:
        return Text(content, "utf-8", []) if encoding.lower() in _AS_UTF8 else _decoded(data, encoding)
    # To chardet, control characters make a file binary. Some exports pad or separate their cells with them.
    text = _decoded(data, "utf-8")
    if text.undecodable_lines:
        raise InputError(
            "The file is neither text nor a table in a format that can be read. If it is text, name its "
            "encoding with the `encoding` option.",
            field="encoding",
        )
    return text


def _decoded(data: bytes, encoding: str) -> Text:
    encoding = codecs.lookup(encoding).name
    try:
        return Text(data.decode(encoding).encode(), encoding, [])
    except UnicodeError:
        return _with_replacements(data, encoding)


def _with_replacements(data: bytes, encoding: str) -> Text:
    try:
        utf8 = data.decode(encoding, "replace").encode()
    except UnicodeError as error:
        raise InputError(f"The file is not in {encoding}: {error}.", field="encoding") from None
    replacement = "\ufffd".encode()
    lines = [number for number, line in enumerate(utf8.splitlines(), 1) if replacement in line]
    return Text(utf8, encoding, lines)


def undecodable_error(lines: list[int], encoding: str | None, can_skip: bool) -> InputError:
    others = f" So do lines {listing(lines[1:])}." if lines[1:] else ""
    skipping = ", or pass skip_malformed=true to leave such lines out" if can_skip else ""
    return InputError(
        f"Line {lines[0]} has bytes that are not in {encoding}.{others} If the file has another encoding, "
        f"name it with the `encoding` option. Otherwise correct the file{skipping}.",
        field="encoding",
    )
