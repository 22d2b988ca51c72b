"""A history of each model, what a version keeps of its job and dataset, and counts for drift."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "model_events",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String, nullable=False, index=True),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("alias", sa.String),
        sa.Column("version", sa.Integer),
        sa.Column("previous_version", sa.Integer),
        sa.Column("key", sa.String),
        sa.Column("forced", sa.Boolean, nullable=False),
    )
    op.add_column("jobs", sa.Column("key_name", sa.String))
    op.add_column("model_versions", sa.Column("dataset_name", sa.String))
    op.add_column("model_versions", sa.Column("dataset_sha256", sa.String))
    op.add_column("model_versions", sa.Column("job_spec", sa.JSON))
    op.add_column("model_versions", sa.Column("job_warnings", sa.JSON))
    op.add_column("model_versions", sa.Column("distribution", sa.JSON))
    op.create_table(
        "traffic_counts",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("hour", sa.Integer, primary_key=True, index=True),
        sa.Column("writer", sa.String, primary_key=True),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["name", "version"], ["model_versions.name", "model_versions.version"], ondelete="CASCADE"
        ),
    )
    # Versions whose job or dataset is already deleted are left with nulls.
    op.execute(
        """
        UPDATE model_versions SET
            job_spec = (SELECT spec FROM jobs WHERE jobs.id = model_versions.job_id),
            job_warnings = (SELECT warnings FROM jobs WHERE jobs.id = model_versions.job_id),
            dataset_name = (SELECT name FROM datasets WHERE datasets.id = model_versions.dataset_id),
            dataset_sha256 = (
                SELECT sha256 FROM datasets JOIN blobs ON blobs.id = datasets.blob_id
                WHERE datasets.id = model_versions.dataset_id
            )
        """
    )
    # When each version was added is known. Who added it, and how aliases moved, was never recorded.
    op.execute(
        """
        INSERT INTO model_events (name, at, action, version, forced)
        SELECT name, created_at, 'version_added', version, false FROM model_versions ORDER BY name, version
        """
    )
