"""One Open Inference Protocol `infer` call."""

import io
import zlib
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from app.errors import Invalid, TooLarge, UnsupportedMedia
from app.models.cache import LoadedModel
from app.predictions.inputs import Batch
from app.predictions.limits import TABLE_COPIES, check_size, request_limits
from app.predictions.options import PredictOptions, validated
from app.predictions.replies import to_json
from app.predictions.service import predict_batch
from app.process.budget import need
from app.protocols.tensors import Input, Parameters, datatype_of, read_tensors, to_bytes
from app.reading import decode_json
from app.settings import Settings
from ensembles import Model
from ensembles.schema import Encoded, Findings


class _Output(msgspec.Struct):
    name: str
    parameters: Parameters | None = None


class _Request(msgspec.Struct):
    inputs: list[Input]
    id: str | None = None
    outputs: list[_Output] | None = None
    parameters: dict[str, Any] | None = None


_REQUEST = msgspec.json.Decoder(_Request)
_BLOCK_BYTES = 2**24
_OPTIONS = {"strict", "threshold", "interval"}


def infer(
    loaded: LoadedModel, body: bytes, encoding: str, json_length: int | None, settings: Settings
) -> tuple[bytes, int | None]:
    """The reply's body and, if tensors follow its JSON, the length of that."""
    body = _decompressed(body, encoding, settings.max_request_bytes)
    json_length = json_length or len(body)
    request = decode_json(body[:json_length], _REQUEST.decode, request_limits(settings))
    _refuse_extensions(request)
    parameters = request.parameters or {}
    options = validated(PredictOptions, {name: parameters[name] for name in _OPTIONS & parameters.keys()})
    findings = Findings()
    matrix, warnings = _encode(
        loaded.model, request.inputs, memoryview(body)[json_length:], findings, settings
    )
    result = predict_batch(loaded, Batch(matrix, warnings, findings, {}, options), settings)
    arrays = {
        "predict": result.predictions,
        "predict_proba": result.probabilities,
        "lower": result.lower,
        "upper": result.upper,
    }
    outputs, binary = _outputs(request, {name: array for name, array in arrays.items() if array is not None})
    reply: dict[str, Any] = {
        "model_name": loaded.name,
        "model_version": str(loaded.version),
        "outputs": outputs,
    }
    if request.id is not None:
        reply["id"] = request.id
    if warnings:
        reply["parameters"] = {"warnings": " ".join(warnings)}
    header = to_json(reply, result.answers.size)
    return b"".join([header, *binary]), len(header) if binary else None


def _decompressed(body: bytes, encoding: str, most: int) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "deflate"):
        raise UnsupportedMedia("Content-Encoding may be gzip or deflate.")
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
    unpacked = io.BytesIO()
    try:
        while unpacked.tell() <= most and (block := stream.decompress(body, _BLOCK_BYTES)):
            need("table", TABLE_COPIES * (unpacked.tell() + len(block)))
            unpacked.write(block)
            body = stream.unconsumed_tail
    except zlib.error:
        raise Invalid(f"The body is not valid {encoding} data.") from None
    if unpacked.tell() > most:
        raise TooLarge(f"The body is over {most:,} bytes once unpacked (TREESERVE_MAX_REQUEST_BYTES).")
    if not stream.eof:
        raise Invalid(f"The {encoding} data is cut short.")
    return unpacked.getvalue()


def _refuse_extensions(request: _Request) -> None:
    tensors: list[Input | _Output] = [*request.inputs, *(request.outputs or ())]
    for tensor in tensors:
        if tensor.parameters and tensor.parameters.shared_memory_region is not None:
            raise Invalid("Shared memory is not supported. Send the tensors in the request.")
        if tensor.parameters and tensor.parameters.classification:
            raise Invalid("The classification extension is not supported. Ask for predict_proba.")


def _encode(
    model: Model, inputs: list[Input], binary: memoryview, findings: Findings, settings: Settings
) -> Encoded:
    if not inputs:
        raise Invalid("The request has no inputs.", field="inputs")
    schema = model.schema
    check_size(max(tensor.shape[0] for tensor in inputs), model, settings)
    tensors = read_tensors(inputs, binary)
    width = len(schema.names)
    if len(inputs) == 1 and (inputs[0].shape[1:] or [1]) == [width]:
        (values,) = tensors
        if isinstance(values, np.ndarray):
            return schema.encode(values.reshape(-1, width), findings)
        rows = [values[start : start + width] for start in range(0, len(values), width)]
        return schema.encode_rows(schema.names, rows, findings)
    columns: dict[str, Any] = {}
    for tensor, values in zip(inputs, tensors, strict=True):
        if tensor.shape[1:] not in ([], [1]) or tensor.name in columns:
            raise Invalid(
                f"Input {tensor.name[:100]!r} is repeated or has the wrong shape, {tensor.shape}. Send one "
                f"tensor of shape [N] for each column, or a single one of shape [N, {width}].",
                field=tensor.name,
            )
        columns[tensor.name] = values
    return schema.encode_columns(columns, findings)


def _outputs(request: _Request, arrays: dict[str, NDArray[Any]]) -> tuple[list[dict[str, Any]], list[bytes]]:
    all_binary = (request.parameters or {}).get("binary_data_output") is True
    outputs, binary = [], []
    for name, wanted in {each.name: each for each in request.outputs or map(_Output, arrays)}.items():
        if name not in arrays:
            raise Invalid(
                f"There is no output {name[:100]!r}; there are: {', '.join(arrays)}.", field="outputs"
            )
        array = arrays[name]
        output: dict[str, Any] = {"name": name, "datatype": datatype_of(array), "shape": array.shape}
        as_binary = wanted.parameters and wanted.parameters.binary_data
        if all_binary if as_binary is None else as_binary:
            binary.append(to_bytes(array))
            output["parameters"] = {"binary_data_size": len(binary[-1])}
        else:
            output["data"] = array.reshape(-1)
        outputs.append(output)
    return outputs, binary
