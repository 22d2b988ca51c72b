"""The errors that the engine raises on purpose."""


class InputError(ValueError):
    """Data or a parameter that cannot be used. `field` names the column or parameter; `row` counts from 0."""

    def __init__(self, message: str, *, field: str | None = None, row: int | None = None) -> None:
        super().__init__(message)
        self.field = field
        self.row = row


class ModelFileError(ValueError):
    """Bytes that are not a whole, valid model file."""
