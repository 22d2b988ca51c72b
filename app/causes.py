"""What an exception from the engine, the database or the disk means to a caller."""

import errno

from sqlalchemy import exc

from app.errors import Invalid, ServiceError, StorageFull, Unavailable
from ensembles import InputError, ModelFileError


def explain(error: BaseException) -> ServiceError | None:
    """What an exception means to the caller; None for a fault of ours."""
    if isinstance(error, ServiceError):
        return error
    if isinstance(error, InputError):
        return Invalid(str(error), field=error.field, row=error.row)
    if isinstance(error, ModelFileError):
        return Invalid(f"The model file is not valid: {error}")
    if _is_full_disk(error):
        return StorageFull("The disk is full, so nothing was stored. Free some space and try again.")
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
        return Unavailable("The database cannot be reached. Try again shortly.")
    return None


def _is_full_disk(error: BaseException) -> bool:
    if isinstance(error, exc.DBAPIError):
        return (
            getattr(error.orig, "sqlite_errorname", None) == "SQLITE_FULL"
            or getattr(error.orig, "sqlstate", None) == "53100"  # Postgres: disk_full
        )
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
