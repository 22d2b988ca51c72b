"""Each scored row's strongest reasons: the columns that moved its answer most, either way."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

import ensembles
from app.analysis.explaining import BACKGROUND_ROWS
from app.datasets.loading import load_typical_rows
from app.errors import NotFound
from app.jobs.context import JobContext
from app.models.service import find_version
from ensembles.arrays import Floats


def reason_names(model: ensembles.Model, n_reasons: int) -> list[tuple[str, str]]:
    """The result's two columns for each reason. There are no more reasons than the model has columns."""
    ranks = range(1, min(n_reasons, len(model.schema.names)) + 1)
    return [(f"reason_{rank}", f"contribution_{rank}") for rank in ranks]


def reason_columns(model: ensembles.Model, contributions: Floats, n_reasons: int) -> dict[str, pa.Array]:
    """A column that contributes nothing is no reason, so its place is left blank."""
    order = np.argsort(-np.abs(contributions), axis=1, kind="stable")
    names, columns = pa.array(model.schema.names), {}
    for (reason, contribution), positions in zip(reason_names(model, n_reasons), order.T, strict=False):
        sizes = contributions[np.arange(len(order)), positions]
        columns[reason] = names.take(pa.array(positions, mask=sizes == 0))
        columns[contribution] = pa.array(sizes, mask=sizes == 0)
    return columns


def background_rows(job: JobContext, model: ensembles.Model) -> Floats | None:
    """Typical rows, if the model needs them: those that /explain uses, or else some of the scored ones."""
    assert job.input_model is not None and job.dataset_id is not None
    if ensembles.explanation_method(model) != "sampled_shapley":
        return None
    storage, schema = job.storage, model.schema
    if trained_on := find_version(storage, job.input_model).dataset_id:
        with suppress(NotFound):
            return load_typical_rows(storage, trained_on, schema, BACKGROUND_ROWS, is_training_table=True)
    return load_typical_rows(storage, job.dataset_id, schema, BACKGROUND_ROWS, is_training_table=False)
