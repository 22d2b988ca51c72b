from collections import Counter

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles.growing import dag
from tests.ensembles import naive

every_search = pytest.mark.parametrize("search", ["lsearch", "cluster"])
every_target = pytest.mark.parametrize(
    ("n_classes", "criterion"), [(0, "squared_error"), (2, "entropy"), (11, "entropy")]
)


@every_search
@every_target
def test_a_level_s_cost_never_rises(monkeypatch, search, n_classes, criterion):
    """After every step of every pass, the cost is computed afresh from the rows that each child would get."""
    data, _ = naive.messy_table(0, 900, n_classes)
    costs_by_level, split_parents, move_edges, state = [], dag.split_parents, dag.move_edges, {}

    def record_cost():
        level, wiring = state["level"], state["wiring"]
        child_of_row = np.full(data.n_rows, -1)
        for bounds, edges in zip(level.parent_start[: state["n_parents"]], level.edge_of_side, strict=False):
            for side in range(2):
                child_of_row[level.rows[bounds[side] : bounds[side + 1]]] = wiring.child_of[edges[side]]
        children = [child_of_row == child for child in np.unique(child_of_row[child_of_row >= 0])]
        costs_by_level[-1].append(
            sum(naive.impurity(data.y[rows], data.weights[rows], criterion) for rows in children)
        )

    def watched(step, *args):
        record_cost()
        result = step(*args)
        record_cost()
        return result

    def watch_splits(*args):
        *_, level, wiring, _, _, _, is_wired = args
        if is_wired:
            return watched(split_parents, *args)
        costs_by_level.append([])
        state.update(level=level, wiring=wiring, n_parents=split_parents(*args))
        return state["n_parents"]

    monkeypatch.setattr(dag, "split_parents", watch_splits)
    monkeypatch.setattr(dag, "move_edges", lambda *args: watched(move_edges, *args))
    ensembles.DecisionJungle(n_estimators=1, max_width=12, max_depth=12, max_passes=6, search=search).grow(
        data, seed=0
    )

    merged = [costs for costs in costs_by_level if costs]
    assert len(merged) >= 6
    assert all(np.diff(costs).max() <= 1e-7 for costs in merged)
    assert sum(costs[-1] < costs[0] - 1e-3 for costs in merged) >= 3


@every_search
@pytest.mark.parametrize("width", [2, 5, 16])
@pytest.mark.parametrize("n_classes", [0, 4])
def test_width_holds_and_children_are_shared(search, width, n_classes):
    data, _ = naive.messy_table(1, 800, n_classes)
    learner = ensembles.DecisionJungle(n_estimators=2, max_width=width, max_depth=12, search=search)
    for member in learner.grow(data, seed=0).members:
        children = member.splits.children
        assert max(Counter(naive.depths(member).values()).values()) == width
        assert max(Counter(children[children >= 0].tolist()).values()) > 1
        assert (children[:, 0] != children[:, 1]).all()


@every_target
def test_unlimited_width_gives_a_tree(n_classes, criterion):
    class ExactJungle(ensembles.DecisionJungle):
        is_exact = True

    data, _ = naive.messy_table(2, 400, n_classes)
    shape = {"max_depth": 5, "max_features": "all", "min_samples_leaf": 12}
    jungle = ExactJungle(n_estimators=1, max_width=2**31 - 1, **shape).grow(data, seed=0)
    tree = ensembles.DecisionTree(criterion=criterion, **shape).grow(data, seed=0)
    children = jungle.members[0].splits.children
    assert len(np.unique(children)) == children.size == tree.n_nodes - 1
    assert jungle.outputs(data.matrix) == pytest.approx(tree.outputs(data.matrix))


def test_lsearch_fits_better_than_cluster_search():
    data, _ = naive.messy_table(3, 2000, 0)

    def error(search):
        model = ensembles.DecisionJungle(max_width=4, max_depth=6, search=search).grow(data, seed=0)
        return np.mean(
            [
                (naive.member_outputs(model, m, data.matrix[:400])[:, 0] - data.y[:400]) ** 2
                for m in model.members
            ]
        )

    assert error("lsearch") < error("cluster")


@pytest.mark.parametrize("n_classes", [0, 2, 11])
@pytest.mark.parametrize("budget", [16_000, 50_000])
def test_the_file_fits_its_budget_with_its_report(n_classes, budget):
    data, _ = naive.messy_table(4, 6000, n_classes)
    learner = ensembles.DecisionJungle(max_model_bytes=budget)
    model = ensembles.evaluate(learner, learner.grow(data, seed=0), data)
    assert budget / 2 < len(model.to_bytes()) <= budget
    assert model.params["n_estimators"] == len(model.members)
    assert model.params["max_width"] < learner.max_width


def test_a_budget_that_nothing_fits_is_refused():
    with pytest.raises(ensembles.InputError, match="at least") as raised:
        ensembles.DecisionJungle(max_model_bytes=300).grow(naive.messy_table(0, 100, 2)[0])
    assert raised.value.field == "max_model_bytes"


def test_the_budget_holds_when_the_noise_forest_or_the_leaderboard_would_be_large():
    rng = np.random.default_rng(0)
    X = {"code": [f"c{code}" for code in rng.integers(0, 3000, 9000)], "x": rng.random(9000)}
    data = ensembles.TrainingData.prepare(pd.DataFrame(X), X["x"] + rng.normal(size=9000) * X["x"])
    learner = ensembles.DecisionJungle(max_model_bytes=45_000)
    model = ensembles.evaluate(learner, learner.grow(data, seed=0), data)
    assert len(model.to_bytes()) <= 45_000
    assert "intervals" in model.report

    params = {"max_model_bytes": 5500, "max_passes": list(range(150)), "max_depth": 6}
    search = ensembles.Search(space=[{"algorithm": "decision_jungle", "params": params}])
    plan = search.plan(task="classification", seed=0, folds=2)
    model = ensembles.search(plan, naive.messy_table(0, 200, 2)[0], seed=0)
    assert len(model.to_bytes()) <= 5500
    assert 0 < len(model.report["leaderboard"]["trials"]) < 150
