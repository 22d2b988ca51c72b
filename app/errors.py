"""The errors that the service reports, and what other exceptions mean to a caller."""

import errno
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


def explain(error: BaseException) -> ServiceError | None:
    """What an exception means to the caller; None for a fault of ours."""
    # Imported here, because every process imports this module before it starts its children.
    from sqlalchemy import exc

    from ensembles import InputError, ModelFileError

    if isinstance(error, ServiceError):
        return error
    if isinstance(error, InputError):
        return Invalid(str(error), field=error.field, row=error.row)
    if isinstance(error, ModelFileError):
        return Invalid(str(error))
    if isinstance(error, MemoryError):
        return TooLarge("The server ran out of memory for this request. Send less, or give it more memory.")
    if _is_full_disk(error.orig if isinstance(error, exc.DBAPIError) else error):
        return StorageFull("The disk is full, so nothing was stored. Free some space and try again.")
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
        return Unavailable("The database cannot be reached. Try again shortly.")
    return None


def _is_full_disk(error: BaseException | None) -> bool:
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(error, "sqlstate", None) == "53100"  # Postgres: disk_full
    )
