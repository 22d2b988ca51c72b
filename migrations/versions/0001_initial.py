"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("sha256", sa.String, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    op.create_table(
        "blob_chunks",
        sa.Column("blob_id", sa.String, sa.ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Parquet and model files are compressed already.
        op.execute("ALTER TABLE blob_chunks ALTER COLUMN data SET STORAGE EXTERNAL")
    op.create_table(
        "api_keys",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("sha256", sa.String, nullable=False, unique=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("revoked_at", MOMENT),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False, index=True),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("spec", sa.JSON, nullable=False),
        sa.Column("dataset_id", sa.String),
        sa.Column("input_model", sa.String),
        sa.Column("idempotency_key", sa.String, unique=True),
        sa.Column("request_sha256", sa.String),
        sa.Column("workers", sa.Integer, nullable=False),
        sa.Column("model", sa.String),
        sa.Column("result", sa.JSON),
        sa.Column("blob_id", sa.String, sa.ForeignKey("blobs.id"), index=True),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("created_at", MOMENT, nullable=False, index=True),
        sa.Column("started_at", MOMENT),
        sa.Column("finished_at", MOMENT),
    )
    op.create_table(
        "job_tasks",
        sa.Column("job_id", sa.String, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("function", sa.String, nullable=False),
        sa.Column("argument", sa.Text),
        sa.Column("span_start", sa.Double, nullable=False),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("blob_id", sa.String, sa.ForeignKey("blobs.id"), index=True),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("beat_at", sa.Double, nullable=False),
        sa.Column("memory_bytes", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "model_names",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("last_version", sa.Integer, nullable=False),
    )
    op.create_table(
        "model_versions",
        sa.Column("name", sa.String, sa.ForeignKey("model_names.name"), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("blob_id", sa.String, sa.ForeignKey("blobs.id"), nullable=False, index=True),
        sa.Column("job_id", sa.String),
        sa.Column("dataset_id", sa.String),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("input_schema", sa.JSON, nullable=False),
        sa.Column("metrics", sa.JSON),
        sa.Column("importances", sa.JSON),
    )
    op.create_table(
        "model_aliases",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("alias", sa.String, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(["name", "version"], ["model_versions.name", "model_versions.version"]),
    )
    op.create_table(
        "datasets",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("format", sa.String, nullable=False),
        sa.Column("n_rows", sa.BigInteger, nullable=False),
        sa.Column("n_columns", sa.Integer, nullable=False),
        sa.Column("skipped_rows", sa.BigInteger, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("blob_id", sa.String, sa.ForeignKey("blobs.id"), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False, index=True),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("columns", sa.JSON, nullable=False),
        sa.Column("preview", sa.JSON, nullable=False),
    )
