"""Who may make a request: the holder of a key or, while there are no keys, a program on this host."""

import ipaddress
import re
from collections.abc import Collection
from functools import lru_cache

from starlette.types import Scope as Request

from app.auth.service import Keyring, Scope
from app.errors import Forbidden, Unauthorized
from app.http.gate import READING_METHODS

# Health checks, and pages that hold no data and ask for the key themselves.
PUBLIC_PATH = re.compile(r"/(|docs|openapi\.json|(v2/)?health/(live|ready)|(console|docs)/.*)")
PROXY_HEADERS = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"via")


def admit(keyring: Keyring, listed_origins: Collection[str], request: Request) -> None:
    """Refuse the request, or note on it the scope that `app.auth.scopes` checks."""
    method, headers = request["method"], request["headers_by_name"]
    if not keyring.required:
        _refuse_proxies(request)
        _refuse_other_sites(method, headers, listed_origins)
        request["key_scope"] = Scope.ADMIN
        return
    held = request["key_scope"] = keyring.scope_of(headers.get(b"authorization", b""))
    if held is None and not (method in READING_METHODS and PUBLIC_PATH.fullmatch(request["path"])):
        raise Unauthorized("Send a valid API key, as `Authorization: Bearer KEY`.")


def _refuse_proxies(request: Request) -> None:
    """A proxy on this host passes on the requests of anyone who can reach it.

    By default nginx adds no header and rewrites `Host`. Its one trace is that it speaks HTTP/1.0.
    """
    has_proxy_header = any(name.startswith(PROXY_HEADERS) for name in request["headers_by_name"])
    if has_proxy_header or request["http_version"] == "1.0":
        raise Forbidden(
            "Without an API key, this server refuses what looks like a proxy's request: one in HTTP/1.0, or "
            "with a forwarding header. Make a key with `treeserve keys create`, or set TREESERVE_API_KEY."
        )


def _refuse_other_sites(method: str, headers: dict[bytes, bytes], listed_origins: Collection[str]) -> None:
    """With no key, any web page that the user opens could reach this server through the browser."""
    host = headers.get(b"host", b"")
    if not _is_loopback_authority(host):
        raise Forbidden("Without an API key, this server answers only as localhost. Set TREESERVE_API_KEY.")
    origin = headers.get(b"origin")
    if origin is None or origin.partition(b"://")[2] == host or origin.decode("latin-1") in listed_origins:
        return
    # A browser hides a reply from another site's page, unless `*` has allowed every origin to read it.
    if method not in READING_METHODS or "*" in listed_origins:
        raise Forbidden(
            "Without an API key, this server refuses other sites unless TREESERVE_CORS_ORIGINS names them."
        )


@lru_cache(maxsize=64)
def _is_loopback_authority(authority: bytes) -> bool:
    return is_loopback(re.sub(r":\d*$", "", authority.decode("latin-1")).strip("[]"))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
