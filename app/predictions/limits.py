"""How many rows one request may bring."""

from app.errors import TooLarge
from app.process.budget import need
from app.reading import Limits
from app.settings import Settings
from ensembles import Model

# A table is in memory as text, as parsed columns, and in the parser's own buffers.
TABLE_COPIES = 3
# A feature is in the matrix and in a working copy. An output is a float, and up to 24 characters of a reply.
BYTES_A_FEATURE, BYTES_AN_OUTPUT = 16, 32


def row_width(model: Model) -> int:
    """The most values that one row takes, in the matrix or in the reply."""
    return max(len(model.schema.feature_columns), model.target.n_classes)


def request_limits(settings: Settings) -> Limits:
    return Limits(
        max_bytes=settings.max_request_bytes,
        max_rows=settings.max_request_rows,
        max_columns=settings.max_columns,
        max_cells=settings.max_request_values,
        max_json_depth=settings.max_json_depth,
        bytes_setting="TREESERVE_MAX_REQUEST_BYTES",
        rows_setting="TREESERVE_MAX_REQUEST_ROWS",
        cells_setting="TREESERVE_MAX_REQUEST_VALUES",
        copies=TABLE_COPIES,
    )


def check_size(n_rows: int, model: Model, settings: Settings) -> None:
    """Refuse too many rows, and count the memory that their predictions will take."""
    most = min(settings.max_request_rows, settings.max_request_values // row_width(model))
    if n_rows > most:
        setting = "ROWS" if most == settings.max_request_rows else "VALUES"
        raise TooLarge(
            f"The request has {n_rows:,} rows, and this model takes {most:,} at most in one "
            f"(TREESERVE_MAX_REQUEST_{setting}). Send fewer rows, or upload them as a dataset and score that."
        )
    n_features = len(model.schema.feature_columns)
    n_outputs = model.target.n_classes + 3  # with the prediction and its two bounds
    need("rows", n_rows * (BYTES_A_FEATURE * n_features + BYTES_AN_OUTPUT * n_outputs))
