"""What a search, or `auto`, reports of the learners that it tried."""

from pydantic import JsonValue

from ensembles.evaluation.report import Method, Section
from ensembles.selection.trials import Metric


class Standing(Section):
    rank: int
    algorithm: str
    params: dict[str, JsonValue]
    score: float
    """The mean over folds. The best scores hold some luck; the model's own metrics do not."""
    std: float
    """The spread across folds."""
    train_seconds: float
    """In a search this is for one fold's model, as is `size_bytes`."""
    size_bytes: int
    predict_microseconds: float
    """For each row of a batch."""
    chosen: bool
    weight: float | None = None
    """The candidate's share in the blend that `auto` made."""


class Leaderboard(Section):
    metric: Metric
    method: Method = "cross_validation"
    """How rows were held out: across the table, forward in time, in a validation dataset, or out of bag."""
    folds: int
    n_planned: int
    """More than the trials listed if the time budget ran out."""
    trials: list[Standing]
