"""What a host keeps on its own disk: scratch folders, copies of blobs, and some space in reserve.

All of it is disposable. Anything here may be damaged or deleted at any time, by this process or another.
"""

import errno
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from app.settings import GIB, MIB, Settings

# The cache leaves this much of the disk free, or a quarter of a smaller disk.
HEADROOM_BYTES = GIB
RESERVE_BYTES = 16 * MIB


class Disk:
    def __init__(self, settings: Settings) -> None:
        self._budget = settings.disk_cache_bytes
        self._added_since_trim = 0
        self._root = settings.data_dir.resolve()
        # Whatever lies in these may be swept away, so they must not be folders that the user already has.
        self._cache = self._root / "treeserve-cache"
        self._scratch = self._root / "treeserve-scratch"
        self._reserve = self._root / "treeserve-reserve"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the cache's file system."""
        with tempfile.TemporaryDirectory(dir=self._made(self._scratch), ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def open_copy(self, name: str, sha256: str) -> BinaryIO | None:
        """The cached file, if it is there and has this checksum. Once open, it outlasts its removal."""
        path = self._cache / name
        with suppress(OSError):
            os.utime(path)  # the least recently used go first
            with path.open("rb") as file:
                is_intact = hashlib.file_digest(file, "sha256").hexdigest() == sha256
            if is_intact:
                return path.open("rb")
        return None

    def keep_copy(self, name: str, file: Path) -> None:
        """Move a scratch file into the cache."""
        with suppress(OSError):  # without its copy, a blob is fetched when it is next needed
            self._added_since_trim += file.stat().st_size
            shutil.move(file, self._made(self._cache) / name)
        # Trimming lists the whole cache, which would slow every small upload.
        if self._added_since_trim > self._budget / 100 or self._shortfall(0) > 0:
            self._trim(0)

    def drop_copy(self, name: str) -> None:
        (self._cache / name).unlink(missing_ok=True)

    def copies(self) -> set[str]:
        return {path.name for path, _ in self._listing(self._cache)}

    def make_room(self, n_bytes: int) -> None:
        """Drop cached files until this much can be written with headroom to spare, or none is left."""
        if self._shortfall(n_bytes) > 0:
            self._trim(n_bytes)

    def require_room(self, n_bytes: int) -> None:
        """Raise unless this much can be written beside the whole reserve."""
        self.make_room(n_bytes)
        if not self.hold_reserve() or self._free() < n_bytes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def hold_reserve(self) -> bool:
        """Set space aside in a file. SQLite must write its log even to delete, and on a full disk cannot.

        This takes as much as there is room for, and returns whether that is the whole reserve.
        """
        size, free = self._reserve_size(), self._free()
        spare = max(0, free - size // 4)  # taking the last of it would only fill the disk again
        with os.fdopen(os.open(self._reserve, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            missing = max(0, size - file.seek(0, os.SEEK_END))
            file.write(bytes(min(missing, spare)))
        return missing <= spare

    def release_if_full(self) -> bool:
        """Give up the cache and then the reserve, as far as needed. Returns whether the disk was full."""
        was_full = self._free() < self._reserve_size()
        self.make_room(0)
        if self._free() < self._reserve_size():
            self._reserve.unlink(missing_ok=True)
        return was_full

    def sweep(self, abandoned_before: float) -> None:
        self._trim(0)
        for folder, status in self._listing(self._scratch):
            if status.st_mtime < abandoned_before:
                shutil.rmtree(folder, ignore_errors=True)

    def _trim(self, n_wanted: int) -> None:
        self._added_since_trim = 0
        oldest_first = sorted(self._listing(self._cache), key=lambda entry: entry[1].st_mtime)
        over_budget = sum(status.st_size for _, status in oldest_first) - self._budget
        excess = max(over_budget, self._shortfall(n_wanted))
        for path, status in oldest_first:
            if excess > 0:
                path.unlink(missing_ok=True)
                excess -= status.st_size

    def _shortfall(self, n_wanted: int) -> int:
        return n_wanted + min(HEADROOM_BYTES, self._total() // 4) - self._free()

    def _reserve_size(self) -> int:
        return min(RESERVE_BYTES, self._total() // 8)

    def _free(self) -> int:
        return shutil.disk_usage(self._made(self._root)).free

    def _total(self) -> int:
        return shutil.disk_usage(self._made(self._root)).total

    def _made(self, folder: Path) -> Path:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def _listing(self, folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
        for path in folder.glob("*"):
            with suppress(FileNotFoundError):  # other processes share the folder
                yield path, path.stat()
