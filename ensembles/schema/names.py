"""Column names: the words in them, and matching those of a request to those of a model."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence

from ensembles.errors import InputError
from ensembles.schema.findings import listing, name_key, quoted

BIRTH_NAME = re.compile("birth|born|(?<![a-z])(dob|bday)(?![a-z])|geburt|naiss|nacim|nasc", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def words_of(name: str) -> list[str]:
    """In lower case, from snake_case, camelCase or spaces."""
    return [word.lower() for word in _WORD.findall(name)]


def check_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise InputError(f"More than one column is named {quoted(name)}. Rename or remove one.", field=name)


def match_names(
    wanted: Sequence[str], given: Sequence[str], row: int | None = None
) -> tuple[list[int], list[str]]:
    """Where each wanted name stands among those given, and the given names that are left over."""
    spare = {name: position for position, name in enumerate(given)}
    if len(spare) < len(given):
        known = set(wanted)
        check_distinct([name for name in given if name in known])
    positions = [spare.pop(name, -1) for name in wanted]
    if -1 in positions:
        by_key: dict[str, list[str]] = {}
        for name in spare:
            by_key.setdefault(name_key(name), []).append(name)
        absent = {index: name_key(wanted[index]) for index, found in enumerate(positions) if found < 0}
        claims = Counter(absent.values())
        for index, key in absent.items():
            if claims[key] == 1 and len(by_key.get(key, ())) == 1:
                positions[index] = spare.pop(by_key[key][0])
    if -1 in positions:
        missing = [name for name, found in zip(wanted, positions, strict=True) if found < 0]
        raise _missing_columns(missing, list(spare), row)
    return positions, list(spare)


def _missing_columns(missing: list[str], spare: list[str], row: int | None) -> InputError:
    subject = "The input" if row is None else f"Row {row}"
    close = difflib.get_close_matches(missing[0][:100], [name[:100] for name in spare[:200]], n=1)
    hint = f" Is {quoted(close[0])} meant to be {quoted(missing[0])}?" if close else ""
    return InputError(
        f"{subject} lacks the column{'s' * (len(missing) > 1)} {listing(missing)}, which the model needs."
        f"{hint} Send null, or an empty cell, for a value that is not known.",
        field=missing[0],
        row=row,
    )
