"""Calls a server with tritonclient and kserve, and prints what they got. Runs in its own environment."""

import asyncio
import json
import sys

import numpy as np
import tritonclient.http as triton
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from tritonclient.utils import InferenceServerException, triton_to_np_dtype


def plain(array):
    return [each.decode() if isinstance(each, bytes) else each for each in array.tolist()]


def tensors(make, metadata, columns, binary):
    """One input for each column, as the model's own metadata describes it."""
    inputs = []
    for described in metadata["inputs"]:
        array = np.array(columns[described["name"]], triton_to_np_dtype(described["datatype"]))
        inputs.append(make(described["name"], list(array.shape), described["datatype"]))
        inputs[-1].set_data_from_numpy(array, binary_data=binary)
    return inputs


def with_triton(url, model, columns):
    client = triton.InferenceServerClient(url.removeprefix("http://"))
    metadata = client.get_model_metadata(model, "1")
    names = [output["name"] for output in metadata["outputs"]]
    binary, text = (tensors(triton.InferInput, metadata, columns, each) for each in (True, False))
    as_json = [triton.InferRequestedOutput(name, binary_data=False) for name in names]
    results = {
        "triton binary": client.infer(model, binary, request_id="first"),
        "triton json": client.infer(model, text, "1", outputs=as_json),
        "triton gzip": client.infer(model, binary, request_compression_algorithm="gzip"),
        "triton deflate": client.infer(model, text, request_compression_algorithm="deflate"),
    }
    try:
        error = client.infer(model, binary[1:])
    except InferenceServerException as refusal:
        error = [refusal.status(), refusal.message()]
    return {
        "server": client.get_server_metadata(),
        "metadata": metadata,
        "ready": [client.is_server_live(), client.is_server_ready(), client.is_model_ready(model)],
        "absent": [client.is_model_ready("absent"), client.is_model_ready(model, "9")],
        "id": results["triton binary"].get_response()["id"],
        "error": error,
        "answers": {way: {name: plain(got.as_numpy(name)) for name in names} for way, got in results.items()},
    }


async def add_kserve(seen, url, model, columns):
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        seen["ready"] += [
            await client.is_server_live(url),
            await client.is_server_ready(url),
            await client.is_model_ready(url, model),
        ]
        seen["absent"].append(await client.is_model_ready(url, "absent"))
        for way, binary in (("kserve binary", True), ("kserve json", False)):
            inputs = tensors(InferInput, seen["metadata"], columns, binary)
            request = InferRequest(model, inputs, parameters={"binary_data_output": binary})
            reply = await client.infer(url, request, model_name=model)
            seen["answers"][way] = {output.name: plain(output.as_numpy()) for output in reply.outputs}


if __name__ == "__main__":
    task = json.load(sys.stdin)
    report = {model: with_triton(task["url"], model, task["columns"]) for model in task["models"]}
    for model, seen in report.items():
        asyncio.run(add_kserve(seen, task["url"], model, task["columns"]))
    print(json.dumps(report))
