"""The Python client. It imports neither the service nor the engine."""

from treeserve.client import Client
from treeserve.errors import ApiError, JobError, PredictionWarning, TreeserveError, UnreachableError

__all__ = ["ApiError", "Client", "JobError", "PredictionWarning", "TreeserveError", "UnreachableError"]
