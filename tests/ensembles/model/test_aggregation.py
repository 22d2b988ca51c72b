"""Every way of answering gives what the model's aggregation says."""

import dataclasses

import numpy as np
import pytest

import ensembles
from ensembles.model.aggregation import Aggregation, Calibration, Decision, Part
from tests.ensembles import naive


def calibration_for(n_classes):
    return Calibration(power=1.7, floor=0.01, offsets=np.linspace(-0.5, 0.3, n_classes).tolist())


def blend_of_two(n_classes):
    """Two forests: one calibrated on its own, and one whose means go through a link."""
    data, X = naive.messy_table(0, 300, n_classes)
    model = ensembles.RandomForest(n_estimators=7, max_depth=5).grow(data, seed=0)
    calibration = calibration_for(n_classes) if n_classes else None
    linked = Part(
        first_member=4, base=[0.2] * model.n_outputs, link="logit" if n_classes else "log", weight=0.25
    )
    decision = {
        0: Decision(),
        2: Decision(positive=0, threshold=0.3),
        5: Decision(class_weights=[1, 9, 1, 3, 1]),
    }[n_classes]
    parts = [Part(weight=0.75, calibration=calibration), linked]
    return model.aggregating(parts=parts, calibration=calibration, decision=decision), data, X


@pytest.mark.parametrize("n_classes", [2, 5])
def test_calibration_follows_its_formula(n_classes):
    data, X = naive.messy_table(0, 300, n_classes)
    plain = ensembles.RandomForest(n_estimators=5).grow(data, seed=0)
    odds = (plain.predict_proba(X) + 0.01) ** 1.7 * np.exp(np.linspace(-0.5, 0.3, n_classes))
    calibrated = plain.aggregating(calibration=calibration_for(n_classes)).predict_proba(X)
    assert calibrated == pytest.approx(odds / odds.sum(axis=1, keepdims=True))
    assert plain.predict_proba(X).min() == 0 < calibrated.min()


def test_a_threshold_is_about_the_positive_class_and_weights_move_only_the_decision():
    probabilities = np.array([[0.2, 0.8], [0.3, 0.7], [0.5, 0.5], [0.9, 0.1]])
    assert Decision().choose(probabilities).tolist() == [1, 1, 0, 0]
    assert Decision(positive=0, threshold=0.3).choose(probabilities).tolist() == [1, 0, 0, 0]
    assert Decision(threshold=0.3).choose(probabilities, threshold=0.75).tolist() == [1, 0, 0, 0]
    assert Decision(class_weights=[3, 1]).choose(probabilities).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_the_file_single_rows_and_explanations_agree_with_a_batch(n_classes):
    model, data, X = blend_of_two(n_classes)
    outputs, loaded = model.outputs(data.matrix), ensembles.load(model.to_bytes())
    assert (loaded.outputs(data.matrix) == outputs).all() and (loaded.predict(X) == model.predict(X)).all()
    assert (np.vstack([model.outputs(row[None]) for row in data.matrix]) == outputs).all()

    explanation = ensembles.explain(model, data.matrix)
    assert explanation.method == "tree_shap" and (explanation.predictions == model.predict(X)).all()
    served = model.predict_proba(X)[np.arange(300), explanation.classes] if n_classes else outputs[:, 0]
    assert explanation.base_values + explanation.contributions.sum(axis=1) == pytest.approx(served, rel=1e-9)


def test_calibration_stretches_contributions_and_keeps_their_proportions():
    data, _ = naive.messy_table(0, 300, 2)
    plain = ensembles.RandomForest(n_estimators=5, max_depth=4).grow(data, seed=0)
    before, after = (
        ensembles.explain(model, data.matrix, label=plain.classes[0])
        for model in (plain, plain.aggregating(calibration=calibration_for(2)))
    )
    stretch = (after.values - after.base_values) / (before.values - before.base_values)
    assert after.contributions == pytest.approx(before.contributions * stretch[:, None], abs=1e-9)


@pytest.mark.parametrize(
    "changes",
    [
        {"parts": [Part(first_member=1)]},
        {"parts": [Part(weight=0.5), Part(first_member=7, weight=0.5)]},
        {"parts": [Part(weight=0.5)]},
        {"parts": [Part(link="log")]},
        {"parts": [Part(link="logit", base=[0.0])]},
        {"calibration": calibration_for(2)},
        {"decision": Decision(threshold=0.5)},
        {"decision": Decision(class_weights=[1, 2])},
    ],
)
def test_a_file_whose_aggregation_does_not_suit_it_is_refused(changes):
    model = dataclasses.replace(blend_of_two(5)[0], aggregation=Aggregation(**changes))
    with pytest.raises(ensembles.ModelFileError):
        ensembles.load(model.to_bytes())
