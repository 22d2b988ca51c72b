"""Who may make a request: the holder of a key or, while there are no keys, a program on this host."""

import ipaddress
import re
from functools import lru_cache

from starlette.types import Scope as Request

from app.auth.service import Keyring, Scope
from app.errors import Forbidden, Unauthorized
from app.http.gate import READING_METHODS

# Health checks, and pages that hold no data and ask for the key themselves.
PUBLIC_PATH = re.compile(r"/(|docs|openapi\.json|(v2/)?health/(live|ready)|(console|docs)/.*)")


def admit(keyring: Keyring, request: Request) -> None:
    """Refuse the request, or note on it the scope that `app.auth.scopes` checks."""
    method, headers = request["method"], request["headers_by_name"]
    if not keyring.required:
        _refuse_other_sites(method, headers)
        request["key_scope"] = Scope.ADMIN
        return
    held = request["key_scope"] = keyring.scope_of(headers.get(b"authorization", b""))
    if held is None and not (method in READING_METHODS and PUBLIC_PATH.fullmatch(request["path"])):
        raise Unauthorized("Send a valid API key, as `Authorization: Bearer KEY`.")


def _refuse_other_sites(method: str, headers: dict[bytes, bytes]) -> None:
    """With no key, any web page that the user opens could reach this server through the browser."""
    host = headers.get(b"host", b"")
    if not _is_loopback_authority(host):
        raise Forbidden("Without an API key, this server answers only as localhost. Set TREESERVE_API_KEY.")
    origin = headers.get(b"origin")
    if origin is not None and method not in READING_METHODS and origin.partition(b"://")[2] != host:
        raise Forbidden("Without an API key, this server refuses writes from other sites.")


@lru_cache(maxsize=64)
def _is_loopback_authority(authority: bytes) -> bool:
    return is_loopback(re.sub(r":\d*$", "", authority.decode("latin-1")).strip("[]"))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
