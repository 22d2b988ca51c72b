"""Writing the files of these cases, and serving a model of one."""

import io
import json
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import ensembles
from tests.servers import train, upload


def csv(encoding="utf-8", **columns):
    return pd.DataFrame(columns).to_csv(index=False).encode(encoding)


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def sheet_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tree_of(X, y):
    return ensembles.DecisionTree().grow(ensembles.TrainingData.prepare(X, y), seed=0)


class Served:
    """A small forest of an uploaded file's `y`, on the shared server."""

    def __init__(self, client, content, **job):
        self.client, self.dataset = client, upload(client, content)
        self.job = train(client, self.dataset["id"], "y", params={"n_estimators": 10}, seed=0, **job)
        self.warnings = " ".join(self.job["warnings"])

    def post(self, content=None, headers=None, params=None, **row):
        content = content or json.dumps({"rows": [row]})
        path = f"/models/{self.job['model']}/predict"
        return self.client.post(path, content=content, headers=headers, params=params)

    def answers(self, content=None, **row):
        reply = self.post(content, params={"strict": True}, **row)
        assert reply.status_code == 200, reply.text
        return reply.json()["predictions"]

    def refusal(self, content=None, **row):
        reply = self.post(content, **row)
        assert reply.status_code == 422, reply.text
        return reply.json()["detail"]

    def score(self, content, **fields):
        body = {"dataset_id": upload(self.client, content)["id"], **fields}
        job = self.client.post(f"/models/{self.job['model']}/scores", json=body, params={"wait": 60}).json()
        if job["status"] != "succeeded":
            return job["error"]
        return pd.read_csv(io.StringIO(self.client.get(f"/jobs/{job['id']}/scores").text))
