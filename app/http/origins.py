"""Letting the web pages of other origins call the API (CORS)."""

from collections.abc import Collection

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp


def allow_origins(app: ASGIApp, origins: Collection[str]) -> ASGIApp:
    """This goes outside the gate: a browser's preflight request has no key, and a page must see a 401."""
    if not origins:
        return app
    # A key travels in a header that the page sets itself, so no cookies or other credentials are allowed.
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["*"],
        allow_private_network=True,
    )
