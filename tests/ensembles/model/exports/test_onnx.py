import dataclasses
import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import ensembles
from ensembles.model.member import NO_INTS, Leaves, Member, Splits
from tests.ensembles.model.exports.tables import LEARNERS, mixed_table
from tests.ensembles.model.test_aggregation import blend_of_two
from tests.servers import train, upload

each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.algorithm)


def run(exported, X):
    """Feed a frame as docs/exports.md says to."""
    session = onnxruntime.InferenceSession(exported)
    feed = {}
    for expected in session.get_inputs():
        column = X[expected.name]
        if expected.type == "tensor(string)":
            feed[expected.name] = column.astype("string").fillna("").to_numpy(object)
        elif column.dtype.kind == "M":
            feed[expected.name] = (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        else:
            feed[expected.name] = column.to_numpy(float)
    return session.run(None, feed)


def assert_identical(model, X):
    if model.members[0].is_sequence:
        return assert_close(model, X)
    exported = ensembles.to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    prediction, *probabilities = run(exported, X)
    np.testing.assert_array_equal(prediction, model.predict(X))
    if model.classes is not None:
        np.testing.assert_array_equal(probabilities[0], model.predict_proba(X))
    return exported


@each_learner
@pytest.mark.parametrize("kind", ["regression", "two classes", "many classes"])
def test_agrees_to_the_last_bit(learner, kind):
    X, targets = mixed_table()
    model = learner.train(X, targets[kind], seed=1)
    fresh, _ = mixed_table(seed=1)
    fresh.loc[:20, "colour"] = "never seen"
    assert_identical(model, pd.concat([X, fresh]))


def assert_close(model, X):
    """Libraries differ in the last bit of an exponential or a logarithm."""
    exported = ensembles.to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    prediction, *probabilities = run(exported, X)
    if model.classes is None:
        np.testing.assert_allclose(prediction, model.predict(X), rtol=1e-12, atol=1e-12)
    else:
        np.testing.assert_allclose(probabilities[0], model.predict_proba(X), rtol=0, atol=1e-12)
        np.testing.assert_array_equal(prediction, model.predict(X))
    return exported


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_links_blends_calibration_and_decisions_are_exported(n_classes):
    model, _, X = blend_of_two(n_classes)
    assert_close(model, X)


@each_learner
@pytest.mark.parametrize("n_rows", [0, 1])
def test_takes_one_row_or_none(learner, n_rows):
    X, targets = mixed_table()
    assert_identical(learner.train(X, targets["many classes"], seed=1), X[:n_rows])


def test_blanks_go_both_ways_and_alone():
    X, targets = mixed_table()
    model = ensembles.DecisionTree().train(X, targets["two classes"])
    assert set(model.members[0].splits.blank_right) == {False, True}
    only_blanks_tell = pd.DataFrame({"x": [1.0, np.nan] * 20})
    assert_identical(ensembles.DecisionTree().train(only_blanks_tell, ["a", "b"] * 20), only_blanks_tell)


@each_learner
@pytest.mark.parametrize("pair", [(1e-9, 3e-9), (0.1, np.nextafter(0.1, 1)), (1700000001, 1700000002)])
def test_agrees_at_each_threshold_and_beside_it(learner, pair):
    model = learner.train(pd.DataFrame({"x": [*pair] * 20}, dtype=float), ["a", "b"] * 20, seed=0)
    values = np.concatenate([pair, [np.mean(pair)], *(member.splits.threshold for member in model.members)])
    beside = np.concatenate([values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)])
    assert_identical(model, pd.DataFrame({"x": beside}))


@each_learner
def test_members_of_one_leaf(learner):
    X = pd.DataFrame({"x": [1.0] * 30})
    model = learner.train(X, [10, 2, 1] * 10, seed=0)
    assert not any(len(member.splits.feature) for member in model.members)
    assert_identical(model, X)


def test_an_average_of_learners_in_many_batches():
    X, targets = mixed_table()
    learners = [*LEARNERS[:-1], ensembles.RandomForest(n_estimators=400, max_depth=3)]
    model = ensembles.merge([learner.train(X, targets["many classes"], seed=0) for learner in learners])
    assert_identical(model, X)


def test_calendar_parts_match_over_the_centuries():
    days = pd.DataFrame({"day": pd.date_range("1890-01-01", "2110-01-01", freq="37h")})
    calendar = days["day"].dt
    for target in calendar.month * 31 + calendar.day, calendar.day_of_week * 24 + calendar.hour:
        assert_identical(ensembles.DecisionTree().train(days, target, task="regression"), days)


def with_one_member(splits, values):
    model = ensembles.DecisionTree().train(pd.DataFrame({"x": [0.0, 1.0]}), [0.5, 1.5])
    leaves = Leaves(np.ones(len(values)), np.asarray(values, float), NO_INTS, NO_INTS)
    return dataclasses.replace(model, members=(Member(splits, leaves),))


def chain(children):
    count = len(children)
    return Splits(
        np.zeros(count, np.int32), np.arange(count) + 0.5, np.zeros(count, bool), np.int32(children)
    )


def test_a_dag_with_two_to_the_sixty_paths_stays_small():
    levels = [[2 * level + 1, 2 * level + 2] for level in range(1, 60) for _ in range(2)]
    model = with_one_member(chain([[1, 2], *levels, [~0, ~1], [~1, ~0]]), [3, 4])
    assert len(assert_identical(model, pd.DataFrame({"x": np.arange(130.0)}))) < 10_000


def test_a_very_deep_tree():
    model = with_one_member(chain([[~i, i + 1] for i in range(2999)] + [[~2999, ~3000]]), range(3001))
    assert_identical(model, pd.DataFrame({"x": np.arange(0, 3100.0, 100)}))


def test_columns_may_have_the_names_of_outputs_and_of_inner_values():
    X = pd.DataFrame(
        np.random.default_rng(0).random((50, 4)), columns=["prediction", "probabilities", "_0", "_3"]
    )
    exported = assert_identical(ensembles.DecisionTree().train(X, X.sum(axis=1) > 2), X)
    assert [output.name for output in onnx.load_from_string(exported).graph.output] == [
        "prediction_",
        "probabilities_",
    ]


def test_levels_match_as_pandas_spells_them():
    X = pd.DataFrame({"code": ["1", "2", "true", "false"] * 10})
    model = ensembles.DecisionTree().train(X, [1.5, 2.5, 3.5, 4.5] * 10)
    (prediction,) = run(ensembles.to_onnx(model), pd.DataFrame({"code": ["1.0", "2.0", "True", "False"]}))
    assert prediction.tolist() == [1.5, 2.5, 3.5, 4.5]


def test_text_that_a_runtime_would_cut_short_is_refused():
    model = ensembles.DecisionTree().train(pd.DataFrame({"code": ["a\0b", "a"] * 5}), [0, 1] * 5)
    with pytest.raises(ensembles.InputError, match=r"'code' holds a NUL"):
        ensembles.to_onnx(model)


def assert_matches_the_server(client, ref, X):
    exported = client.get(f"/models/{ref}/onnx")
    assert exported.status_code == 200, exported.text
    served = client.post(f"/models/{ref}/predict", content=X.to_parquet(index=False)).json()
    prediction, *probabilities = run(exported.content, X)
    # A job's model is calibrated or boosted, which leaves the last digits to each library.
    if not probabilities:
        np.testing.assert_allclose(prediction, served["predictions"], rtol=1e-12)
    else:
        assert prediction.tolist() == served["predictions"]
        np.testing.assert_allclose(probabilities[0], served["probabilities"], rtol=0, atol=1e-12)
        properties = {
            entry.key: entry.value for entry in onnx.load_from_string(exported.content).metadata_props
        }
        assert json.loads(properties["classes"]) == served["classes"]


@pytest.mark.parametrize("table", ["adult", "california_housing"])
def test_real_tables_agree_with_the_predict_route(client, data_folder, table):
    frame = pd.read_parquet(data_folder / "tables" / f"{table}.parquet").sample(6000, random_state=0)
    dataset = upload(client, frame[:4000])
    for algorithm in ensembles.LEARNERS:
        params = {} if algorithm in ("decision_tree", "gradient_boosting") else {"n_estimators": 4}
        job = train(client, dataset["id"], frame.columns[-1], algorithm=algorithm, params=params, folds=2)
        assert_matches_the_server(client, job["model"], frame.iloc[4000:, :-1])


def test_a_number_that_marks_a_blank_is_blank_in_onnx_too(client):
    rows = "x,y\n" + "1,low\n9,high\n-200,high\n" * 20
    dataset = client.post("/datasets", params={"missing": "-200"}, content=rows).json()
    job = train(client, dataset["id"], "y", algorithm="decision_tree")
    assert_matches_the_server(client, job["model"], pd.DataFrame({"x": [1, 9, -200, -199, np.nan]}))
