"""A hash of each row that a version trained on."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("model_versions", sa.Column("trained_rows", sa.LargeBinary))
