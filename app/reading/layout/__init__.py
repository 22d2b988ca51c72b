"""The second step: names on top, and the lines that are no rows taken out."""

from app.reading.layout.table import lay_out

__all__ = ["lay_out"]
