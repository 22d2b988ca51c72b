"""What a caller may ask of a prediction."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from app.http.problems import invalid_fields
from app.reading import ReadOptions
from ensembles.schema import DecimalMark

Options = TypeVar("Options", bound=BaseModel)


class PredictOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    strict: bool = Field(False, description="Refuse with a 422 whatever would get a warning.")
    threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Two classes: predict the positive class from this probability up.",
    )
    interval: float | None = Field(
        None, gt=0, lt=1, description="Regression: add bounds that hold this share of true values, e.g. 0.9."
    )
    keep: list[str] = Field([], description="Input columns, such as ids, to return beside the predictions.")


class PredictQuery(PredictOptions, ReadOptions):
    decimal: DecimalMark | None = Field(None, description="For numbers in text, if not as in training.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="If not as in training.")


def validated(kind: type[Options], fields: dict[str, Any]) -> Options:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None


def option_fields(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A query's or a form's fields: a list for an option that may repeat, else the last value."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in _REPEATED:
            fields.setdefault(name, []).append(value)
        else:
            fields[name] = value
    return fields


def with_form_fields(query: PredictQuery, pairs: Iterable[tuple[str, str]]) -> PredictQuery:
    """A form's field adds to an option that may repeat, and replaces any other."""
    fields = query.model_dump()
    for name, value in option_fields(pairs).items():
        fields[name] = fields[name] + value if name in _REPEATED else value
    return validated(PredictQuery, fields)


@lru_cache(maxsize=256)
def parse_query(query_string: bytes) -> tuple[str | None, PredictQuery]:
    """The `model` parameter and the options. A client sends the same few queries again and again."""
    fields = option_fields(parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True))
    return fields.pop("model", None), validated(PredictQuery, fields)


_REPEATED = {
    name
    for name, field in PredictQuery.model_fields.items()
    if isinstance(field.get_default(call_default_factory=True), list | tuple)
}
