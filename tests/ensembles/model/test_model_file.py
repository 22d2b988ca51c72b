import dataclasses
import struct
import zlib

import numpy as np
import pyarrow as pa
import pytest

import ensembles
from tests.ensembles import naive

every_learner = pytest.mark.parametrize("learner", naive.small_learners(), ids=naive.name_of)


def sealed(body, version=2):
    """A file with a right checksum, so that the checks behind it are reached."""
    return struct.pack("<8sII", b"TREESERV", version, zlib.crc32(body)) + body


def unpacked_blocks(file):
    blocks, at = [], 16
    while at < len(file):
        stored, size = struct.unpack_from("<QQ", file, at)
        blocks.append(pa.decompress(file[at + 16 : at + 16 + stored], size, "zstd", asbytes=True))
        at += 16 + stored
    return blocks


def packed(blocks):
    frames = [pa.compress(block, "zstd", asbytes=True) for block in blocks]
    return sealed(
        b"".join(struct.pack("<QQ", len(f), len(b)) + f for f, b in zip(frames, blocks, strict=True))
    )


@pytest.fixture(scope="module")
def model():
    return ensembles.RandomForest(n_estimators=2, max_depth=5).grow(naive.messy_table(0, 200, 3)[0], seed=0)


@every_learner
@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_a_saved_model_is_the_same_model(tmp_path, learner, n_classes):
    data, X = naive.messy_table(0, 300, n_classes)
    model = learner.grow(data, seed=5)
    model.save(tmp_path / "model")
    loaded = ensembles.load(tmp_path / "model")
    assert (loaded.algorithm, loaded.params, loaded.seed) == (learner.algorithm, model.params, 5)
    np.testing.assert_equal(loaded.members, model.members)
    assert (loaded.predict(X) == model.predict(X)).all()


def test_identical_members_compress_very_well_and_still_open():
    member = ensembles.DecisionTree().grow(naive.messy_table(0, 3000, 3)[0], seed=0).members[0]
    base = ensembles.DecisionTree(max_depth=1).grow(naive.messy_table(0, 3000, 3)[0], seed=0)
    many = dataclasses.replace(base, members=(member,) * 1500, report={"any": 1})
    assert ensembles.load(many.to_bytes()).n_nodes == many.n_nodes


def test_a_file_cut_short_or_of_another_kind_is_refused(model):
    file = model.to_bytes()
    cuts = range(0, len(file), 37)
    for damaged in [
        *(file[:end] for end in cuts),
        *(sealed(file[16:end]) for end in cuts),
        b"\x80\x04pickle" * 9,
    ]:
        with pytest.raises(ensembles.ModelFileError):
            ensembles.load(damaged)
    with pytest.raises(ensembles.ModelFileError, match="version 3"):
        ensembles.load(sealed(file[16:], version=3))


def test_a_small_file_cannot_ask_for_vast_memory():
    with pytest.raises(ensembles.ModelFileError, match="unpacks to"):
        ensembles.load(packed([bytes(30_000_000)]))


@pytest.mark.parametrize(
    ("part", "field", "value"),
    [
        ("splits", "feature", 99),
        ("splits", "feature", -1),
        ("splits", "children", 10_000),
        ("splits", "children", -10_000),
        ("splits", "children", 0),
        ("splits", "threshold", np.nan),
        ("leaves", "label", 3),
        ("leaves", "start", 10_000),
        ("leaves", "value", np.inf),
        ("leaves", "weight", 0),
        ("projection", "feature", 99),
        ("projection", "table", 10_000),
        ("projection", "start", 10_000),
        ("projection", "weight", np.nan),
    ],
)
def test_a_number_out_of_range_is_refused(model, part, field, value):
    damaged = ensembles.load(model.to_bytes())
    getattr(getattr(damaged.members[1], part), field).flat[-1] = value
    with pytest.raises(ensembles.ModelFileError):
        ensembles.load(damaged.to_bytes())


@every_learner
def test_a_mutated_file_is_refused_or_predicts(learner):
    data, _ = naive.messy_table(0, 80, 3)
    blocks, rng, outcomes = (
        unpacked_blocks(learner.grow(data, seed=0).to_bytes()),
        np.random.default_rng(0),
        set(),
    )
    for _ in range(300):
        mutated = [bytearray(block) for block in blocks]
        block = mutated[rng.choice([index for index, block in enumerate(blocks) if block])]
        block[rng.integers(len(block))] = rng.integers(256)
        try:
            loaded = ensembles.load(packed(mutated))
        except ensembles.ModelFileError:
            outcomes.add("refused")
        else:
            assert np.isfinite(loaded.outputs(np.full((3, len(loaded.schema.feature_levels)), np.nan))).all()
            if loaded.schema == data.schema:
                assert np.isfinite(loaded.outputs(data.matrix)).all()
            outcomes.add("loaded")
    assert outcomes == {"refused", "loaded"}


def test_evaluated_files_merge_into_a_file_that_opens(model):
    evaluated = ensembles.load(dataclasses.replace(model, report={"any": 1}).to_bytes())
    assert len(ensembles.load(ensembles.merge([evaluated, model]).to_bytes()).members) == 4
