import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ensembles.errors import InputError
from ensembles.schema import Target, TrainingData, infer_task

X = np.arange(12.0).reshape(6, 2)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pa.array, pd.Categorical])
@pytest.mark.parametrize("labels", [[10, 2, 1], ["10", "2", "1"], [True, False, False], [2.0, 1.0, 3.0]])
def test_labels_keep_their_type_and_are_sorted(form, labels):
    data = TrainingData.prepare(X, form(labels * 2))
    for target in (data.target, Target.from_json(json.loads(json.dumps(data.target.to_json())))):
        classes = target.classes.tolist()
        assert classes == sorted(set(labels))
        assert type(classes[0]) is type(labels[0])
        assert target.classes[data.y.astype(int)].tolist() == labels * 2


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b"], "classification"),
        ([0, 1], "classification"),
        ([1.0, 2.0, 3.0, None] * 5, "classification"),
        ([0.5, 1.5] * 20, "regression"),
        (list(range(30)) * 5, "regression"),
        ([120, 340, 560, 780], "regression"),
    ],
)
def test_the_task_is_inferred(y, task):
    assert infer_task(y) == task


def test_a_target_reads_other_spellings_and_marks_unknown_labels():
    target = Target.learn([0, 1, 1], "classification")
    assert_array_equal(target.encode(pa.array(["1.0", "0", "", "7"])), [1, 0, np.nan, -1])


def test_dropped_rows_are_counted_and_teach_nothing():
    table = pd.DataFrame({"c": ["a", "b", "only", "gone", "a", "b"], "x": [1, 2, None, np.inf, 3, 4]})
    y = pd.Series(["u", "v", None, "w", "u", "v"], name="y")
    data = TrainingData.prepare(table, y, weights=[1, 1, 1, 0, 1, 1], groups=[7, 7, 1, 2, None, None])
    assert data.dropped == {"blank_targets": 1, "zero_weights": 1}
    assert (data.target.name, data.target.classes.tolist()) == ("y", ["u", "v"])
    assert [(column.levels, column.has_blanks) for column in data.schema.columns] == [
        (("a", "b"), False),
        ((), False),
    ]
    assert data.weights is None
    assert data.groups.tolist() == [2, 2, 1, 0]


def test_take_keeps_the_schema_and_makes_groups_dense():
    data = TrainingData.prepare(
        np.asfortranarray(X), np.arange(6.0), weights=np.arange(1, 7), groups=list("aabbcc")
    )
    part = data.take(np.array([5, 0], np.uint32))
    assert part.schema is data.schema
    assert_array_equal(part.matrix, X[[5, 0]])
    assert (part.y.tolist(), part.weights.tolist(), part.groups.tolist()) == ([5, 0], [6, 1], [1, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": ["a"] * 6}, "only one class, 'a'"),
        ({"X": X[:1], "y": [1.5]}, "at least 2 rows"),
        ({"y": [None] * 6}, "6 with a blank target"),
        ({"y": [1, 2]}, "y has 2 values, but X has 6 rows"),
        ({"y": np.ones((6, 2))}, "one value for each row"),
        ({"y": None}, "one value for each row"),
        ({"y": [1, 2, 3, 4, 5, np.inf]}, "Row 5.*not a finite number"),
        ({"y": list("123a56"), "task": "regression"}, "Row 3.*'a' is not a number"),
        ({"y": pd.date_range("2020", periods=6)}, "holds dates"),
        ({"task": "ranking"}, "classification or regression"),
        ({"weights": [1, 1, -1, 1, 1, 1]}, "Row 2.*not a weight"),
        ({"weights": [1, None, 1, 1, 1, 1]}, "Row 1.*not a weight"),
        ({"X": X[:, 0]}, "2-D"),
        ({"X": X[:, :0]}, "no columns"),
        ({"X": pd.DataFrame(X, columns=["a", "a"])}, "More than one column is named 'a'"),
        ({"X": np.where(X == 9, np.inf, X), "y": [None, 1, 0, 1, 0, 1]}, "Row 4, column '1'"),
    ],
)
def test_what_cannot_be_learned_from_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        TrainingData.prepare(**{"X": X, "y": [0, 1] * 3} | arguments)
