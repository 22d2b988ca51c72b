"""A blob's rows in the database, and a file that writes them."""

import hashlib
import io
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from typing import TYPE_CHECKING, BinaryIO

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.settings import MIB
from app.storage.database import Base, Database, new_id, now

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

CHUNK_BYTES = 4 * MIB
_MOST_WAITING = 4


class Blob(Base):
    __tablename__ = "blobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int] = mapped_column(sa.BigInteger)
    sha256: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def n_chunks(self) -> int:
        return max(1, -(-self.size // CHUNK_BYTES))


class Chunk(Base):
    __tablename__ = "blob_chunks"

    blob_id: Mapped[str] = mapped_column(sa.ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class ChunkWriter(io.RawIOBase):
    """A thread stores each chunk while the next is written. `copy` is given the same bytes."""

    def __init__(self, database: Database, copy: BinaryIO | None = None) -> None:
        self.blob_id = new_id()
        self.has_stored = False
        self._database, self._copy = database, copy
        self._digest = hashlib.sha256()
        self._data = bytearray()
        self._position = 0
        self._storer = ThreadPoolExecutor(1)
        self._waiting: deque[Future[None]] = deque()

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        while len(rest) > (room := CHUNK_BYTES - len(self._data)):
            self._data += rest[:room]
            rest = rest[room:]
            self._waiting.append(self._storer.submit(self._store, self._position, self._data))
            self._digest_and_copy()
            self._position, self._data = self._position + 1, bytearray()
            self._wait(_MOST_WAITING)
        self._data += rest
        return size

    def finish(self) -> Blob:
        """Store the last chunk, with the blob's size and checksum."""
        self._digest_and_copy()
        size, sha256 = self._position * CHUNK_BYTES + len(self._data), self._digest.hexdigest()
        self._wait(0)
        self._store(self._position, self._data, size, sha256)
        return Blob(id=self.blob_id, size=size, sha256=sha256)

    def close(self) -> None:
        self._storer.shutdown(cancel_futures=True)
        super().close()

    def _digest_and_copy(self) -> None:
        self._digest.update(self._data)
        if self._copy:
            self._copy.write(self._data)

    def _wait(self, n_left: int) -> None:
        while len(self._waiting) > n_left:
            self._waiting.popleft().result()

    def _store(self, position: int, data: bytearray, size: int = 0, sha256: str = "") -> None:
        """A transaction a chunk, so that a large blob does not shut out SQLite's other writers."""
        self.has_stored = True
        with self._database.write() as session:
            if sha256 or not position:
                session.merge(Blob(id=self.blob_id, size=size, sha256=sha256))
                session.flush()
            session.execute(sa.insert(Chunk), {"blob_id": self.blob_id, "position": position, "data": data})
