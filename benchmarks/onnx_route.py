"""ONNX Runtime behind FastAPI, as it is usually written: a Pydantic model for the request and for the reply.

Run as `python -m benchmarks.onnx_route MODEL PORT COLUMN...`. The route is async and the access log is off,
which is this design at its fastest.
"""

import sys
from operator import attrgetter
from typing import Any

import numpy as np
import onnxruntime
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel, create_model


class Reply(BaseModel):
    predictions: list[int]
    probabilities: list[list[float]]


def create_app(model_file: str, columns: list[str]) -> FastAPI:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model_file, options)
    fields: dict[str, Any] = dict.fromkeys(columns, float)
    row: Any = create_model("Row", **fields)
    values = attrgetter(*columns)

    class Rows(BaseModel):
        rows: list[row]

    app = FastAPI()

    @app.post("/predict")
    async def predict(body: Rows) -> Reply:
        labels, probabilities = session.run(None, {"X": np.array(list(map(values, body.rows)), np.float32)})
        return Reply(predictions=labels.tolist(), probabilities=probabilities.tolist())

    return app


if __name__ == "__main__":
    model_file, port, *columns = sys.argv[1:]
    uvicorn.run(create_app(model_file, columns), host="127.0.0.1", port=int(port), log_level="warning")
