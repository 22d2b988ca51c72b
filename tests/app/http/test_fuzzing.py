"""Generated requests and mutated model files, against a server of their own."""

import random
import struct
import subprocess
import sys
import zlib

import pyarrow as pa
import pytest

import ensembles
from tests.app.calls import PENGUIN, problem
from tests.servers import PENGUINS, Server, train, upload

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
PREFIX, BLOCK, ZSTD = struct.Struct("<8sII"), struct.Struct("<QQ"), pa.Codec("zstd")


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("fuzzed"), job_seconds=5) as server, server.client() as client:
        yield server, client


def test_generated_requests_get_no_5xx_and_no_undocumented_reply(request, target, tmp_path):
    server, client = target
    dataset = upload(client, PENGUINS)["id"]
    job = train(client, dataset, "species", model="fuzzed", params={"n_estimators": 5})
    # Real ids let the requests past the first 404. Deletions come last, or nothing would stay.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [parameters]
        "path.ref" = "fuzzed"
        "path.name" = "fuzzed"
        "path.job_id" = "{job["id"]}"
        "path.dataset_id" = "{dataset}"
        "body.dataset_id" = "{dataset}"
        "query.model" = "fuzzed"
        "query.wait" = 0
    """)
    is_long = request.config.getoption("--long")
    options = ["--checks", CHECKS, "--seed", "0", "--no-color", "--suppress-health-check", "all"]
    options += ["--phases", "examples,coverage,fuzzing" if is_long else "examples,fuzzing"]
    options += ["--max-examples", "60" if is_long else "5"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options]
    for methods in ("--exclude-method=DELETE", "--include-method=DELETE"):
        done = subprocess.run([*command, methods], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
    assert not server.events("request failed")


def mutate(file, chance):
    """Change the unpacked contents, then pack them with a right checksum, to get as far as validation."""
    blocks, at = [], PREFIX.size
    while at < len(file):
        stored, size = BLOCK.unpack_from(file, at)
        at += BLOCK.size + stored
        blocks.append(bytearray(ZSTD.decompress(file[at - stored : at], size, asbytes=True)))
    block = chance.choice([each for each in blocks if each])
    place = chance.randrange(len(block))
    block[place] = chance.choice([0, 0x7F, 0x80, 0xFF, block[place] ^ 1 << chance.randrange(8)])
    frames = [ZSTD.compress(each, asbytes=True) for each in blocks]
    body = b"".join(
        BLOCK.pack(len(frame), len(each)) + frame for frame, each in zip(frames, blocks, strict=True)
    )
    return PREFIX.pack(*PREFIX.unpack_from(file)[:2], zlib.crc32(body)) + body


@pytest.mark.parametrize("algorithm", ensembles.LEARNERS)
def test_a_mutated_model_file_is_refused_or_served(request, target, algorithm):
    server, client = target
    dataset = upload(client, PENGUINS)["id"]
    job = train(client, dataset, "species", algorithm=algorithm, params={"max_depth": 3}, seed=0)
    file = client.get(f"/models/{job['model']}/file").content
    problem(client.post("/models/mutant/versions", content=file[:-1]), 422)
    chance, statuses = random.Random(0), set()
    for _ in range(500 if request.config.getoption("--long") else 30):
        reply = client.post("/models/mutant/versions", content=mutate(file, chance))
        statuses.add(reply.status_code)
        if reply.status_code == 201:
            rows = [PENGUIN, dict.fromkeys(PENGUIN)]
            assert client.post(f"{reply.headers['location']}/predict", json={"rows": rows}).status_code in (
                200,
                422,
            )
    assert statuses == {201, 422}
    assert server.process.poll() is None
