"""Large values, stored in the database in chunks, with a disposable copy on each host's disk."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO, TypeVar

import sqlalchemy as sa

from app.errors import NotFound, ServiceError
from app.settings import Settings
from app.storage.chunks import Blob, Chunk, ChunkWriter
from app.storage.database import Base, Database, now

Result = TypeVar("Result")

# A file or blob this old that nothing refers to was left by a process that died.
ABANDONED_AFTER = timedelta(days=1)
# A cached file this fresh may be about to be opened by whoever asked for its path.
IN_USE_SECONDS = 60
SWEEP_SECONDS = 600
_DELETED = "The stored file has been deleted."


class Blobs:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._budget = settings.disk_cache_bytes
        self._added_since_trim = 0
        # Whatever lies in these may be swept away, so they must not be folders that the user already has.
        self._cache = settings.data_dir.resolve() / "treeserve-cache"
        self._scratch = settings.data_dir.resolve() / "treeserve-scratch"
        for folder in (self._cache, self._scratch):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the cache's file system."""
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    @contextmanager
    def storing(self, source: Path | bytes) -> Iterator[Blob]:
        """Store a blob for the row that the block writes, and remove it if the block fails.

        A file, which must come from `scratch`, is moved into the cache.
        """
        with self._writing() as writer:
            if isinstance(source, Path):
                with source.open("rb") as file:
                    shutil.copyfileobj(file, writer)
                blob = writer.finish()
                self._add_to_cache(source, blob.id)
            else:
                writer.write(source)
                blob = writer.finish()
            yield blob

    @contextmanager
    def storing_output(self, write: Callable[[ChunkWriter], Result]) -> Iterator[tuple[Blob, Result]]:
        """Like `storing`, for a file that is stored while `write` is still making it."""
        with self.scratch() as folder, (folder / "copy").open("wb") as copy, self._writing(copy) as writer:
            result = write(writer)
            blob = writer.finish()
            copy.close()
            self._add_to_cache(folder / "copy", blob.id)
            yield blob, result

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

    def path(self, blob_id: str) -> Path:
        """A local copy of the blob, to be opened at once: the cache may drop it later."""
        path = self._cache / blob_id
        try:
            os.utime(path)
        except FileNotFoundError:
            with self.scratch() as folder:
                with (folder / blob_id).open("wb") as file:
                    file.writelines(self.chunks(blob_id))
                self._add_to_cache(folder / blob_id, blob_id)
        return path

    def delete(self, blob_id: str) -> None:
        with self._database.write() as session:
            session.execute(sa.delete(Blob).filter_by(id=blob_id))
        (self._cache / blob_id).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove what dead processes left behind, and this host's copies of deleted blobs."""
        cutoff = now() - ABANDONED_AFTER
        unused = [
            ~sa.exists().where(key.parent == Blob.id)
            for table in Base.metadata.tables.values()
            for key in table.foreign_keys
            if key.column is Blob.__table__.c.id and table is not Chunk.__table__
        ]
        cached = {path.name for path in self._cache.iterdir()}
        with self._database.read() as session:
            abandoned = session.scalars(sa.select(Blob.id).where(Blob.created_at < cutoff, *unused)).all()
            deleted = cached - set(session.scalars(sa.select(Blob.id)))
        for blob_id in (*abandoned, *deleted):
            self.delete(blob_id)
        self._trim_cache()
        for folder, status in _listing(self._scratch):
            if status.st_mtime < cutoff.timestamp():
                shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _writing(self, copy: BinaryIO | None = None) -> Iterator[ChunkWriter]:
        writer = ChunkWriter(self._database, copy)
        try:
            with writer:
                yield writer
        except BaseException:
            # The foreign key stops this if the block's commit landed after all; `sweep` is the backstop.
            if writer.has_stored:
                with suppress(sa.exc.SQLAlchemyError):
                    self.delete(writer.blob_id)
            raise

    def _add_to_cache(self, file: Path, blob_id: str) -> None:
        with file.open("rb+") as written:
            os.fsync(written)  # or a power cut could leave a cut-short copy under the blob's name
        self._added_since_trim += file.stat().st_size
        shutil.move(file, self._cache / blob_id)
        # Trimming lists the whole cache, which would slow every small upload.
        if self._added_since_trim > self._budget / 100:
            self._trim_cache()

    def _trim_cache(self) -> None:
        total = self._added_since_trim = 0
        for path, status in sorted(_listing(self._cache), key=lambda entry: -entry[1].st_mtime):
            total += status.st_size
            if total > self._budget and status.st_mtime < time.time() - IN_USE_SECONDS:
                path.unlink(missing_ok=True)


class DamagedBlob(ServiceError):
    pass


def _listing(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # other processes share the folder
            yield path, path.stat()
