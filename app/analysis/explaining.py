"""Explanations and partial dependence, against typical rows drawn from a stored dataset."""

import time
from typing import Any

import pyarrow as pa

import ensembles
from app.analysis.schemas import (
    Dependence,
    DependenceCurve,
    DependenceQuery,
    ExplainQuery,
    Explanations,
    RowExplanation,
)
from app.datasets.loading import load_typical_rows
from app.datasets.service import get_dataset
from app.errors import Conflict, NotFound, TooLarge
from app.models.cache import LoadedModel
from app.models.service import resolve
from app.predictions.inputs import Batch
from app.predictions.replies import JSON, Reply, arrow_ids, json_ids, render_table, to_json
from app.predictions.results import Answers, predict, result_table
from app.storage import Storage
from ensembles.arrays import Floats, Offsets
from ensembles.explaining.explanation import DEFAULT_SAMPLES, Explanation
from ensembles.progress import Progress

DEPENDENCE_ROWS = 1_000
# Each is walked forwards and backwards equally often, so the base value is the same for any seed and samples.
BACKGROUND_ROWS = DEFAULT_SAMPLES // 2
SECONDS_TO_JUDGE_PACE = 2


def explain(
    storage: Storage, loaded: LoadedModel, rows: Batch, query: ExplainQuery, media_type: str
) -> Reply:
    model, settings = loaded.model, storage.settings
    if rows.matrix.size > settings.max_explain_cells:
        raise TooLarge(
            f"One call explains at most {settings.max_explain_cells:,} cells (TREESERVE_MAX_EXPLAIN_CELLS), "
            f"and these rows have {rows.matrix.size:,}. Send fewer at a time."
        )
    background = None
    if ensembles.explanation_method(model) == "sampled_shapley":
        background = _typical_rows(storage, loaded, query.dataset_id, BACKGROUND_ROWS)
    explanation = ensembles.explain(
        model,
        rows.matrix,
        label=query.label,
        background=background,
        samples=query.samples,
        seed=query.seed,
        threads=settings.threads,
        progress=_pace_watcher(settings.explain_seconds),
    )
    if rows.options.threshold is not None:
        answered = predict(model, rows.matrix, threshold=rows.options.threshold, threads=settings.threads)
        explanation = explanation._replace(predictions=answered.predictions)
    if media_type == JSON:
        return Reply(_as_json(loaded, explanation, rows), [(b"content-type", JSON.encode())])
    return render_table(media_type, loaded.ref, _as_table(model, explanation, rows), rows.warnings)


def _as_table(model: ensembles.Model, explanation: Explanation, rows: Batch) -> pa.Table:
    columns = {} if model.classes is None else {"label": pa.array(_labels(model, explanation.classes))}
    columns |= {"value": pa.array(explanation.values), "base_value": pa.array(explanation.base_values)}
    for name, contributions in zip(model.schema.names, explanation.contributions.T, strict=True):
        columns[f"contribution_{name}"] = pa.array(contributions)
    return result_table(Answers(explanation.predictions), arrow_ids(rows.ids), columns)


def _as_json(loaded: LoadedModel, explanation: Explanation, rows: Batch) -> bytes:
    model = loaded.model
    explanations = [
        RowExplanation(
            prediction=prediction,
            label=label,
            value=value,
            base_value=base_value,
            contributions=dict(zip(model.schema.names, contributions, strict=True)),
        )
        for prediction, label, value, base_value, contributions in zip(
            explanation.predictions.tolist(),
            _labels(model, explanation.classes),
            explanation.values.tolist(),
            explanation.base_values.tolist(),
            explanation.contributions.tolist(),
            strict=True,
        )
    ]
    document = Explanations(
        model=loaded.ref, method=explanation.method, explanations=explanations, warnings=rows.warnings
    ).model_dump(exclude={"ids"})
    if rows.ids:
        document["ids"] = json_ids(rows.ids)
    return to_json(document)


def partial_dependence(storage: Storage, loaded: LoadedModel, query: DependenceQuery) -> Dependence:
    model, rows = loaded.model, _typical_rows(storage, loaded, query.dataset_id, DEPENDENCE_ROWS)
    grid, values, classes = ensembles.partial_dependence(
        model, rows, query.column, points=query.points, label=query.label, threads=storage.settings.threads
    )
    return Dependence(
        model=loaded.ref,
        column=query.column,
        type=model.schema.columns[model.schema.names.index(query.column)].type,
        grid=grid,
        curves=[
            DependenceCurve(label=label, values=curve)
            for label, curve in zip(_labels(model, classes), values.tolist(), strict=True)
        ],
        n_rows=len(rows),
    )


def _labels(model: ensembles.Model, classes: Offsets) -> list[Any]:
    return [None] * len(classes) if model.classes is None else list(model.classes[classes].tolist())


def _typical_rows(storage: Storage, loaded: LoadedModel, dataset_id: str | None, n_rows: int) -> Floats:
    """A fixed sample. Model files hold no rows, so that sharing one does not share the data."""
    with storage.database.read() as session:
        try:
            trained_on = resolve(session, loaded.ref).dataset_id
            dataset = get_dataset(session, dataset_id or trained_on or "")
        except NotFound:
            if dataset_id:
                raise
            raise Conflict(
                f"This needs typical rows, and the dataset that trained {loaded.ref} is not on this server. "
                "Upload such rows and pass their dataset_id.",
                field="dataset_id",
            ) from None
    key = ("typical rows", n_rows)
    cached: tuple[str, Floats] | None = loaded.extras.get(key)
    if cached is None or cached[0] != dataset.id:
        rows = load_typical_rows(
            storage, dataset.id, loaded.model.schema, n_rows, is_training_table=dataset.id == trained_on
        )
        cached = loaded.extras[key] = dataset.id, rows
    return cached[1]


def _pace_watcher(limit: float) -> Progress:
    """Refuses as soon as it is plain that the work would outlast the limit."""
    started = time.monotonic()

    def watch(share_done: float) -> None:
        elapsed = time.monotonic() - started
        if elapsed > min(SECONDS_TO_JUDGE_PACE, limit) and elapsed > limit * share_done:
            raise TooLarge(
                f"These rows would take about {elapsed / share_done:,.0f} s to explain, and the limit is "
                f"{limit:g} s (TREESERVE_EXPLAIN_SECONDS). Send fewer at a time."
            )

    return watch
