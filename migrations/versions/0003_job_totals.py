"""Totals of ended jobs, which stay when a job is deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SECONDS_RUN = {
    "sqlite": "(julianday(finished_at) - julianday(started_at)) * 86400",
    "postgresql": "extract(epoch FROM finished_at - started_at)",
}


def upgrade() -> None:
    op.create_table(
        "job_totals",
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("status", sa.String, primary_key=True),
        sa.Column("n_jobs", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
    )
    op.execute(
        f"""
        INSERT INTO job_totals (kind, status, n_jobs, seconds)
        SELECT kind, status, count(*), coalesce(sum({SECONDS_RUN[op.get_bind().dialect.name]}), 0)
        FROM jobs WHERE finished_at IS NOT NULL GROUP BY kind, status
        """
    )
