from datetime import datetime

from pydantic import BaseModel, Field

from ensembles.drift import Drift


class Period(BaseModel):
    """One hour's rows alone."""

    start: datetime
    n_rows: int
    distance: float = Field(description="That of the column that is furthest from training.")
    n_drifted: int = Field(description="The number of columns that had drifted.")
    expected_error: float | None


class LiveDrift(Drift):
    model: str
    periods: list[Period] = Field(description="The hours in which there were rows, oldest first.")
