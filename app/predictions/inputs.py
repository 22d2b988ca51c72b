"""From a request's body, in any format, to the model's matrix."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from starlette.requests import Request

from app.errors import Invalid
from app.http.budgeting import compute, in_helper
from app.http.receiving import Upload, receive_upload
from app.predictions.json_rows import decode_exact_rows, encode_json_rows, kept_position, kept_values
from app.predictions.limits import check_size, request_limits
from app.predictions.options import PredictOptions, PredictQuery, option_fields, validated
from app.predictions.results import refuse_warnings
from app.reading import JsonRows, Limits, RawTable, is_container, lay_out, open_table, unpack
from app.reading.formats.content import view
from app.settings import Settings
from ensembles import InputError, Model
from ensembles.arrays import Floats
from ensembles.schema import Findings, Schema, quoted

_OPTIONS = tuple(PredictOptions.model_fields)
# pandas writes `index` or `schema` beside its rows.
_KNOWN_FIELDS = {*_OPTIONS, "index", "schema", "columns"}
_MEMORY_PER_WORKBOOK_BYTE = 50
_FORMS = 'Send {"rows": [{"column": value}]}, or {"columns": [...], "data": [[...]]}, or a file.'


class Batch(NamedTuple):
    """`options` are the query's, overridden by any in the body."""

    matrix: Floats
    warnings: list[str]
    findings: Findings
    ids: dict[str, Any]
    options: PredictOptions


def read_batch(model: Model, upload: Upload, query: PredictQuery, settings: Settings) -> Batch:
    """The format is known by its bytes, not by a header: `curl -d` calls everything a form."""
    content, encoding = upload.content, query.encoding or upload.charset or "utf-8"
    may_be_exact = not query.keep and encoding.lower() == "utf-8"
    if may_be_exact and (rows := decode_exact_rows(content, model.schema.names)) is not None:
        check_size(len(rows), model, settings)
        findings = Findings()
        return Batch(*_schema(model, query).encode_values(rows, len(rows), findings), findings, {}, query)
    limits = request_limits(settings)
    unpacked = unpack(content, limits)
    read = partial(_open, limits=limits, query=query, charset=upload.charset, names=model.schema.names)
    if is_container(unpacked):
        # A workbook's reader holds the GIL, and aborts its process if memory runs out.
        opened = in_helper(
            partial(read, content), expected_bytes=_MEMORY_PER_WORKBOOK_BYTE * len(view(unpacked))
        )
    else:
        opened = read(unpacked)
    if isinstance(opened, JsonRows):
        return _read_json_rows(model, opened, query, settings)
    return _read_table(model, opened, query, settings)


def _open(
    content: bytes | Path, *, limits: Limits, query: PredictQuery, charset: str | None, names: Sequence[str]
) -> JsonRows | RawTable:
    opened = open_table(content, limits, query, charset)
    # In JSON Lines, as in other files, a value that a row lacks is a blank. In a document it is a mistake.
    if isinstance(opened, JsonRows) and opened.format == "json":
        return opened
    return lay_out(opened, limits, query, names)


async def read_request(request: Request, model: Model) -> Batch:
    """A predict body, for a route that does something else with its rows and has parameters of its own."""
    settings: Settings = request.app.state.storage.settings
    upload = await receive_upload(request, None)
    in_query = [pair for pair in request.query_params.multi_items() if pair[0] in PredictQuery.model_fields]
    query = validated(PredictQuery, option_fields([*in_query, *upload.fields]))
    batch = await compute(read_batch, model, upload, query, settings)
    if batch.options.strict:
        refuse_warnings(batch.warnings)
    return batch


def _schema(model: Model, query: PredictQuery) -> Schema:
    if query.decimal or query.date_order:
        return model.schema.overridden(query.decimal, query.date_order)
    return model.schema


def _read_json_rows(model: Model, rows: JsonRows, query: PredictQuery, settings: Settings) -> Batch:
    check_size(len(rows.rows), model, settings)
    fields = {name: value for name, value in rows.envelope.items() if value is not None}
    options: PredictOptions = query
    if sent := {name: fields[name] for name in _OPTIONS if name in fields}:
        options = validated(PredictOptions, {name: getattr(query, name) for name in _OPTIONS} | sent)
    findings = Findings([*options.keep, model.target.name])
    if unknown := [name for name in fields if name not in _KNOWN_FIELDS]:
        # In our own two forms it is a misspelt option. Another program's export may hold anything.
        if rows.key == "rows" or (rows.key == "data" and rows.names is not None):
            raise Invalid(f"The body has the unknown field {quoted(unknown[0])}. {_FORMS}")
        findings.note_ignored(unknown)
    matrix = encode_json_rows(_schema(model, query), rows, findings)
    return Batch(matrix, findings.warnings(), findings, kept_values(rows, options.keep), options)


def _read_table(model: Model, raw: RawTable, query: PredictQuery, settings: Settings) -> Batch:
    table = raw.table
    check_size(table.num_rows, model, settings)
    ids = {name: table.column(kept_position(name, table.column_names)) for name in query.keep}
    if raw.null_text and not model.schema.has_ranges:
        # A model from before ranges were kept also learned NA alike with and without quotes.
        table = pa.table([column.fill_null(raw.null_text) for column in table.columns], table.column_names)
    findings = Findings([*query.keep, model.target.name])
    try:
        matrix, warnings = _schema(model, query).encode(table, findings)
    except InputError as error:
        if error.row is None:
            raise
        detail = str(error).replace(f"Row {error.row}", raw.place(error.row).capitalize(), 1)
        raise Invalid(detail, field=error.field, row=error.row) from None
    return Batch(matrix, [*raw.warnings, *warnings], findings, ids, query)
