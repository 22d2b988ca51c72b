"""What a caller may say about a file's layout, in place of a guess."""

from typing import Annotated

from pydantic import BaseModel, Field, field_validator

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_LineNumber = Annotated[int, Field(ge=1, le=10**12)]


class ReadOptions(BaseModel):
    separator: str | None = Field(
        default=None, description="One character, or tab, space, comma, semicolon or pipe."
    )
    encoding: str | None = Field(default=None, description="A text encoding, such as cp1250 or shift_jis.")
    header_row: int | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="The line that holds the column names, from 1; 0 if none does.",
    )
    sheet: str | None = Field(default=None, description="A workbook's sheet, by name or by number from 1.")
    skip_lines: list[_LineNumber] = Field(default=[], description="Lines to leave out, counted from 1.")
    skip_malformed: bool = Field(
        default=False, description="Leave out lines with too few or too many fields."
    )

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = _SEPARATOR_NAMES.get(separator, separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError("must be one ASCII character, or tab, space, comma, semicolon or pipe")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding is not None and not is_encoding(encoding):
            raise ValueError("is not a known text encoding; try utf-8, cp1252 or shift_jis")
        return encoding


def is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True
