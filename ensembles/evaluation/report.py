"""What an evaluation reports. Every list is capped, so a report stays small for any table."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Label = bool | int | float | str
Method = Literal["out_of_bag", "cross_validation", "forward", "holdout", "dataset"]


class Section(BaseModel):
    # Reports also arrive inside uploaded model files, and must be fit to send on as JSON.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class EstimatedError(Section):
    """One way of holding rows out, and the error that it gave."""

    method: Method
    description: str
    error: float


class CurvePoint(Section):
    """The error of the first `n_members` members' plain vote, over the share of rows they could score."""

    n_members: int
    error: float
    coverage: float


class ClassScore(Section):
    label: Label
    support: int
    """Scored rows of this class."""
    precision: float | None
    """Null for a class that is never predicted."""
    recall: float | None
    """Null for a class with no scored rows."""
    f1: float | None


class Confusion(Section):
    """`counts[actual][predicted]` in rows, for the classes in `per_class`."""

    labels: list[Label]
    counts: list[list[int]]


class Roc(Section):
    """One class against the rest."""

    label: Label
    auc: float
    false_positive_rate: list[float]
    true_positive_rate: list[float]


class ThresholdScore(Section):
    """The result of predicting the positive class whenever its probability is at least `threshold`."""

    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None


class Lift(Section):
    """The result of acting on the `share` of rows that are likeliest to be positive."""

    share: float
    lift: float
    """How many times as often these rows are positive as rows drawn at random."""
    recall: float
    """The share of all positive rows that are among them."""


class Reliability(Section):
    """Rows that were given about the same probability, and how often the class then came true."""

    probability: float
    observed: float
    n_rows: int


class Scatter(Section):
    """A sample of scored rows."""

    actual: list[float]
    predicted: list[float]


class Metrics(Section):
    """Quality on rows that the model, or the members that voted, never saw. Sample weights count."""

    method: Method
    description: str
    """How the estimate was made, and why."""
    estimates: list[EstimatedError] = []
    """Every estimate that was made. The first is the headline, which all the other fields describe."""
    time_column: str | None = None
    """The column that the table was found to run in time by."""
    group_column: str | None = None
    """The column that was found to identify entities."""
    task: Literal["classification", "regression"]
    error: float
    """The error rate, or the mean squared error."""
    baseline_error: float
    """The error of always answering with the commonest class, or the mean."""
    coverage: float
    """The share of rows that were scored."""
    n_rows: int
    """The number of rows that were scored."""
    n_trained_on: int | None = None
    """In an evaluation, the rows that were left out because the model had trained on them."""
    fold_errors: list[float] | None = None
    """The error in each fold, or in each window of time."""
    curve: list[CurvePoint] = []

    accuracy: float | None = None
    balanced_accuracy: float | None = None
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    """The log loss of always answering with each class's share of the rows."""
    brier_score: float | None = None
    """The squared error of the probabilities, summed over the classes."""
    auc: float | None = None
    """With more than two classes, the mean of the curves in `roc`."""
    n_classes: int | None = None
    per_class: list[ClassScore] | None = None
    """In class order; past 100 classes, the 100 commonest."""
    confusion: Confusion | None = None
    roc: list[Roc] | None = None
    """The positive one of two classes; with more, each of the 30 commonest."""
    reliability: list[Reliability] | None = None
    """For the positive one of two classes; with more, for each row's likeliest class."""

    positive_class: Label | None = None
    """Of two classes, the one that `threshold`, `thresholds`, `average_precision` and `lift` are about."""
    threshold: float | None = None
    """The model predicts the positive class from this probability up."""
    thresholds: list[ThresholdScore] | None = None
    average_precision: float | None = None
    lift: list[Lift] | None = None

    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    """Null when the target is constant."""
    scatter: Scatter | None = None

    warnings: list[str] = []


class PermutationImportance(Section):
    """The rise in a member's held-out error when the column is shuffled."""

    feature: str
    mean: float
    std: float
    """The spread across members."""
    z_score: float | None
    """Breiman's standardised score: the mean over its standard error. Null where there is no spread."""


class ImpurityImportance(Section):
    """The column's share of the decrease in impurity on training rows."""

    feature: str
    mean: float
    std: float


class Importances(Section):
    """By uploaded column, largest first."""

    permutation: list[PermutationImportance]
    impurity: list[ImpurityImportance]


class Trend(Section):
    """After the time `since`, the target is expected to change by `slope` for each unit of a feature."""

    feature: Annotated[int, Field(ge=0)]
    since: float
    slope: float


class Intervals(Section):
    """An interval at `levels[i]` reaches `factors[i]` times the row's noise above the prediction."""

    levels: Annotated[list[float], Field(min_length=1)]
    factors: list[Annotated[float, Field(ge=0)]]
    factors_below: list[Annotated[float, Field(ge=0)]] | None = None
    """How far it reaches below the prediction, if not as far as above."""
    noise_floor: Annotated[float, Field(gt=0)]
    """Added to the noise forest's answer, so that no interval collapses."""
    trend: Trend | None = None
    """The predictions cannot follow it, so the bound on its side does."""
    is_never_negative: bool = False
    """Whether no target was below 0, where bounds then stop."""

    @model_validator(mode="after")
    def _one_factor_for_each_level(self) -> Self:
        if {len(self.factors), len(self.factors_below or self.factors)} != {len(self.levels)}:
            raise ValueError("levels and factors differ in length")
        return self
