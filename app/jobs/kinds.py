"""The function that runs each kind of job. They are named, not imported, since only a worker needs them."""

KINDS = {
    "train": "app.training.job:run",
}
