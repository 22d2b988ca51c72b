"""The parameters that learners share, and what each means for a given table."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StrictInt

Count = Annotated[StrictInt, Field(ge=1, le=2**31 - 1)]
Share = Annotated[float, Field(gt=0, le=1, strict=True)]
Weight = Annotated[float, Field(gt=0, le=1e12, allow_inf_nan=False)]

NEstimators = Annotated[
    StrictInt, Field(ge=1, le=100_000, title="Number of trees", description="The number of trees or DAGs.")
]
MaxDepth = Annotated[Count | None, Field(description="The most splits on a path; null for no limit.")]
MinSamplesLeaf = Annotated[
    Count | None,
    Field(
        description="The fewest distinct rows on each side of a split. With null, a forest's job "
        "chooses it on held-out rows. Elsewhere it is 1, or a few in a large regression forest and in a "
        "lone tree with class weights."
    ),
]
MaxFeatures = Annotated[
    Count | Share | Literal["sqrt", "log2", "all", "auto"] | None,
    Field(
        description="Features drawn for each split: a count, a share (1.0 is all), sqrt, log2, or all "
        "(also null). auto is sqrt for classification and half for regression; in a rotation forest it is "
        "all at the root, falling to 160 in small nodes."
    ),
]
Criterion = Annotated[
    Literal["gini", "entropy", "squared_error"] | None,
    Field(description="The impurity that splits lower; null for the algorithm's own choice for the task."),
]
Bootstrap = Annotated[StrictBool, Field(description="Whether each tree's rows are drawn with replacement.")]
MaxSamples = Annotated[
    Count | Share | None,
    Field(description="Rows (or groups) drawn for each tree: a count or a share; null for all."),
]
ClassWeight = Annotated[
    Literal["balanced"] | dict[str | int | float | bool, Weight] | None,
    Field(
        description="The class predicted is the likeliest once probabilities are multiplied by these: a "
        "weight for each label named (others weigh 1), or balanced for equal totals."
    ),
]


def count_of(amount: int | float, whole: int) -> int:
    """An integer is a count, and a float is a share of the whole."""
    return amount if isinstance(amount, int) else max(int(amount * whole + 1e-9), 1)


def features_a_split(max_features: Any, n_features: int, *, is_regression: bool) -> int:
    if max_features == "auto":
        max_features = math.ceil(n_features / 2) if is_regression else "sqrt"
    named = {
        "sqrt": math.isqrt(n_features),
        "log2": n_features.bit_length() - 1,
        "all": n_features,
        None: n_features,
    }
    return max(named[max_features] if max_features in named else count_of(max_features, n_features), 1)
