"""A typed client for one treeserve server."""

from __future__ import annotations

import json
import math
import os
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, cast

from treeserve.connection import Connection, given, path
from treeserve.errors import JobError, PredictionWarning
from treeserve.replies import (
    Comparison,
    Dataset,
    DatasetSummary,
    Drift,
    Event,
    Explanations,
    Importances,
    Job,
    Metrics,
    Model,
    ModelSummary,
    Status,
    Task,
    Version,
)

if TYPE_CHECKING:
    import pandas as pd

    Table = str | os.PathLike[str] | bytes | pd.DataFrame | list[dict[str, Any]]

FilePath = str | os.PathLike[str]
DEFAULT_URL = "http://127.0.0.1:8000"
_SECONDS_BETWEEN_UPDATES = 0.25
_SECONDS_HELD = 20


class RawPredictions(NamedTuple):
    body: bytes
    warnings: list[str]


class Client:
    """`url` and `api_key` default to TREESERVE_URL and TREESERVE_API_KEY.

    A table is a path, a file's bytes, a DataFrame, or a list of rows as dictionaries.
    """

    def __init__(
        self, url: str | None = None, *, api_key: str | None = None, timeout: float = 600, retries: int = 3
    ) -> None:
        self._server = Connection(
            url or os.environ.get("TREESERVE_URL") or DEFAULT_URL,
            api_key or os.environ.get("TREESERVE_API_KEY"),
            timeout=timeout,
            retries=retries,
        )
        self._seconds_held = min(_SECONDS_HELD, timeout / 2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    # Datasets

    def upload(self, table: Table, name: str | None = None, **options: Any) -> Dataset:
        """`options` override the server's guesses: `separator`, `encoding`, `date_order`, `types`..."""
        if name is None and isinstance(table, str | os.PathLike):
            name = Path(table).name
        params = {"name": name, **options}
        return cast(Dataset, self._server.json("POST", "/datasets", params=params, **_body(table)))

    def datasets(self) -> Iterator[DatasetSummary]:
        return self._server.items("/datasets")

    def dataset(self, dataset_id: str) -> Dataset:
        return cast(Dataset, self._server.json("GET", path("datasets", dataset_id)))

    def delete_dataset(self, dataset: DatasetSummary | str) -> None:
        self._server.send("DELETE", path("datasets", _id(dataset)))

    # Jobs

    def train(
        self,
        dataset: DatasetSummary | str,
        target: str | None = None,
        *,
        like: str | None = None,
        model: str | None = None,
        algorithm: str | None = None,
        task: Task | None = None,
        params: Mapping[str, Any] | None = None,
        seed: int | None = None,
        wait: bool = True,
        on_progress: Callable[[Job], object] | None = None,
        **fields: Any,
    ) -> Job:
        """Train a model; the finished job's `model` is its reference. `fields` are the rest of POST /jobs.

        `like` names a model whose settings, the target among them, are used where this call gives none.
        """
        request = given(
            dataset_id=_id(dataset),
            target=target,
            like=like,
            model=model,
            algorithm=algorithm,
            task=task,
            seed=seed,
        )
        job = self._submit("/jobs", request | given(params=params and dict(params), **fields))
        return self.wait(job, on_progress) if wait else job

    def wait(self, job: Job | str, on_progress: Callable[[Job], object] | None = None) -> Job:
        """The job once it has succeeded. Raises JobError if it fails or is cancelled."""
        current = self.job(job) if isinstance(job, str) else job
        seconds = _SECONDS_BETWEEN_UPDATES if on_progress else self._seconds_held
        while True:
            if on_progress:
                on_progress(current)
            if current["status"] == "succeeded":
                return current
            if current["status"] in ("failed", "cancelled"):
                raise JobError(current)
            current = self._server.json("GET", path("jobs", current["id"]), params={"wait": seconds})

    def jobs(self, status: Status | None = None) -> Iterator[Job]:
        return self._server.items("/jobs", status=status)

    def job(self, job_id: str) -> Job:
        return cast(Job, self._server.json("GET", path("jobs", job_id)))

    def cancel(self, job: Job | str) -> Job:
        return cast(Job, self._server.json("POST", path("jobs", _id(job), "cancel")))

    def delete_job(self, job: Job | str) -> None:
        self._server.send("DELETE", path("jobs", _id(job)))

    def _submit(self, url: str, request: Mapping[str, Any]) -> Job:
        # With the key, a request repeated after a lost reply finds its job rather than starting another.
        key = {"Idempotency-Key": str(uuid.uuid4())}
        return cast(Job, self._server.json("POST", url, json=request, headers=key, repeatable=True))

    # Models

    def models(self) -> Iterator[ModelSummary]:
        return self._server.items("/models")

    def versions(self, name: str) -> Iterator[Version]:
        """Newest first. Their errors can be compared only if `dataset_sha256` is the same."""
        return self._server.items(path("models", name, "versions"))

    def version_warnings(self, name: str) -> list[str]:
        """Says so if the versions' errors come from different data."""
        page = self._server.json("GET", path("models", name, "versions"), params={"limit": 1000})
        return cast(list[str], page["warnings"])

    def history(self, name: str) -> Iterator[Event]:
        """Every version added or deleted and every alias moved, newest first."""
        return self._server.items(path("models", name, "history"))

    def drift(self, ref: str, hours: int = 24) -> Drift:
        """How the rows that the version has lately been asked about differ from its training rows."""
        return cast(Drift, self._server.json("GET", path("models", ref, "drift"), params={"hours": hours}))

    def model(self, ref: str) -> Model:
        return cast(Model, self._server.json("GET", path("models", ref)))

    def metrics(self, ref: str) -> Metrics:
        return cast(Metrics, self._server.json("GET", path("models", ref, "metrics")))

    def importances(self, ref: str) -> Importances:
        return cast(Importances, self._server.json("GET", path("models", ref, "importances")))

    def leaderboard(self, ref: str) -> dict[str, Any]:
        """The trials of the search, or of `auto`, that chose the model; best first."""
        return cast(dict[str, Any], self._server.json("GET", path("models", ref, "leaderboard")))

    def partial_dependence(self, ref: str, column: str, **options: Any) -> dict[str, Any]:
        """The mean prediction over a grid of the column's values."""
        url, params = path("models", ref, "partial-dependence"), {"column": column, **options}
        return cast(dict[str, Any], self._server.json("GET", url, params=params))

    def evaluate(
        self,
        ref: str,
        dataset: DatasetSummary | str,
        *,
        on_progress: Callable[[Job], object] | None = None,
        **fields: Any,
    ) -> Metrics:
        """The model's metrics on another dataset. `fields` are the route's: `target` and `weight_column`."""
        job = self._submit(path("models", ref, "evaluations"), given(dataset_id=_id(dataset), **fields))
        return cast(Metrics, self.wait(job, on_progress)["result"])

    def compare(
        self,
        refs: Sequence[str],
        dataset: DatasetSummary | str,
        *,
        on_progress: Callable[[Job], object] | None = None,
        **fields: Any,
    ) -> Comparison:
        """Score several versions on the same rows, and compare the others with the first."""
        job = self._submit("/comparisons", given(models=refs, dataset_id=_id(dataset), **fields))
        job = self.wait(job, on_progress)
        return cast(Comparison, job["result"] | {"warnings": job["warnings"]})

    def member(
        self,
        ref: str,
        index: int = 0,
        *,
        form: Literal["rules", "dot", "json"] = "rules",
        depth: int | None = None,
        tree: int | None = None,
    ) -> str:
        """One tree or DAG, as text. A boosted member has many trees, and `tree` chooses one."""
        params = {"format": form, "depth": depth, "tree": tree}
        return self._server.send("GET", path("models", ref, "members", index), params=params).text

    def promote(self, name: str, version: int, alias: str = "default", *, force: bool = False) -> None:
        """Point an alias at a version. Unless forced, a move that would break its callers is refused."""
        url = path("models", name, "aliases", alias)
        self._server.send("PUT", url, json={"version": version, "force": force})

    def roll_back(self, name: str, alias: str = "default", *, force: bool = False) -> int:
        """Undo the alias's last move, and return the version that it points to again."""
        last = next((event for event in self.history(name) if event["alias"] == alias), None)
        if last is None or last["previous_version"] is None:
            raise ValueError(f"The history of {name} has no earlier version for the alias {alias!r}.")
        self.promote(name, last["previous_version"], alias, force=force)
        return last["previous_version"]

    def download(self, ref: str, destination: FilePath, *, onnx: bool = False) -> None:
        self._server.download(path("models", ref, "onnx" if onnx else "file"), Path(destination))

    def upload_model(self, name: str, file: FilePath, **options: Any) -> Version:
        """Add a model file as the next version. `options` are the route's: `promote` and `force`."""
        url = path("models", name, "versions")
        return cast(Version, self._server.json("POST", url, params=options, body=Path(file)))

    def delete_model(self, ref: str) -> None:
        """Delete one version (`churn:3`), or all of them (`churn`)."""
        self._server.send("DELETE", path("models", ref))

    # Predictions

    def predict(self, ref: str, table: Table, **options: Any) -> pd.DataFrame:
        """One row for each row of the table, under a DataFrame's own index.

        `options` are those of the route: `keep`, `strict`, `threshold`, `interval`, and how to read a file.
        The server's warnings are issued as PredictionWarning.
        """
        from treeserve.frames import ARROW, from_arrow

        reply = self.predict_raw(ref, table, accept=ARROW, **options)
        for warning in reply.warnings:
            warnings.warn(warning, PredictionWarning, stacklevel=2)
        predictions = from_arrow(reply.body)
        if isinstance(table, type(predictions)):
            predictions.index = table.index
        return predictions

    def predict_raw(self, ref: str, table: Table, *, accept: str, **options: Any) -> RawPredictions:
        """The reply's own bytes, in the media type that `accept` names."""
        return self._send_rows(path("models", ref, "predict"), table, accept, options)

    def explain(self, ref: str, table: Table, **options: Any) -> Explanations:
        """Each column's contribution to each row's prediction."""
        url = path("models", ref, "explain")
        return cast(
            Explanations, self._server.json("POST", url, params=options, repeatable=True, **_body(table))
        )

    def explain_raw(self, ref: str, table: Table, *, accept: str, **options: Any) -> RawPredictions:
        """The same, as the reply's own bytes: JSON, CSV or Arrow."""
        return self._send_rows(path("models", ref, "explain"), table, accept, options)

    def _send_rows(self, url: str, table: Table, accept: str, options: Mapping[str, Any]) -> RawPredictions:
        reply = self._server.send(
            "POST", url, params=options, headers={"Accept": accept}, repeatable=True, **_body(table)
        )
        return RawPredictions(reply.content, json.loads(reply.headers.get("Treeserve-Warnings", "[]")))

    def score(
        self,
        ref: str,
        dataset: DatasetSummary | str,
        destination: FilePath,
        *,
        on_progress: Callable[[Job], object] | None = None,
        **fields: Any,
    ) -> Job:
        """Predict a stored dataset of any size as a job, into a CSV or a .parquet file.

        `explain=3` adds each row's three strongest reasons. The job's `result` has the dataset's drift.
        """
        request = given(dataset_id=_id(dataset), **fields)
        job = self.wait(self._submit(path("models", ref, "scores"), request), on_progress)
        file = Path(destination)
        form = "parquet" if file.suffix.lower() == ".parquet" else "csv"
        self._server.download(path("jobs", job["id"], "scores"), file, format=form)
        return job


def _id(resource: DatasetSummary | Job | str) -> str:
    if not isinstance(resource, str | dict):
        raise TypeError(f"Expected a reply or its id, not a {type(resource).__name__}. Upload a table first.")
    return resource if isinstance(resource, str) else resource["id"]


def _body(table: Table) -> dict[str, Any]:
    if isinstance(table, str | os.PathLike):
        return {"body": Path(table)}
    if isinstance(table, bytes):
        return {"body": table}
    if isinstance(table, list):
        rows = [{name: None if _is_nan(value) else value for name, value in row.items()} for row in table]
        return {"json": {"rows": rows}}
    # Loading pandas takes longer than most calls, so callers who pass files never do.
    from treeserve.frames import to_arrow

    return {"body": to_arrow(table)}


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)
