"""What an evaluation reports. Every list is capped, so a report stays small for any table."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Label = bool | int | float | str
Method = Literal["out_of_bag", "cross_validation", "dataset"]


class Section(BaseModel):
    # Reports also arrive inside uploaded model files, and must be fit to send on as JSON.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class CurvePoint(Section):
    """The error of the first `n_members` members, over the share of rows that they could score."""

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
    """The result of predicting the second class whenever its probability is at least `threshold`."""

    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None


class Scatter(Section):
    """A sample of scored rows."""

    actual: list[float]
    predicted: list[float]


class Metrics(Section):
    """Quality on rows that the model, or the members that voted, never saw. Sample weights count."""

    method: Method
    description: str
    """How the estimate was made, in a sentence."""
    task: Literal["classification", "regression"]
    error: float
    """The error rate, or the mean squared error."""
    baseline_error: float
    """The error of always answering with the commonest class, or the mean."""
    coverage: float
    """The share of rows that were scored."""
    n_rows: int
    """The number of rows that were scored."""
    fold_errors: list[float] | None = None
    curve: list[CurvePoint] = []

    accuracy: float | None = None
    balanced_accuracy: float | None = None
    log_loss: float | None = None
    brier_score: float | None = None
    """The squared error of the probabilities, summed over the classes."""
    auc: float | None = None
    """With more than two classes, the mean of the curves in `roc`."""
    n_classes: int | None = None
    per_class: list[ClassScore] | None = None
    """In class order; past 100 classes, the 100 commonest."""
    confusion: Confusion | None = None
    roc: list[Roc] | None = None
    """The second of two classes; with more, each of the 30 commonest."""
    thresholds: list[ThresholdScore] | None = None
    """For two classes only."""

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


class Calibration(Section):
    """An interval at `levels[i]` reaches `factors[i]` times the row's noise either side of the prediction."""

    levels: Annotated[list[float], Field(min_length=1)]
    factors: list[Annotated[float, Field(ge=0)]]
    noise_floor: Annotated[float, Field(gt=0)]
    """Added to the noise forest's answer, so that no interval collapses."""

    @model_validator(mode="after")
    def _one_factor_for_each_level(self) -> Self:
        if len(self.levels) != len(self.factors):
            raise ValueError("levels and factors differ in length")
        return self
