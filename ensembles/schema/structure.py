"""Finds what ties a table's rows together: a timeline, or entities with a few rows each.

Rows that are tied resemble each other more than they resemble the rows that a model will be asked about. A
model that is scored on some of them after training on the others looks better than it is.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ensembles.arrays import Floats, Offsets
from ensembles.errors import InputError
from ensembles.schema.column import Column
from ensembles.schema.findings import Findings, quoted
from ensembles.schema.names import BIRTH_NAME, words_of
from ensembles.schema.schema import Schema

MAX_COLUMNS_EXAMINED = 1_000

LEAST_ROWS_IN_TIME = 30
LEAST_MOMENTS = 4
ROWS_SHARING_A_DATE = 5
# Eleven years of days. Dates that are spread wider, in no order, describe people or things.
MOST_SHARED_DATES = 4_000
_SECONDS_A_DAY = 86_400
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PERIOD_WORDS = {"year", "quarter", "month", "week", "day", "date", "period", "timestamp"}
# Times that are kept as numbers: days such as 20240331, and Unix times in seconds or milliseconds.
_COMPACT_DATES = (1900_01_01, 2100_12_31)
_UNIX_TIMES = [(1e9, 2.2e9), (1e12, 2.2e12)]

LEAST_ENTITIES = 10
MOST_ROWS_AN_ENTITY = 25
_MAX_COMPARED_FEATURES = 20
_IDENTIFIER_WORDS = {"id", "uid", "uuid", "guid", "key"}
_PERSON_WORDS = {
    *("patient", "subject", "participant", "respondent", "person", "individual", "household", "speaker"),
    *("customer", "client", "user", "member", "student", "employee", "donor", "applicant", "mrn"),
}
_NUMBER_WORDS = {"no", "nr", "nbr", "num", "number", "code", "name"}


class Guess(NamedTuple):
    """The column that was taken for the rows' times or groups, and a clause that says why."""

    column: str
    reason: str


class Candidate(NamedTuple):
    """An encoded column that might hold times or groups."""

    name: str
    values: Floats
    is_date: bool
    n_levels: int
    is_feature: bool


def candidates_in(schema: Schema, matrix: Floats, *, are_features: bool) -> Iterator[Candidate]:
    dates = set(schema.feature_columns[len(schema.names) :].tolist())
    for at, name in enumerate(schema.names[:MAX_COLUMNS_EXAMINED]):
        n_levels = int(schema.feature_levels[at])
        if (
            n_levels >= LEAST_MOMENTS
            and (times := _dates_in_text(schema.columns[at], matrix[:, at])) is not None
        ):
            yield Candidate(name, times, True, 0, are_features)
        elif (
            at in dates
            or n_levels >= LEAST_ENTITIES
            or may_show_structure(name, matrix[0, at])
            or (at == 0 and are_features)  # An id usually stands first, whatever its name.
        ):
            yield Candidate(name, matrix[:, at], at in dates, n_levels, are_features)


def _dates_in_text(column: Column, codes: Floats) -> Floats | None:
    """Each row's time, if the levels are ISO dates, which a DataFrame often holds as text."""
    if not all(_ISO_DATE.match(level) for level in column.levels):
        return None
    try:
        times = Column(column.name, "datetime").read_all(pa.array([*column.levels, None]), Findings())
    except InputError:
        return None
    return times[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def may_show_structure(name: str, number: float) -> bool:
    """Whether a column of plain numbers could hold times or groups, by its name and any one of them."""
    if any(low <= number <= high for low, high in (_COMPACT_DATES, *_UNIX_TIMES)):
        return True
    words = words_of(name)
    return _names_a_period(words) or _names_an_identifier(words) or _names_a_person(words)


def _names_a_period(words: list[str]) -> bool:
    return bool(words) and words[-1] in _PERIOD_WORDS


def _names_an_identifier(words: list[str]) -> bool:
    return bool(words) and (words[-1] in _IDENTIFIER_WORDS or words[0] == "id")


def _names_a_person(words: list[str]) -> bool:
    """True of `patient`, `CustomerID` and `subject_no`, but not of `patient_age`."""
    others = [word.removesuffix("id") for word in words if word not in _IDENTIFIER_WORDS | _NUMBER_WORDS]
    return len(others) == 1 and others[0] in _PERSON_WORDS


def find_timeline(candidates: Sequence[Candidate]) -> tuple[Guess, Floats] | None:
    """The column that the table runs in time by, with each row's time. Dates go before numbers."""
    columns = list(filter(_could_be_times, [*candidates, *_years_with_months(candidates)]))
    for tell_reason in (_in_order_of_date, _sharing_dates, _forming_a_series, _in_order_of_period):
        for column in columns:
            if reason := tell_reason(column, _known(column.values)):
                return Guess(column.name, reason), np.array(column.values)
    return None


def _years_with_months(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Two or three years are too few to validate on, so a column of months divides them."""
    numbers = {words_of(one.name)[-1]: one for one in candidates if _is_numbered_period(one)}
    if "year" not in numbers or "month" not in numbers or len(np.unique(_known(numbers["year"].values))) < 2:
        return []
    return [numbers["year"]._replace(values=12 * numbers["year"].values + numbers["month"].values)]


def _is_numbered_period(column: Candidate) -> bool:
    return not (column.is_date or column.n_levels) and _names_a_period(words_of(column.name))


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _could_be_times(column: Candidate) -> bool:
    if column.n_levels or BIRTH_NAME.search(column.name):
        return False
    times = _known(column.values)
    if len(times) < max(LEAST_ROWS_IN_TIME, 0.9 * len(column.values)):
        return False
    if not (column.is_date or _is_numbered_period(column) or _are_timestamps(times, column.name)):
        return False
    is_time_of_day = column.is_date and 0 <= times.min() <= times.max() < _SECONDS_A_DAY
    return not is_time_of_day and len(np.unique(times)) >= LEAST_MOMENTS


def _are_timestamps(numbers: Floats, name: str) -> bool:
    first, last = numbers.min(), numbers.max()
    if _COMPACT_DATES[0] <= first <= last <= _COMPACT_DATES[1]:
        months, days = np.divmod(numbers % 10_000, 100)
        return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())
    is_identifier = (_IDENTIFIER_WORDS | _NUMBER_WORDS).intersection(words_of(name))
    return not is_identifier and any(low <= first <= last <= high for low, high in _UNIX_TIMES)


def _are_evenly_spaced(distinct: Floats) -> bool:
    """Most sorted values lie one step apart. A step may vary a little, as the length of a month does."""
    gaps = np.diff(distinct)
    return bool(np.median(gaps) <= 1.2 * gaps.min())


def _share_in_order(times: Floats) -> tuple[float, int]:
    """Of the steps that change the time: the share that go the commoner way, and their number."""
    steps = np.diff(times)
    forward, backward = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
    return max(forward, backward) / (forward + backward), forward + backward


def _in_order_of_date(column: Candidate, times: Floats) -> str | None:
    if not column.is_date:
        return None
    # In a table sorted by entity and then by date, only the step from one entity to the next goes back.
    # In a shuffled table half of the steps do, give or take 1 / sqrt(12 steps).
    share, n_steps = _share_in_order(times)
    if share < max(0.6, 0.5 + 4 / np.sqrt(12 * n_steps)):
        return None
    return f"the rows are in order of {quoted(column.name)}"


def _sharing_dates(column: Candidate, times: Floats) -> str | None:
    most_dates = min(len(times) / ROWS_SHARING_A_DATE, MOST_SHARED_DATES)
    if not column.is_date or len(np.unique(times)) > most_dates:
        return None
    return f"many rows share each date in {quoted(column.name)}"


def _forming_a_series(column: Candidate, times: Floats) -> str | None:
    """A row or a few for each day, though shuffled. Dates that fall at random leave gaps or pile up."""
    if not column.is_date:
        return None
    moments, sizes = np.unique(times, return_counts=True)
    if not _are_evenly_spaced(moments) or np.median(sizes) < sizes.max():
        return None
    return f"the dates in {quoted(column.name)} follow each other at regular steps"


def _in_order_of_period(column: Candidate, times: Floats) -> str | None:
    # A number that ever steps back may be a day of the month, which comes round again.
    if _share_in_order(times)[0] < 1:
        return None
    return f"the rows are in order of {quoted(column.name)}"


def find_entities(
    candidates: Sequence[Candidate], schema: Schema, matrix: Floats, times: Floats | None
) -> tuple[Guess, Floats] | None:
    """The column that identifies entities with a few rows each, with each row's code in it."""
    for column in candidates:
        if column.is_date or not _could_be_entities(column, candidates):
            continue
        codes, sizes = np.unique(_known(column.values), return_counts=True)
        if not _have_few_rows_each(sizes, len(column.values)):
            continue
        words = words_of(column.name)
        if _names_a_person(words) or (
            _are_a_sample(sizes, times)
            and (_names_an_identifier(words) or _have_similar_rows(column, codes, sizes, schema, matrix))
        ):
            reason = (
                f"{quoted(column.name)} identifies {len(sizes):,} entities "
                f"with about {sizes.mean():.0f} rows each"
            )
            return Guess(column.name, reason), column.values
    return None


def _could_be_entities(column: Candidate, candidates: Sequence[Candidate]) -> bool:
    words = words_of(column.name)
    if not column.n_levels:
        return not (_names_a_period(words) or (_known(column.values) % 1).any())
    # Beside a feature with still more levels, a row pairs two things, such as a manager and a resource.
    # Both will come up again, and are what the model has to learn from.
    finest = max((other.n_levels for other in candidates if other.is_feature), default=0)
    return _names_a_person(words) or column.n_levels >= finest


def _have_few_rows_each(sizes: Offsets, n_rows: int) -> bool:
    """Whether many rows share their entity with another, and hardly any belong to a large one."""
    return bool(
        len(sizes) >= LEAST_ENTITIES
        and sizes[sizes > 1].sum() >= n_rows / 3
        and sizes[sizes > MOST_ROWS_AN_ENTITY].sum() <= n_rows / 10
    )


def _are_a_sample(sizes: Offsets, times: Floats | None) -> bool:
    """Whether new rows will bring new entities. A few dozen shops, or shops seen on every date, come back."""
    if times is not None and sizes.mean() >= 0.8 * len(np.unique(times)):
        return False
    return bool(len(sizes) > 10 * sizes.mean())


def _have_similar_rows(
    column: Candidate, codes: Floats, sizes: Offsets, schema: Schema, matrix: Floats
) -> bool:
    """Whether most numeric features vary far less within an entity than from one to another."""
    is_numeric = schema.feature_levels[: len(schema.names)] == 0
    numeric = [at for at in np.flatnonzero(is_numeric) if schema.names[at] != column.name]
    numeric = numeric[:_MAX_COMPARED_FEATURES]
    if len(numeric) < 3 or sizes[sizes > 1].sum() < 0.8 * len(column.values):
        return False
    if not column.n_levels and not _are_evenly_spaced(codes):  # Numbers must look like serial numbers.
        return False
    rows = np.argsort(column.values, kind="stable")[: sizes.sum()]  # Blanks sort last.
    is_within = np.diff(column.values[rows]) == 0
    # Rows with the same measurement are alike too, but no more so than rows with the next one up.
    others = np.random.default_rng(0).permutation(rows) if column.n_levels else rows[np.cumsum(sizes) - 1]
    n_similar = 0
    for values in matrix.T[numeric]:
        within = np.nan_to_num(np.abs(np.diff(values[rows])))[is_within]
        between = np.nan_to_num(np.abs(np.diff(values[others])))
        n_similar += bool(within.mean() < 0.5 * between.mean())
    return n_similar > len(numeric) / 2
