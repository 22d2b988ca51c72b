"""What can go wrong in a call to the server."""

from collections.abc import Mapping
from typing import Any

from treeserve.replies import Job


class TreeserveError(Exception):
    """The base of every error that the client raises."""


class UnreachableError(TreeserveError):
    """No reply came, even after retries."""


class ApiError(TreeserveError):
    """The server refused. The message is its own; `field` and `row` say where, if it did."""

    def __init__(self, status: int, problem: Mapping[str, Any]) -> None:
        super().__init__(status, problem)
        self.status = status
        self.problem = problem
        self.field: str | None = problem.get("field")
        self.row: int | None = problem.get("row")

    def __str__(self) -> str:
        return str(self.problem["detail"])


class JobError(TreeserveError):
    """A job failed or was cancelled."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        ending = "was cancelled." if self.job["status"] == "cancelled" else f"failed: {self.job['error']}"
        return f"Job {self.job['id']} {ending}"


class PredictionWarning(UserWarning):
    """The server met an unseen level, an unexpected blank or a column that it ignored."""
