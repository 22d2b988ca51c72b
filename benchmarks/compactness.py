"""Accuracy against nodes and bytes for ensembles of eight, drawn in docs/compactness.png."""

import pickle
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure as Drawing
from sklearn.ensemble import RandomForestClassifier

import ensembles
from benchmarks import forests
from benchmarks.harness import ROOT, THREADS, Figure, score

MEMBERS = 8
WIDTHS = (8, 16, 32, 64, 128, 256, 512)
DEPTHS = (6, 8, 10, 12, 14, 16, 18, 20, 24, 32)
LEAVES = (128, 256, 512, 1024, 2048, 4096, 8192, 16384)
COMPARED_WIDTH = 128
LSEARCH, DEPTH_LIMITED, BEST_FIRST = (
    "Jungle, LSearch",
    "Depth-limited forest",
    "Best-first forest (scikit-learn)",
)


class Point(NamedTuple):
    nodes: int
    bytes: int
    accuracy: float


def curves(name: str) -> dict[str, list[Point]]:
    """No member is bagged, each split draws sqrt features, and the pickle is compressed as our files are."""
    X, X_test, y, y_test, task, _ = forests.problem(name)
    data = ensembles.TrainingData.prepare(X, y, task=task)

    def ours(learner: ensembles.Learner) -> Point:
        model = learner.grow(data, seed=0, threads=THREADS)
        return Point(model.n_nodes, len(model.to_bytes()), score(model.predict(X_test), y_test, task))

    def best_first(n_leaves: int) -> Point:
        forest = RandomForestClassifier(
            MEMBERS,
            criterion="entropy",
            max_leaf_nodes=n_leaves,
            bootstrap=False,
            n_jobs=THREADS,
            random_state=0,
        ).fit(X, y)
        n_nodes = sum(tree.tree_.node_count for tree in forest.estimators_)
        return Point(
            n_nodes,
            len(pa.compress(pickle.dumps(forest), "zstd")),
            score(forest.predict(X_test), y_test, task),
        )

    return {
        LSEARCH: [ours(ensembles.DecisionJungle(max_width=width)) for width in WIDTHS],
        "Jungle, ClusterSearch": [
            ours(ensembles.DecisionJungle(max_width=width, search="cluster")) for width in WIDTHS
        ],
        DEPTH_LIMITED: [
            ours(
                ensembles.RandomForest(
                    n_estimators=MEMBERS, max_depth=depth, criterion="entropy", bootstrap=False
                )
            )
            for depth in DEPTHS
        ],
        BEST_FIRST: list(map(best_first, LEAVES)),
    }


def nodes_to_reach(points: list[Point], accuracy: float) -> float:
    """Interpolated on a logarithmic scale; infinite if the curve never gets there."""
    nodes, _, accuracies = np.transpose(points)
    return float(np.exp(np.interp(accuracy, np.maximum.accumulate(accuracies), np.log(nodes), right=np.inf)))


def run() -> Iterator[Figure]:
    drawing = Drawing(figsize=(13, 7), layout="constrained")
    for name, column in zip(("covertype", "letter", "mnist"), drawing.subplots(2, 3).T, strict=True):
        by_method = curves(name)
        for axes, size in zip(column, ("nodes", "bytes"), strict=True):
            for method, points in by_method.items():
                axes.plot(
                    [getattr(p, size) for p in points], [p.accuracy for p in points], "o-", label=method, ms=4
                )
            axes.set(title=name, xscale="log", xlabel=size, ylabel="held-out accuracy")
            axes.grid(alpha=0.3)
        jungle = by_method[LSEARCH][WIDTHS.index(COMPARED_WIDTH)]
        limited, best_first = (
            nodes_to_reach(by_method[m], jungle.accuracy) for m in (DEPTH_LIMITED, BEST_FIRST)
        )
        has_target = name == "covertype"
        yield Figure(
            f"{name}: nodes for accuracy {jungle.accuracy:.3f}, that of width {COMPARED_WIDTH}",
            f"{jungle.nodes:,}",
            f"depth-limited forest {limited:,.0f}, best-first forest {best_first:,.0f}".replace(
                "inf", "never"
            ),
            limited / jungle.nodes if limited < np.inf else None,
            "2 or more" if has_target else "",
            limited >= 2 * jungle.nodes if has_target else None,
        )
    drawing.axes[1].legend(loc="lower right")
    drawing.savefig(ROOT / "docs" / "compactness.png", dpi=80)
