"""Errors in the forms that these protocols' clients read."""

import json

from starlette.responses import Response

from app.errors import ServiceError

_MLFLOW_ROUTES = ("invocations", "ping", "health")
_MLFLOW_CODES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}


def protocol_error(path: str, error: ServiceError) -> Response | None:
    steps = path.split("/")[1:]
    if steps[:1] == ["v2"]:
        body = {"error": error.detail}
    elif len(steps) == 3 and steps[0] == "models" and steps[2] in _MLFLOW_ROUTES:
        body = {"error_code": _MLFLOW_CODES.get(error.status, "BAD_REQUEST"), "message": error.detail}
    else:
        return None
    # Both protocols say 400 for input that cannot be used.
    status = 400 if error.status == 422 else error.status
    return Response(json.dumps(body), status, error.headers, "application/json")
