"""Whether the programs that call one version of a model would go on working with another."""

from typing import Any, NamedTuple

from app.errors import Conflict
from app.models.tables import ModelVersion
from ensembles.schema import listing, name_key, quoted


class Interface(NamedTuple):
    """What a caller sends and gets back. `columns` maps each input's name to its type."""

    target: str
    task: str
    classes: list[Any] | None
    positive_class: Any
    columns: dict[str, str]

    @classmethod
    def of(cls, version: ModelVersion) -> "Interface":
        columns = {column["name"]: column["type"] for column in version.input_schema["columns"]}
        summary = version.summary
        return cls(summary["target"], summary["task"], summary["classes"], version.positive_class, columns)


def refuse_if_callers_break(current: ModelVersion, new: Interface, *, alias: str) -> None:
    if reasons := breaking_changes(Interface.of(current), new):
        raise Conflict(
            f"Moving {alias!r} from {current.ref} would break its callers: {'; '.join(reasons)}. "
            "To move it all the same, set `force`.",
            field="force",
        )


def breaking_changes(old: Interface, new: Interface) -> list[str]:
    reasons = _answer_changes(old, new)
    old_types = {name_key(name): kind for name, kind in old.columns.items()}
    if added := [name for name in new.columns if name_key(name) not in old_types]:
        reasons.append(f"the new version also needs {listing(added)}")
    # A categorical column takes any value, but the other types refuse what they cannot read.
    retyped = [
        name
        for name, kind in new.columns.items()
        if kind != "categorical" and old_types.get(name_key(name), kind) != kind
    ]
    if retyped:
        reasons.append(f"the new version needs another type of value in {listing(retyped)}")
    return reasons


def _answer_changes(old: Interface, new: Interface) -> list[str]:
    if name_key(new.target) != name_key(old.target):
        return [f"the new version predicts {quoted(new.target)}, not {quoted(old.target)}"]
    if new.task != old.task:
        return [f"the new version's task is {new.task}, not {old.task}"]
    kept = set(map(_as_sent, new.classes or []))
    if lost := [label for label in old.classes or [] if _as_sent(label) not in kept]:
        return [f"the new version never answers {listing(lost)}"]
    if new.positive_class is not None and new.positive_class != old.positive_class:
        return [f"its positive class is {quoted(new.positive_class)}, not {quoted(old.positive_class)}"]
    return []


def _as_sent(label: Any) -> tuple[bool, Any]:
    """In JSON, 1 and 1.0 are one label and `true` is another. To Python, all three are equal."""
    return isinstance(label, bool), label
