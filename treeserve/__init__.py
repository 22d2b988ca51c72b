"""The Python client, under the name of the product. Importing it does not load the engine."""

from app.client.client import Client
from app.client.errors import ApiError, JobError, PredictionWarning, TreeserveError, UnreachableError

__all__ = ["ApiError", "Client", "JobError", "PredictionWarning", "TreeserveError", "UnreachableError"]
