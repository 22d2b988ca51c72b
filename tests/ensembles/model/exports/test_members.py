import dataclasses
import math
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import ensembles
from tests.ensembles.model.exports.tables import LEARNERS, mixed_table
from tests.servers import train


def follow(view, row):
    """The leaf that a row reaches, by nothing but what the view says."""
    nodes = {node.id: node for node in view.nodes}
    values = dict(row)
    for component in view.components:
        values[component.name] = 0.0
        for term in component.terms:
            value = row[term.feature]
            if term.codes is not None:
                value = term.blank_code if value is None else term.codes.get(value, 0)
            if value is not None:
                values[component.name] += (value - term.centre) * term.weight
    node = view.nodes[0]
    while node.kind == "split":
        value = values[node.feature]
        if value is None:
            holds = node.blank == "yes"
        elif node.levels is not None:
            holds = value in node.levels
        else:
            holds = node.threshold is not None and value <= node.threshold
        node = nodes[node.yes if holds else node.no]
    return node


def named_features(model, X):
    matrix = pd.DataFrame(model.schema.encode(X).matrix, columns=list(model.schema.feature_names))
    for column in model.schema.columns:
        if column.type == "categorical":
            matrix[column.name] = X[column.name].where(X[column.name].isin(column.levels))
    return matrix.astype(object).where(matrix.notna(), None).to_dict("records")


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.algorithm)
def test_opening_a_rows_path_shows_the_leaf_that_it_reaches(learner):
    X, targets = mixed_table()
    model = learner.train(X, targets["regression"], seed=2)
    fresh = mixed_table(seed=3)[0][:30]
    for encoded, row in zip(model.schema.encode(fresh).matrix, named_features(model, fresh), strict=True):
        path = ensembles.row_path(model, 0, encoded)
        view = ensembles.view_member(model, 0, depth=1, opened=path)
        assert [node.id for node in view.nodes if node.kind == "split"] == path[:-1]
        assert follow(view, row).id == path[-1]


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.algorithm)
@pytest.mark.parametrize("kind", ["regression", "two classes", "many classes"])
def test_following_the_view_gives_the_members_own_answer(learner, kind):
    X, targets = mixed_table()
    model = learner.train(X, targets[kind], seed=2)
    index, member = len(model.members) - 1, model.members[-1]
    views = [
        ensembles.view_member(model, index, depth=200, tree=tree)
        for tree in range(len(member.trees.output) or 1)
    ]
    fresh, _ = mixed_table(seed=3)
    fresh.loc[:20, "shop"] = "never seen"
    alone = dataclasses.replace(model, members=(member,))
    followed = [[follow(view, row).prediction for view in views] for row in named_features(model, fresh)]
    if member.is_sequence:
        sums = [np.bincount(member.trees.output, leaves).tolist() for leaves in followed]
        assert sums == alone.means(model.schema.encode(fresh).matrix)[0].tolist()
        assert len({view.adds_to for view in views}) == model.n_outputs
    else:
        assert [answer for (answer,) in followed] == alone.predict(fresh).tolist()
    assert all(len(view.nodes) == view.n_nodes and view.n_trees == len(views) for view in views)


def test_a_shared_child_is_shown_once():
    X, targets = mixed_table()
    view = ensembles.view_member(LEARNERS[3].train(X, targets["many classes"], seed=0), 0, depth=200)
    assert view.shape == "dag"
    rules = ensembles.to_rules(view)
    ids = sorted(node.id for node in view.nodes)
    assert sorted(map(int, re.findall(r"(?m)^ *(?:then |else )?\[(\d+)\]", rules))) == ids
    assert "go to [" in rules
    assert sorted(map(int, re.findall(r"(?m)^  (\d+) \[label", ensembles.to_dot(view)))) == ids


def test_depth_cuts_the_view():
    X, targets = mixed_table()
    view = ensembles.view_member(ensembles.DecisionTree().train(X, targets["regression"]), 0, depth=2)
    assert [node.kind for node in view.nodes] == ["split"] * 3 + ["cut"] * 4
    assert view.height > 2


@pytest.mark.parametrize("limit", ["MAX_NODES", "MAX_LEVELS"])
def test_a_view_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(f"ensembles.model.exports.view.{limit}", 50)
    X, targets = mixed_table()
    with pytest.raises(ensembles.InputError, match="less depth"):
        ensembles.view_member(ensembles.DecisionTree().train(X, targets["regression"]), 0, depth=200)


def test_a_split_on_blanks_alone_and_a_lone_leaf_read_plainly():
    blanks = ensembles.DecisionTree().train(pd.DataFrame({"x": [1.0, np.nan] * 5}), ["set", "unset"] * 5)
    assert ensembles.to_rules(ensembles.view_member(blanks, 0)).splitlines()[:2] == [
        "[0] if x is blank",
        "  then [1] predict 'unset' (weight 5)",
    ]
    lone = ensembles.DecisionTree().train(pd.DataFrame({"x": [1.0, 1.0]}), [1.5, 2.5])
    assert ensembles.to_rules(ensembles.view_member(lone, 0)) == "[0] predict 2.0 (weight 2)\n"


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_names_as_they_are():
    name, labels = 'a"]; b [label="\\N &lt; <b>', ['x\\"', "\x1b[2J&amp;"]
    view = ensembles.view_member(
        ensembles.DecisionTree().train(pd.DataFrame({name: [0, 1] * 5}), labels * 5), 0
    )
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=ensembles.to_dot(view), capture_output=True, text=True, check=True
    )
    texts = [element.text for element in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")]
    assert view.nodes[0].condition.startswith(repr(name))
    assert any(text.startswith(view.nodes[0].condition) for text in texts)
    assert {f"predict {label!r} (weight 5)" for label in labels} <= set(texts)
    assert "\x1b" not in ensembles.to_rules(view)


@pytest.mark.parametrize("pair", [(1e-9, 3e-9), (0.1, math.nextafter(0.1, 1)), (1700000001, 1700000002)])
def test_a_shown_threshold_is_where_the_predict_route_turns(client, pair):
    rows = [{"x": x, "y": y} for x, y in zip(pair, "ab", strict=True)] * 20
    dataset = client.post("/datasets", json={"rows": rows}).json()
    ref = train(client, dataset["id"], "y", algorithm="decision_tree")["model"]
    shown = {client.get(f"/models/{ref}/members/0").json()["nodes"][0]["threshold"]}
    for form in "rules", "dot":
        text = client.get(f"/models/{ref}/members/0", params={"format": form}).text
        shown.add(float(re.search(r"x <= ([-+.e\d]+)", text)[1]))
    (threshold,) = shown
    values = [math.nextafter(threshold, -math.inf), threshold, math.nextafter(threshold, math.inf)]
    reply = client.post(f"/models/{ref}/predict", json={"rows": [{"x": x} for x in values]})
    assert reply.json()["predictions"] == ["a", "a", "b"]


def test_the_route_names_what_is_out_of_range(client, penguins):
    ref = train(client, penguins, "species", params={"n_estimators": 3})["model"]
    missing = client.get(f"/models/{ref}/members/3")
    assert (missing.status_code, "0 to 2" in missing.json()["detail"]) == (404, True)
    shallow = client.get(f"/models/{ref}/members/0", params={"depth": 0})
    assert (shallow.status_code, shallow.json()["field"]) == (422, "depth")
