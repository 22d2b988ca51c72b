"""A file's content, held in memory or on disk."""

import mmap
from pathlib import Path

import pyarrow as pa

Content = bytes | Path


def open_content(content: Content) -> pa.NativeFile:
    return pa.OSFile(str(content)) if isinstance(content, Path) else pa.BufferReader(content)


def read_all(content: Content) -> bytes:
    return content.read_bytes() if isinstance(content, Path) else content


def view(content: Content) -> bytes | mmap.mmap:
    """The content with no copy made."""
    if isinstance(content, bytes) or not content.stat().st_size:
        return read_all(content)
    with content.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def first_bytes(content: Content, count: int) -> bytes:
    if isinstance(content, bytes):
        return content[:count]
    with content.open("rb") as file:
        return file.read(count)
