"""Each kind of job: the function that runs it, and the types of its `spec` and `result`.

They are named, not imported, because they belong to the packages that are built on this one.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    run: str
    spec: str
    result: str | None = None


KINDS = {
    "compare": Kind(
        run="app.comparisons.job:run",
        spec="app.comparisons.schemas:ComparisonSpec",
        result="ensembles.comparing:Comparison",
    ),
    "evaluate": Kind(
        run="app.analysis.evaluation:run",
        spec="app.analysis.schemas:EvaluationSpec",
        result="ensembles:Metrics",
    ),
    "score": Kind(
        run="app.scoring.job:run",
        spec="app.scoring.schemas:ScoreRequest",
        result="app.scoring.schemas:ScoreResult",
    ),
    "train": Kind(run="app.training.job:run", spec="app.training.spec:TrainSpec"),
}
