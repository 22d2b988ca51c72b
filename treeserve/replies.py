"""The server's replies, as typed dictionaries. They list the main keys; /docs has every one."""

from typing import Any, Literal, TypedDict

Label = bool | int | float | str
Task = Literal["classification", "regression"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class ColumnProfile(TypedDict):
    name: str
    type: Literal["numeric", "categorical", "datetime", "text"]
    missing: int
    distinct: int
    min: float | str | None
    max: float | str | None
    top: list[dict[str, Any]]
    left_out: str | None


class DatasetSummary(TypedDict):
    id: str
    name: str
    n_rows: int
    n_columns: int
    size_bytes: int
    created_at: str


class Dataset(DatasetSummary):
    columns: list[ColumnProfile]
    warnings: list[str]


class Job(TypedDict):
    id: str
    kind: str
    status: Status
    progress: float
    model: str | None
    error: str | None
    dataset_id: str | None
    spec: dict[str, Any]
    result: Any
    warnings: list[str]
    created_at: str


class ModelSummary(TypedDict):
    name: str
    latest_version: int
    n_versions: int
    aliases: dict[str, int]
    algorithm: str
    task: Task
    target: str
    error: float | None
    created_at: str


class Version(TypedDict):
    ref: str
    name: str
    version: int
    aliases: list[str]
    algorithm: str
    task: Task
    target: str
    classes: list[Label] | None
    params: dict[str, Any]
    seed: int
    n_members: int
    n_nodes: int
    size_bytes: int
    error: float | None
    dataset_name: str | None
    dataset_sha256: str | None
    created_at: str


class Model(Version):
    schema: dict[str, Any]
    settings: dict[str, Any] | None
    warnings: list[str] | None


class Event(TypedDict):
    at: str
    action: Literal["version_added", "version_deleted", "alias_moved", "alias_deleted"]
    alias: str | None
    version: int | None
    previous_version: int | None
    key: str | None
    forced: bool


class Metrics(TypedDict):
    method: Literal["out_of_bag", "cross_validation", "forward", "holdout", "dataset"]
    description: str
    estimates: list[dict[str, Any]]
    time_column: str | None
    group_column: str | None
    n_trained_on: int | None
    task: Task
    error: float
    baseline_error: float
    coverage: float
    curve: list[dict[str, float]]
    per_class: list[dict[str, Any]] | None
    warnings: list[str]
    accuracy: float | None
    balanced_accuracy: float | None
    log_loss: float | None
    baseline_log_loss: float | None
    reliability: list[dict[str, float]] | None
    positive_class: Label | None
    threshold: float | None
    thresholds: list[dict[str, Any]] | None
    average_precision: float | None
    lift: list[dict[str, float]] | None
    auc: float | None
    rmse: float | None
    mae: float | None
    r2: float | None


class Importance(TypedDict):
    feature: str
    mean: float
    std: float


class Importances(TypedDict):
    permutation: list[Importance]
    impurity: list[Importance]


class Explanation(TypedDict):
    prediction: Label
    label: Label | None
    value: float
    base_value: float
    contributions: dict[str, float]


class Explanations(TypedDict):
    model: str
    method: str
    explanations: list[Explanation]
    warnings: list[str]


class ComparedModel(TypedDict):
    model: str
    metrics: Metrics | None
    changed_share: float


class Difference(TypedDict):
    model: str
    metric: str
    difference: float
    low: float
    high: float
    verdict: Literal["better", "worse", "unclear"]


class Comparison(TypedDict):
    n_rows: int
    n_left_out: int
    best: str | None
    models: list[ComparedModel]
    differences: list[Difference]
    changed_share: float
    segments: list[dict[str, Any]]
    warnings: list[str]


class Shift(TypedDict):
    distance: float
    drifted: bool
    bins: list[dict[str, Any]]


class ColumnDrift(Shift):
    name: str
    importance: float
    blank_share: float
    unseen_share: float


class Drift(TypedDict):
    model: str
    n_rows: int
    columns: list[ColumnDrift]
    predictions: Shift
    expected_error: float | None
    periods: list[dict[str, Any]]
