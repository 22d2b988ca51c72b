"""Training a random forest, and the size of its file, beside oneDAL, scikit-learn, YDF and ranger."""

import math
import pickle
from collections.abc import Iterator
from typing import Any

import ensembles
from benchmarks import forests
from benchmarks.harness import THREADS, Figure, best_time, geometric_mean, load_table, split

CORE = ("letter", "adult", "california_housing", "diamonds", "covertype", "road_surface", "flights")
# Wide, very wide, tiny, tall, categorical, with many classes, with many blanks.
OTHERS = ("mnist", "prostate", "wdbc", "kddcup99", "amazon_access", "splice", "soybean", "colic")
WITH_CATEGORIES = ("adult", "flights", "amazon_access", "splice", "colic")
FEWER_TREES = {"flights": 30, "mnist": 30, "kddcup99": 30}
PEERS = {
    "oneDAL": forests.onedal,
    "scikit-learn": forests.scikit_learn,
    "YDF": forests.yggdrasil,
    "ranger": forests.ranger,
}


def from_the_frame(name: str, settings: dict[str, Any], repeats: int) -> float:
    X, y, task = load_table(name)
    X, _, y, _ = split(X, y)
    learner = ensembles.RandomForest(**settings)
    return best_time(lambda: learner.train(X, y, task=task, seed=0, threads=THREADS), repeats)


def run() -> Iterator[Figure]:
    ensembles.warm_up()
    leads: dict[str, dict[str, float]] = {}
    smaller = []
    for name in CORE + OTHERS:
        problem = forests.problem(name, FEWER_TREES.get(name, 100))
        # The slower peers are timed once on a large table, where they are never the one to beat.
        repeats = 7 if len(problem.y) < 5000 else 3
        ours = forests.treeserve(problem, repeats)
        theirs = {
            peer: train(problem, repeats if peer == "oneDAL" or repeats > 3 else 1)
            for peer, train in PEERS.items()
        }
        leads[name] = {peer: trained.seconds / ours.seconds for peer, trained in theirs.items()}
        if name in CORE:
            smaller.append(len(pickle.dumps(theirs["scikit-learn"].model)) / len(ours.model.to_bytes()))
        fastest = min(theirs.values(), key=lambda trained: trained.seconds)
        lead, shape = fastest.seconds / ours.seconds, f"{len(problem.y):,} x {problem.X.shape[1]:,}"
        # Few held-out rows cannot tell close scores apart.
        tolerance = max(0.005, 2 * math.sqrt(fastest.score * (1 - fastest.score) / len(problem.y_test)))
        yield Figure(
            f"{name}, {shape}, {problem.settings['n_estimators']} trees: seconds (score)",
            f"{ours.seconds:.3g} ({ours.score:.3f})",
            ", ".join(f"{peer} {each.seconds:.3g} ({each.score:.3f})" for peer, each in theirs.items()),
            lead,
            "1 or more, at equal score",
            lead >= 1 and ours.score >= fastest.score - tolerance,
        )
        if name in WITH_CATEGORIES:
            seconds = from_the_frame(name, problem.settings, repeats)
            measure = f"{name}, from the DataFrame with its categories and blanks"
            yield Figure(measure, f"{seconds:.3g}", "the fastest above, on codes", fastest.seconds / seconds)
    for peer, target in (("oneDAL", 3), ("scikit-learn", 5)):
        lead = geometric_mean(leads[name][peer] for name in CORE)
        yield Figure(
            "Geometric mean, first seven tables", "", peer, lead, f"{target} or more", lead >= target
        )
    lead = geometric_mean(min(leads[name].values()) for name in CORE + OTHERS[:3])
    yield Figure(
        "Geometric mean, first ten tables", "", "the fastest peer on each", lead, "2.5 or more", lead >= 2.5
    )
    lead = geometric_mean(min(by_peer.values()) for by_peer in leads.values())
    yield Figure(
        "Geometric mean, all tables", "", "the fastest peer on each", lead, "2.5 or more", lead >= 2.5
    )
    ratio = geometric_mean(smaller)
    yield Figure("File size, first seven tables", "", "scikit-learn's pickle", ratio, "8 or more", ratio >= 8)
