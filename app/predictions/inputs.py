"""From a request's body, in any format, to the model's matrix."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from app.errors import Invalid
from app.http.receiving import receive_upload
from app.predictions.json_rows import NotJson, check_size, decode, decode_exact_rows, encode_json_rows, slices
from app.predictions.options import PredictOptions, PredictQuery, option_fields, validated
from app.predictions.results import refuse_warnings
from app.reading.readers import Limits, Source, read_cells
from app.settings import Settings
from ensembles import InputError, Model
from ensembles.arrays import Floats
from ensembles.schema import Encoded, Findings, Schema, name_key, quoted

_FORMS = 'Send {"rows": [{"column": value}]}, or {"columns": [...], "data": [[...]]}, or a file.'


class Batch(NamedTuple):
    """`options` are the query's, overridden by any in the body."""

    matrix: Floats
    warnings: list[str]
    ids: dict[str, Any]
    options: PredictOptions


class _Body(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    rows: list[msgspec.Raw] | None = None
    columns: list[str] | None = None
    data: list[msgspec.Raw] | None = None
    index: msgspec.Raw = msgspec.Raw()  # pandas writes one beside columns and data
    strict: bool | None = None
    threshold: float | None = None
    interval: float | None = None
    keep: list[str] | None = None


_OPTIONS = tuple(PredictOptions.model_fields)
_BODY = msgspec.json.Decoder(_Body | list[msgspec.Raw])
_OBJECTS = re.compile(rb"\s*(\[\s*)?\{")
_ROWS_KEY = re.compile(rb'"(rows|columns)"\s*:\s*\[')


def row_width(model: Model) -> int:
    """The most values that one row takes, in the matrix or in the reply."""
    return max(len(model.schema.feature_columns), model.target.n_classes)


def read_batch(model: Model, source: Source, query: PredictQuery, settings: Settings) -> Batch:
    """The format is known by its bytes, not by a header: `curl -d` calls everything a form."""
    if isinstance(source, bytes) and _OBJECTS.match(source):
        if not query.keep and (rows := decode_exact_rows(source, model.schema.names)) is not None:
            check_size(len(rows), row_width(model), settings)
            matrix, warnings = _schema(model, query).encode_values(rows, len(rows), Findings())
            return Batch(matrix, warnings, {}, query)
        try:
            body = decode(source, _BODY, settings)
        except NotJson as error:
            # The file readers know JSON's other shapes, but would pass over a misspelt option.
            if _ROWS_KEY.search(source):
                raise Invalid(f"{error.detail} {_FORMS}") from None
        else:
            return _read_json(model, _Body(body) if isinstance(body, list) else body, query, settings)
    return _read_file(model, source, query, settings)


async def receive_batch(request: Request, model: Model) -> Batch:
    """The route checks the query for unknown parameters, since it may have some of its own."""
    settings: Settings = request.app.state.storage.settings
    upload = await receive_upload(request, None)
    in_query = [pair for pair in request.query_params.multi_items() if pair[0] in PredictQuery.model_fields]
    query = validated(PredictQuery, option_fields([*in_query, *upload.fields]))
    return await run_in_threadpool(read_batch, model, upload.content, query, settings)


async def read_request(request: Request, model: Model) -> Encoded:
    """A predict body, for a route that does something else with its rows."""
    batch = await receive_batch(request, model)
    if batch.options.strict:
        refuse_warnings(batch.warnings)
    return Encoded(batch.matrix, batch.warnings)


def _limits(settings: Settings) -> Limits:
    return replace(
        Limits.of(settings),
        max_bytes=settings.max_request_bytes,
        bytes_setting="TREESERVE_MAX_REQUEST_BYTES",
        max_rows=settings.max_request_rows,
        rows_setting="TREESERVE_MAX_REQUEST_ROWS",
        max_cells=settings.max_request_values,
        cells_setting="TREESERVE_MAX_REQUEST_VALUES",
    )


def _schema(model: Model, query: PredictQuery) -> Schema:
    if query.decimal or query.date_order:
        return model.schema.overridden(query.decimal, query.date_order)
    return model.schema


def _merged(query: PredictQuery, body: dict[str, Any]) -> PredictOptions:
    sent = {name: body[name] for name in _OPTIONS if body.get(name) is not None}
    return (
        validated(PredictOptions, {name: getattr(query, name) for name in _OPTIONS} | sent) if sent else query
    )


def _read_json(model: Model, body: _Body, query: PredictQuery, settings: Settings) -> Batch:
    rows = body.rows if body.columns is None else body.data
    if rows is None or (body.rows is not None and body.data is not None):
        raise Invalid(f"The body has no rows, or has them in two forms. {_FORMS}", field="rows")
    options = _merged(query, msgspec.structs.asdict(body))
    check_size(len(rows), row_width(model), settings)
    findings = Findings([*options.keep, model.target.name])
    matrix, warnings = encode_json_rows(_schema(model, query), rows, body.columns, findings)
    ids = _json_ids(rows, body.columns, options.keep, row_width(model)) if options.keep else {}
    return Batch(matrix, warnings, ids, options)


def _json_ids(
    rows: list[msgspec.Raw], names: list[str] | None, keep: list[str], width: int
) -> dict[str, list[Any]]:
    keys: dict[str, Any] = {name: name if names is None else _position(name, names) for name in keep}
    ids: dict[str, list[Any]] = {name: [] for name in keep}
    for values in slices(rows, width):
        for name, key in keys.items():
            try:
                ids[name] += [row[key] for row in values]
            except KeyError:
                ids[name] += [row[list(row)[_position(name, list(row), "in every row")]] for row in values]
    return ids


def _position(kept: str, names: Sequence[str], place: str = "a column of the input") -> int:
    if kept in names:
        return names.index(kept)
    keys = list(map(name_key, names))
    if name_key(kept) not in keys:
        raise Invalid(f"keep names {kept!r}, which is not {place}.", field="keep")
    return keys.index(name_key(kept))


def _read_file(model: Model, source: Source, query: PredictQuery, settings: Settings) -> Batch:
    cells = read_cells(source, limits=_limits(settings), options=query, expected=model.schema.names)
    table = cells.table
    check_size(table.num_rows, row_width(model), settings)
    options = _merged(query, cells.envelope)
    kept = {name: table.column_names[_position(name, table.column_names)] for name in options.keep}
    findings = Findings([*options.keep, model.target.name])
    findings.note_ignored(_unknown_fields(cells.envelope))
    try:
        matrix, warnings = _schema(model, query).encode(table, findings)
    except InputError as error:
        if error.row is None:
            raise
        detail = str(error).replace(f"Row {error.row}", cells.place(error.row).capitalize(), 1)
        raise Invalid(detail, field=error.field, row=error.row) from None
    ids = {name: table.column(found) for name, found in kept.items()}
    return Batch(matrix, [*cells.warnings, *warnings], ids, options)


def _unknown_fields(envelope: dict[str, Any]) -> list[str]:
    """Beside `rows` or `columns` they are misspelt options. Another program's export may hold anything."""
    known = (*_Body.__struct_fields__, "schema")  # pandas describes its columns under `schema`
    unknown = [name for name, value in envelope.items() if value is not None and name not in known]
    if unknown and envelope.keys() & {"rows", "columns"}:
        raise Invalid(f"The body has the unknown field {quoted(unknown[0])}. {_FORMS}")
    return unknown
