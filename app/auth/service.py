"""Creating, revoking and recognising API keys."""

import hashlib
import secrets
from enum import StrEnum

import sqlalchemy as sa

from app.auth.tables import ApiKey
from app.errors import NotFound
from app.settings import Settings
from app.storage.database import Database, now


class Scope(StrEnum):
    """Each scope includes those before it."""

    PREDICT = "predict"
    TRAIN = "train"
    ADMIN = "admin"

    def includes(self, other: "Scope") -> bool:
        return list(Scope).index(self) >= list(Scope).index(other)


def create_key(database: Database, *, name: str, scope: Scope) -> tuple[ApiKey, str]:
    """The key's row and its secret, which is not stored."""
    secret = f"ts_{secrets.token_urlsafe(32)}"
    key = ApiKey(name=name, scope=scope.value, sha256=_digest(secret.encode()))
    with database.write() as session:
        session.add(key)
    return key, secret


def list_keys(database: Database) -> list[ApiKey]:
    with database.read() as session:
        return list(session.scalars(sa.select(ApiKey).order_by(ApiKey.created_at)))


def revoke_key(database: Database, key_id: str) -> None:
    with database.write() as session:
        key = session.get(ApiKey, key_id)
        if key is None:
            raise NotFound(f"There is no key with the id {key_id!r}.")
        key.revoked_at = key.revoked_at or now()


class Keyring:
    """The valid keys, held in memory so that checking one needs no database."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._configured: dict[str, ApiKey] = {}
        if settings.api_key is not None:
            digest = _digest(settings.api_key.get_secret_value().encode())
            self._configured[digest] = ApiKey(name="TREESERVE_API_KEY", scope=Scope.ADMIN)
        self.required = bool(self._configured)
        self.refresh()

    def refresh(self) -> None:
        keys = list_keys(self._database)
        valid = {key.sha256: key for key in keys if not key.revoked_at} | self._configured
        self._scopes = {digest: Scope(key.scope) for digest, key in valid.items()}
        self._names = {digest: key.name for digest, key in valid.items()}
        # Revoked keys count: revoking the last one must not open the door.
        self.required = self.required or bool(keys)

    def scope_of(self, authorization: bytes) -> Scope | None:
        return self._scopes.get(_bearer_digest(authorization))

    def name_of(self, authorization: bytes) -> str | None:
        return self._names.get(_bearer_digest(authorization))


def _bearer_digest(authorization: bytes) -> str:
    scheme, _, secret = authorization.partition(b" ")
    return _digest(secret.strip()) if scheme.lower() == b"bearer" else ""


def _digest(secret: bytes) -> str:
    # A generated key has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret).hexdigest()
