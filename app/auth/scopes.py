"""Route dependencies for the scopes above `predict`, which every valid key has."""

from fastapi import Depends, Request

from app.auth.service import Scope
from app.errors import Forbidden


def check_scope(request: Request, needed: Scope) -> None:
    held: Scope = request.scope["key_scope"]  # set by `admit`
    if not held.includes(needed):
        raise Forbidden(f"This needs a key with the {needed} scope; yours has {held}.")


async def _train(request: Request) -> None:
    check_scope(request, Scope.TRAIN)


async def _admin(request: Request) -> None:
    check_scope(request, Scope.ADMIN)


TRAIN = Depends(_train)
ADMIN = Depends(_admin)
