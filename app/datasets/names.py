"""Finding the column that a caller names."""

import difflib
from collections.abc import Sequence
from functools import cached_property

from ensembles.errors import InputError
from ensembles.schema import listing, name_key, quoted


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = dict.fromkeys(names)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for name in self._names:
            by_key.setdefault(name_key(name), []).append(name)
        return by_key

    def find(self, name: str, field: str) -> str:
        """The column of this name, or the only one that differs from it in case and spaces alone."""
        if name in self._names:
            return name
        if len(similar := self._by_key.get(name_key(name), [])) == 1:
            return similar[0]
        names = list(self._names)
        close = difflib.get_close_matches(name[:100], [known[:100] for known in names[:2000]], n=1)
        hint = f"Did you mean {quoted(close[0])}?" if close else f"Its columns are {listing(names)}."
        raise InputError(
            f"`{field}` names {quoted(name)}, but the table has no such column. {hint}", field=field
        )
