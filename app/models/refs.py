"""References to models: `churn:3`, `churn@staging`, `churn@latest`, or `churn` for `churn@default`."""

import re
import zlib
from typing import Annotated, NamedTuple

from pydantic import StringConstraints

from app.errors import Invalid
from app.http.problems import explained

DEFAULT, LATEST = "default", "latest"
MAX_NAME_LENGTH = 64
_NAME = rf"[A-Za-z0-9][A-Za-z0-9._-]{{0,{MAX_NAME_LENGTH - 1}}}"
_REF = re.compile(rf"({_NAME})(?::([1-9][0-9]{{0,8}})|@({_NAME}))?")

Name = Annotated[
    str,
    StringConstraints(pattern=f"^{_NAME}$"),
    explained(
        f"must be up to {MAX_NAME_LENGTH} letters (A to Z), digits, dots, dashes and underscores, "
        "with no spaces, and start with a letter or digit"
    ),
]
ModelReference = Annotated[
    str, StringConstraints(pattern=f"^{_REF.pattern}$"), explained("must be NAME, NAME:VERSION or NAME@ALIAS")
]


class Ref(NamedTuple):
    name: str
    version: int | None
    alias: str | None


def parse_ref(text: str) -> Ref:
    match = _REF.fullmatch(text)
    if match is None:
        raise Invalid("A model is referred to as NAME, NAME:VERSION or NAME@ALIAS.", field="ref")
    name, version, alias = match.groups()
    return Ref(name, int(version) if version else None, alias)


def name_from(text: str) -> str:
    """The nearest valid model name. A digest stands in for lost letters, lest unrelated models share it."""
    name = "-".join(re.findall("[a-z0-9]+", text.lower())) or "model"
    if text.isascii() and len(name) <= MAX_NAME_LENGTH:
        return name
    return f"{name[: MAX_NAME_LENGTH - 9]}-{zlib.crc32(text.encode(errors='replace')):08x}"
