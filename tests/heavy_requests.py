"""Requests that are within the default limits, and that would each strain a server with 2 GiB of memory."""

import gzip
import io
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import ensembles
from app.settings import GIB, MIB

# A prefix for `Server`. Every process that the server starts inherits the limit.
WITH_2_GIB = ["prlimit", f"--as={2 * GIB}"]


class Heavy(NamedTuple):
    name: str
    path: str
    body: bytes
    repeats: int = 1  # the body is sent this many times over


def stray_cell_workbook():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in [("x", "y"), (1, 2), (3, 4)]:
        workbook.active.append(row)
    workbook.active["CU1000000"] = "stray"
    workbook.save(file)
    return file.getvalue()


def json_table(n_bytes):
    rows = np.random.default_rng(0).random((1000, 20)).round(6)
    block = pd.DataFrame(rows).add_prefix("column_").to_json(orient="records")[1:-1].encode()
    return b"[%s]" % b",".join([block] * (n_bytes // len(block)))


def constant_parquet(n_rows=5_000_000, n_columns=100):
    group, file = pa.table({f"c{at}": np.ones(250_000) for at in range(n_columns)}), io.BytesIO()
    with pq.ParquetWriter(file, group.schema) as writer:
        for _ in range(n_rows // len(group)):
            writer.write_table(group)
    return file.getvalue()


def model_with_classes(n_classes):
    x = np.arange(3 * n_classes)
    labels = [f"class {value // 3}" for value in x]
    return ensembles.RandomForest(n_estimators=5).train(pd.DataFrame({"x": x}), labels, seed=0)


def rows_of_x(n_rows):
    return json.dumps({"rows": [{"x": row % 3000} for row in range(n_rows)]}).encode()


def heavy_requests(client):
    """It also uploads the model that some of them predict with."""
    client.post("/models/wide/versions", content=model_with_classes(1000).to_bytes()).raise_for_status()
    return [
        Heavy("a workbook with a stray cell", "/datasets", stray_cell_workbook()),
        *[Heavy("99 MB of JSON", "/datasets", json_table(99_000_000))] * 5,
        Heavy("500 million constant cells", "/datasets", constant_parquet()),
        Heavy("a gzip of 5 GiB", "/datasets", gzip.compress(b"1,2\n" * (16 * MIB)), repeats=80),
        Heavy("1.2 GB that is no model", "/models/wrong/versions", bytes(1_000_000), repeats=1200),
        *[Heavy("30,000 rows of 1,000 classes", "/models/wide/predict", rows_of_x(30_000))] * 8,
    ]


def send_together(client, requests):
    """The status of each reply. Its body is read to the end, and dropped."""

    def send(request):
        content = itertools.repeat(request.body, request.repeats)
        length = {"Content-Length": str(len(request.body) * request.repeats)}
        with client.stream("POST", request.path, content=content, headers=length) as reply:
            for _ in reply.iter_raw():
                pass
        return reply.status_code

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(send, requests))
