"""A blob's rows in the database."""

import math
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.settings import MIB
from app.storage.database import Base, now

CHUNK_BYTES = 4 * MIB


class Blob(Base):
    __tablename__ = "blobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int] = mapped_column(sa.BigInteger)
    sha256: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def n_chunks(self) -> int:
        return max(1, math.ceil(self.size / CHUNK_BYTES))


class Chunk(Base):
    __tablename__ = "blob_chunks"

    blob_id: Mapped[str] = mapped_column(sa.ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]
