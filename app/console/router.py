"""The console's files. They hold no data, so they need no key."""

import base64
import hashlib
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

# Located, not imported: only the package's JavaScript is used.
_PLOTLY = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
_pages = StaticFiles(directory=Path(__file__).with_name("static"))
_library = StaticFiles(directory=_PLOTLY.parent)


@cache
def _policy() -> str:
    # Plotly adds an empty style element, and one for its maps. Just those two are allowed, by their hashes.
    sheets = [b"", *re.findall(rb"\.textContent=`(\.maplibregl-[^`]*)`", _PLOTLY.read_bytes())]
    hashes = " ".join(
        f"'sha256-{base64.b64encode(hashlib.sha256(sheet).digest()).decode()}'" for sheet in sheets
    )
    return (
        f"default-src 'none'; script-src 'self'; style-src 'self' {hashes}; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


@router.get("/")
async def page(request: Request) -> Response:
    return await console_file("index.html", request)


@router.get("/docs")
async def reference(request: Request) -> Response:
    return await console_file("reference.html", request)


@router.get("/console/{name:path}")
async def console_file(name: str, request: Request) -> Response:
    response = await (_library if name == _PLOTLY.name else _pages).get_response(name, request.scope)
    # no-cache means "ask first": an unchanged file costs a 304, and an upgrade shows at once.
    response.headers["Cache-Control"] = "no-cache"
    response.headers["X-Content-Type-Options"] = "nosniff"
    if name.endswith("index.html"):
        response.headers["Content-Security-Policy"] = _policy()
    return response
