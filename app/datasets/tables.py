"""A dataset's row. Its table is a Parquet blob."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Base, new_id, now


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    format: Mapped[str]
    n_rows: Mapped[int] = mapped_column(sa.BigInteger)
    n_columns: Mapped[int]
    skipped_rows: Mapped[int] = mapped_column(sa.BigInteger)
    size_bytes: Mapped[int] = mapped_column(sa.BigInteger)
    blob_id: Mapped[str] = mapped_column(sa.ForeignKey("blobs.id"))
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    warnings: Mapped[list[Any]]
    columns: Mapped[list[Any]]
    preview: Mapped[list[Any]]
