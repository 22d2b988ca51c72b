from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, FiniteFloat, StrictBool, StrictInt

import ensembles
from app.datasets.plan import ColumnChoice
from app.datasets.schemas import DatasetReference
from app.models.refs import ModelReference, Name

if TYPE_CHECKING:
    Algorithm = str
else:
    Algorithm = Literal[ensembles.Algorithm, "auto"]

# Documented as the engine's own classes, and checked against the one that `algorithm` names.
Params = Annotated[
    dict[str, Any],
    BeforeValidator(
        lambda given: given,
        json_schema_input_type=reduce(or_, [*ensembles.LEARNERS.values(), ensembles.Auto]),
    ),
]


class TrainRequest(ColumnChoice):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"dataset_id": "penguins.csv@latest", "target": "species", "model": "penguins"}]
        },
    )

    dataset_id: DatasetReference
    like: ModelReference | None = Field(None, description="A model whose job gives the defaults of this one.")
    target: str = Field("", description="The column to predict. Required, unless `like` gives it.")
    model: Name | None = Field(None, description="The name to publish under; by default, dataset-target.")
    algorithm: Algorithm = "random_forest"
    params: Params = Field(default_factory=dict)
    seed: StrictInt | None = Field(None, ge=0, lt=2**53, description="Drawn and reported if absent.")
    folds: StrictInt | None = Field(None, ge=2, le=20, description="Cross-validate, in this many folds.")
    validation_dataset_id: DatasetReference | None = Field(
        None, description="Other rows to report on, calibrate on and rank a search's trials by."
    )
    positive_class: StrictBool | StrictInt | FiniteFloat | str | None = Field(
        None,
        description="Of two classes, the one that thresholds, precision, recall and explanations are about. "
        "By default it is 1, true or yes, or else the rarer.",
    )
    threshold: ensembles.ThresholdRule | None = Field(
        None,
        description="The probability from which the positive class is predicted, or a rule to choose it by.",
    )
    calibrate: StrictBool = Field(True, description="Correct a classifier's probabilities on held-out rows.")
    search: ensembles.Search | None = Field(None, description="Try many learners, and train the best.")
    promote: StrictBool = Field(False, description="Make the new version the default. Needs the admin scope.")
    force: StrictBool = Field(False, description="Promote even if that would break the default's callers.")
