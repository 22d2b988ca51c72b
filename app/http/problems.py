"""An error as an RFC 9457 problem document."""

from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError, WrapValidator
from starlette.exceptions import HTTPException
from starlette.responses import Response

from app.errors import Invalid, ServiceError, explain
from app.process.logs import request_id

MEDIA_TYPE = "application/problem+json"
MAX_LISTED_ERRORS = 5
_PLAIN_REASONS = {
    "extra_forbidden": "no such field",
    "string_pattern_mismatch": "is not in the expected form",
}

# Another protocol's rendering of an error at this path, or None if the path is not its own.
ErrorForm = Callable[[str, ServiceError], Response | None]


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="What went wrong and what to do about it.")
    field: str | None = Field(None, description="The parameter or column at fault.")
    row: int | None = Field(None, description="The row at fault, counting from 0.")
    request_id: str | None = None


def problem_response(error: ServiceError) -> Response:
    problem = Problem(
        title=HTTPStatus(error.status).phrase,
        status=error.status,
        detail=_encodable(error.detail),
        field=error.field and _encodable(error.field),
        row=error.row,
        request_id=request_id.get(),
    )
    return Response(problem.model_dump_json(exclude_none=True), error.status, error.headers, MEDIA_TYPE)


def explain_request_error(error: Exception) -> ServiceError | None:
    """`explain`, for the framework's exceptions too."""
    if isinstance(error, RequestValidationError):
        # The first step of a location only says body, query, path or header.
        return invalid_fields([{**each, "loc": each["loc"][1:] or each["loc"]} for each in error.errors()])
    if isinstance(error, HTTPException):
        if error.__cause__ is not None and (cause := explain(error.__cause__)):
            return cause  # FastAPI wraps whatever is raised while it reads a body
        refusal = ServiceError(error.detail)
        refusal.status, refusal.headers = error.status_code, error.headers or {}
        return refusal
    return explain(error)


def invalid_fields(errors: Sequence[Any]) -> Invalid:
    """Pydantic's errors as one message. It leaves out the inputs, which may be huge or not JSON."""
    if errors[0]["type"] == "json_invalid":
        return Invalid("The body is not valid JSON.")
    reasons: dict[str, dict[str, None]] = {}
    for error in errors:
        reason = _PLAIN_REASONS.get(error["type"]) or error["msg"].removeprefix("Value error, ")
        reasons.setdefault(".".join(map(str, error["loc"])), {})[reason] = None
    listed = [f"{field}: {', or '.join(reasons[field])}" for field in list(reasons)[:MAX_LISTED_ERRORS]]
    return Invalid("; ".join(listed), field=next(iter(reasons)))


def explained(rule: str) -> WrapValidator:
    """An annotation that refuses a text with `rule`, in words, in place of the pattern that it broke."""

    def check(text: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(text)
        except ValidationError:
            raise ValueError(rule) from None

    return WrapValidator(check)


def document_problems(openapi: dict[str, Any]) -> None:
    """Replace FastAPI's validation error with the problem document, on every operation."""
    schemas = openapi["components"]["schemas"]
    schemas["Problem"] = Problem.model_json_schema()
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path in openapi["paths"].values():
        for operation in path.values():
            responses = operation["responses"]
            if responses.get("422", {}).get("description") == "Validation Error":
                del responses["422"]
            responses.setdefault("4XX", {"description": "The request was refused.", "content": content})
            responses.setdefault("5XX", {"description": "The service cannot answer now.", "content": content})


def _encodable(text: str) -> str:
    """JSON input may hold half a surrogate pair, which a message then quotes."""
    return text.encode(errors="backslashreplace").decode()
