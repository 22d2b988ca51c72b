"""The OpenAPI document is valid, and true of the jobs that a server runs."""

import pkgutil

import jsonschema
import pandas as pd
import pytest
from openapi_spec_validator import validate

from app.jobs.kinds import KINDS
from tests.servers import PENGUINS, train, upload


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


def test_the_document_is_valid(document):
    validate(document)


def test_every_kind_of_job_has_the_types_that_it_declares(client, penguins, document):
    ref = train(client, penguins, "species", params={"n_estimators": 5})["model"]
    new_birds = pd.read_csv(PENGUINS).assign(year=2020)
    space = [{"algorithm": "decision_tree", "params": {"max_depth": [1, 2]}}]
    train(client, penguins, "species", search={"space": space})
    compared = {"models": [ref, ref], "dataset_id": upload(client, new_birds)["id"]}
    for path, fields in [
        (f"/models/{ref}/scores", {}),
        (f"/models/{ref}/evaluations", {}),
        ("/comparisons", compared),
    ]:
        client.post(path, params={"wait": 200}, json={"dataset_id": penguins, **fields}).raise_for_status()
    jobs = client.get("/jobs", params={"status": "succeeded", "limit": 2 + len(KINDS)}).json()["items"]
    assert {job["kind"] for job in jobs} == set(KINDS)

    validator = jsonschema.Draft202012Validator({**document, "$ref": "#/components/schemas/Job"})
    for job in jobs:
        validator.validate(job)
        assert not validator.is_valid(job | {"spec": {}})
        assert not validator.is_valid(job | {"result": {}})
        for part in ("spec", "result"):
            declared = getattr(KINDS[job["kind"]], part)
            fields = (
                pkgutil.resolve_name(declared).model_json_schema(mode="serialization")["properties"]
                if declared
                else {}
            )
            assert set(job[part] or {}) <= set(fields), job["kind"]
