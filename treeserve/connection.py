"""Requests to one server, repeated only where a repeat can do no harm."""

import random
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import tenacity

from treeserve.errors import ApiError, UnreachableError

_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_BUSY = 429
_TEMPORARY_FAILURES = (502, 503, 504)
_LONGEST_PAUSE = 30
_BACK_OFF = tenacity.wait_random_exponential(multiplier=0.25, min=0.125)
_CONNECT_SECONDS = 10
_PAGE_SIZE = 200
_CHUNK_BYTES = 2**20


def path(*segments: str | int) -> str:
    """A URL path in which each segment stays one segment, whatever it holds."""
    texts = [str(segment) for segment in segments]
    if not all(text.strip(".") for text in texts):
        raise ValueError("A name or id cannot be empty, or only dots.")
    return "".join(f"/{quote(text, safe=':@')}" for text in texts)


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Connection:
    def __init__(self, url: str, api_key: str | None, *, timeout: float, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError("The server's URL must begin with http:// or https://.")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            # httpx would refuse it too, but with the key in its message.
            raise ValueError("The API key holds a character that cannot be sent in a header.")
        self._retries = retries
        try:
            self._http = httpx.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
                timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            )
        except httpx.InvalidURL as error:
            raise ValueError(f"The server's URL is not valid: {error}") from None

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        url: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        body: bytes | Path | None = None,
        repeatable: bool = False,
        stream: bool = False,
    ) -> httpx.Response:
        """A successful reply. `repeatable` marks a POST that may reach the server twice."""
        repeatable = repeatable or method in ("GET", "PUT")
        headers = dict(headers or {})
        if body is not None:
            headers["Content-Type"] = "application/octet-stream"
        if isinstance(body, Path):
            if body.is_file():
                headers["Content-Length"] = str(body.stat().st_size)
            else:
                body = body.read_bytes()  # A pipe can be read only once.

        def send_once() -> httpx.Response:
            content = _chunks(body) if isinstance(body, Path) else body
            request = self._http.build_request(
                method, url, params=given(**params or {}), headers=headers, json=json, content=content
            )
            reply = self._http.send(request, stream=stream)
            if not reply.is_success:
                reply.read()
            return reply.raise_for_status()

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: _may_retry(error, repeatable)),
            stop=tenacity.stop_after_attempt(1 + self._retries),
            wait=_pause,
            reraise=True,
        )
        try:
            return retrying(send_once)
        except httpx.TransportError as error:
            raise self._unreachable(error) from error
        except httpx.HTTPStatusError as error:
            raise _refusal(error.response) from None

    def json(self, method: str, url: str, **request: Any) -> Any:
        reply = self.send(method, url, **request)
        if "json" not in reply.headers.get("Content-Type", ""):
            raise _refusal(reply)
        return reply.json()

    def items(self, url: str, **params: Any) -> Iterator[Any]:
        """Every item of a paged collection, fetched as it is needed."""
        offset = 0
        while True:
            page = self.json("GET", url, params={**params, "limit": _PAGE_SIZE, "offset": offset})
            yield from page["items"]
            offset += _PAGE_SIZE
            if offset >= page["total"]:
                return

    def download(self, url: str, destination: Path, **params: Any) -> None:
        """The destination is replaced only by a whole file."""
        partial = destination.with_name(f".{destination.name}.{random.getrandbits(32):x}.part")
        try:
            with (
                closing(self.send("GET", url, params=params, stream=True)) as reply,
                partial.open("xb") as file,
            ):
                file.writelines(reply.iter_bytes())
            partial.replace(destination)
        except httpx.TransportError as error:
            raise self._unreachable(error) from error
        finally:
            partial.unlink(missing_ok=True)

    def _unreachable(self, error: httpx.TransportError) -> UnreachableError:
        server = self._http.base_url.copy_with(userinfo=b"")
        return UnreachableError(f"No reply from {server}: {str(error) or type(error).__name__}")


def _may_retry(error: BaseException, repeatable: bool) -> bool:
    """Any request is sent again if the server cannot have acted on it; a repeatable one, if it may have."""
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        return status == _BUSY or (repeatable and status in _TEMPORARY_FAILURES)
    return isinstance(error, httpx.TransportError if repeatable else _NOT_SENT)


def _pause(attempt: tenacity.RetryCallState) -> float:
    """A random pause that grows with each attempt, on top of any that the server asked for."""
    error = attempt.outcome and attempt.outcome.exception()
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return min(_BACK_OFF(attempt) + (int(asked) if asked.isdecimal() else 0), _LONGEST_PAUSE)


def _chunks(file_path: Path) -> Iterator[bytes]:
    with file_path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _refusal(reply: httpx.Response) -> ApiError:
    if reply.headers.get("Content-Type", "").startswith("application/problem+json"):
        return ApiError(reply.status_code, reply.json())
    detail = (
        f"The reply, {reply.status_code} {reply.reason_phrase}, is not treeserve's. Check the URL or proxy."
    )
    return ApiError(reply.status_code, {"detail": detail})
