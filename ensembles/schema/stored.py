"""Checking the JSON that a model file holds."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ensembles.errors import ModelFileError

Form = TypeVar("Form", bound=BaseModel)


def read_stored(form: type[Form], document: Any, subject: str) -> Form:
    try:
        return form.model_validate(document)
    except ValidationError as error:
        raise ModelFileError(f"The model's {subject} is not valid: {error.errors()[0]['msg']}.") from None
