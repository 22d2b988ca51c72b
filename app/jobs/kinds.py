"""The function that runs each kind of job. They are named, not imported, since only a worker needs them."""

KINDS = {
    "evaluate": "app.analysis.evaluation:run",
    "score": "app.scoring.job:run",
    "train": "app.training.job:run",
}
