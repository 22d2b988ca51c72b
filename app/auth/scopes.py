"""Route dependencies for the scopes above `predict`, which every valid key has."""

from typing import Annotated

from fastapi import Depends, Request

from app.auth.service import Keyring, Scope
from app.errors import Forbidden


def has_scope(request: Request, needed: Scope) -> bool:
    held: Scope = request.scope["key_scope"]  # set by `admit`
    return held.includes(needed)


def check_scope(request: Request, needed: Scope) -> None:
    if not has_scope(request, needed):
        raise Forbidden(f"This needs a key with the {needed} scope; yours has {request.scope['key_scope']}.")


async def _train(request: Request) -> None:
    check_scope(request, Scope.TRAIN)


async def _admin(request: Request) -> None:
    check_scope(request, Scope.ADMIN)


async def _key_name(request: Request) -> str | None:
    keyring: Keyring = request.app.state.keyring
    return keyring.name_of(request.headers.get("authorization", "").encode("latin-1"))


KeyName = Annotated[str | None, Depends(_key_name)]  # None on a server without keys
TRAIN = Depends(_train)
ADMIN = Depends(_admin)
