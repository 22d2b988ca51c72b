"""Large values, stored in the database in chunks, with a disposable copy on each host's disk."""

import hashlib
import io
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import NotFound, ServiceError, Unavailable
from app.storage import sqlite
from app.storage.chunks import CHUNK_BYTES, Blob, Chunk
from app.storage.database import Base, Database, new_id, now
from app.storage.disk import Disk

# A file or blob this old that nothing refers to was left by a process that died.
ABANDONED_AFTER = timedelta(days=1)
SWEEP_SECONDS = 600
_DELETED = "The stored file has been deleted."


class DamagedBlob(ServiceError):
    pass


class Blobs:
    def __init__(self, database: Database, disk: Disk) -> None:
        self._database = database
        self._disk = disk
        self._deadline = math.inf

    @contextmanager
    def storing(self, source: Path | bytes) -> Iterator[Blob]:
        """Store a blob for the row that the block writes, and remove it if the block fails.

        A file, which must be a scratch file, is moved into the cache.
        """
        size = source.stat().st_size if isinstance(source, Path) else len(source)
        blob = Blob(id=new_id(), size=size, sha256="")
        try:
            with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
                self._write_chunks(blob, file)
            yield blob
        except BaseException:
            # The foreign key stops this if the block's commit landed after all; `sweep` is the backstop.
            with suppress(sa.exc.SQLAlchemyError):
                self.delete(blob.id)
            raise
        if isinstance(source, Path):
            self._disk.keep_copy(blob.id, source)

    def stop_storing_in(self, seconds: float) -> None:
        """For a process that is about to exit: a blob that is unfinished by then is removed and refused."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def describe(self, blob_id: str) -> Blob:
        with self._database.read() as session:
            blob = session.get(Blob, blob_id)
        if blob is None:
            raise NotFound(_DELETED)
        return blob

    def chunks(self, blob_id: str) -> Iterator[bytes]:
        """The blob's bytes, a chunk at a time. The last is held back unless the SHA-256 matches."""
        blob = self.describe(blob_id)
        digest = hashlib.sha256()
        for position in range(blob.n_chunks):
            with self._database.read() as session:
                data = session.scalar(sa.select(Chunk.data).filter_by(blob_id=blob_id, position=position))
            if data is None:
                raise NotFound(_DELETED)
            digest.update(data)
            if position == blob.n_chunks - 1 and digest.hexdigest() != blob.sha256:
                raise DamagedBlob("The stored file does not match its checksum. Restore it from a backup.")
            yield data

    def read(self, blob_id: str) -> bytes:
        return b"".join(self.chunks(blob_id))

    def open(self, blob_id: str) -> BinaryIO:
        """The blob as a local file: the cached copy if its checksum is right, or else a fresh one."""
        if copy := self._disk.open_copy(blob_id, self.describe(blob_id).sha256):
            return copy
        self._disk.drop_copy(blob_id)
        with self._disk.scratch() as folder:
            self.fetch(blob_id, folder / blob_id)
            file = (folder / blob_id).open("rb")
            self._disk.keep_copy(blob_id, folder / blob_id)
        return file

    def fetch(self, blob_id: str, destination: Path) -> None:
        """Copy the blob from the database to a scratch file."""
        self._disk.make_room(self.describe(blob_id).size)
        with destination.open("wb") as file:
            file.writelines(self.chunks(blob_id))

    @contextmanager
    def deleting(self) -> Iterator[tuple[Session, list[str]]]:
        """A write transaction that also deletes the blobs whose ids the block adds to the list.

        A row and its blob thus go together or not at all. It works on a full disk, and frees their space.
        """
        was_full = self._disk.release_if_full()
        if was_full and self._database.is_sqlite:
            sqlite.shrink(self._database.engine)  # its log may be what fills the disk
        blob_ids: list[str] = []
        try:
            with self._database.write() as session:
                yield session, blob_ids
                session.flush()
                for blob_id in blob_ids:
                    session.execute(sa.delete(Blob).filter_by(id=blob_id))
            for blob_id in blob_ids:
                self._disk.drop_copy(blob_id)
        finally:
            if blob_ids or was_full:
                self._give_space_back()

    def delete(self, blob_id: str) -> None:
        """Delete a blob that no row refers to."""
        with self.deleting() as (_, blob_ids):
            blob_ids.append(blob_id)

    def sweep(self) -> None:
        """Remove what dead processes left behind, and this host's copies of deleted blobs."""
        cutoff = now() - ABANDONED_AFTER
        self._disk.sweep(cutoff.timestamp())
        unused = [
            ~sa.exists().where(key.parent == Blob.id)
            for table in Base.metadata.tables.values()
            for key in table.foreign_keys
            if key.column is Blob.__table__.c.id and table is not Chunk.__table__
        ]
        cached = self._disk.copies()
        with self._database.read() as session:
            abandoned = session.scalars(sa.select(Blob.id).where(Blob.created_at < cutoff, *unused)).all()
            deleted = cached - set(session.scalars(sa.select(Blob.id)))
        for blob_id in deleted:
            self._disk.drop_copy(blob_id)
        for blob_id in abandoned:
            self.delete(blob_id)
        self._give_space_back()

    def _write_chunks(self, blob: Blob, file: BinaryIO) -> None:
        """A transaction a chunk, so that a large blob does not shut out SQLite's other writers."""
        digest = hashlib.sha256()
        for position in range(blob.n_chunks):
            data = file.read(CHUNK_BYTES)
            digest.update(data)
            if self._database.is_sqlite:
                # It is written to the log and then to the file. A log that cannot be emptied blocks deletes.
                self._disk.require_room(2 * len(data))
            with self._database.write() as session:
                if position == 0:
                    session.execute(sa.insert(Blob).values(id=blob.id, size=blob.size, sha256=""))
                session.execute(sa.insert(Chunk), {"blob_id": blob.id, "position": position, "data": data})
                if position == blob.n_chunks - 1:
                    blob.sha256 = digest.hexdigest()
                    session.execute(sa.update(Blob).filter_by(id=blob.id).values(sha256=blob.sha256))
            if time.monotonic() > self._deadline:
                raise Unavailable("The server is stopping, so nothing was stored. Send the file again.")

    def _give_space_back(self) -> None:
        """Postgres's autovacuum does this by itself."""
        if self._database.is_sqlite:
            sqlite.shrink(self._database.engine)
            with suppress(OSError):
                self._disk.hold_reserve()
