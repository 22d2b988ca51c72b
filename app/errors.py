"""The errors that the service reports."""

from collections.abc import Mapping
from types import MappingProxyType


class ServiceError(Exception):
    """A refusal that says what to do. `field` names the column or parameter; `row` counts from 0."""

    status = 500
    headers: Mapping[str, str] = MappingProxyType({})

    def __init__(self, detail: str, *, field: str | None = None, row: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field
        self.row = row


class Unauthorized(ServiceError):
    status = 401
    headers = MappingProxyType({"WWW-Authenticate": "Bearer"})


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class NotAcceptable(ServiceError):
    status = 406


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class UnsupportedMedia(ServiceError):
    status = 415


class Invalid(ServiceError):
    status = 422


class QueueFull(ServiceError):
    status = 429
    headers = MappingProxyType({"Retry-After": "10"})


class Unavailable(ServiceError):
    status = 503
    headers = MappingProxyType({"Retry-After": "2"})


class StorageFull(ServiceError):
    status = 507
