import itertools

import numpy as np
import pytest

import ensembles
from app.exports.layout import lay_out
from tests.ensembles.model.exports.tables import LEARNERS, mixed_table


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.algorithm)
def test_children_stand_right_of_their_parents_and_no_two_nodes_overlap(learner):
    X, targets = mixed_table()
    for target, depth in itertools.product(targets.values(), [1, 3, 200]):
        layout = lay_out(ensembles.view_member(learner.train(X, target, seed=1), 0, depth))
        places = layout.places
        assert places[layout.nodes[0].id].column == min(place.row for place in places.values()) == 0
        for split in (node for node in layout.nodes if node.kind == "split"):
            assert places[split.id].column < min(places[split.yes].column, places[split.no].column)
        ordered = sorted((place.column, place.row) for place in places.values())
        for (column, row), (next_column, next_row) in itertools.pairwise(ordered):
            assert column < next_column or next_row - row >= 1


def test_a_tree_of_one_leaf():
    model = ensembles.DecisionTree().train(np.zeros((4, 1)), [1.5, 2.5, 1.5, 2.5])
    assert [dict(place) for place in lay_out(ensembles.view_member(model, 0)).places.values()] == [
        {"column": 0, "row": 0}
    ]
