"""Training a random forest, and the size of its file, beside oneDAL, scikit-learn, YDF and ranger."""

import pickle
from collections.abc import Iterator

import ensembles
from benchmarks import forests
from benchmarks.harness import Figure, geometric_mean

CORE = ("letter", "adult", "california_housing", "diamonds", "covertype", "road_surface", "flights")
# Wide, very wide, tiny, tall, categorical, with many classes, with many blanks.
OTHERS = ("mnist", "prostate", "wdbc", "kddcup99", "amazon_access", "splice", "soybean", "colic")
FEWER_TREES = {"flights": 30, "mnist": 30, "kddcup99": 30}
PEERS = {
    "oneDAL": forests.onedal,
    "scikit-learn": forests.scikit_learn,
    "YDF": forests.yggdrasil,
    "ranger": forests.ranger,
}


def run() -> Iterator[Figure]:
    ensembles.warm_up()
    leads: dict[str, dict[str, float]] = {}
    smaller = []
    for name in CORE + OTHERS:
        problem = forests.problem(name, FEWER_TREES.get(name, 100))
        is_small = len(problem.y) < 5000
        ours = forests.treeserve(problem, 10 if is_small else 3)
        repeats = {
            peer: (10 if is_small else 3) if peer == "oneDAL" else (3 if is_small else 1) for peer in PEERS
        }
        theirs = {peer: train(problem, repeats[peer]) for peer, train in PEERS.items()}
        leads[name] = {peer: trained.seconds / ours.seconds for peer, trained in theirs.items()}
        if name in CORE:
            smaller.append(len(pickle.dumps(theirs["scikit-learn"].model)) / len(ours.model.to_bytes()))
        lead = min(leads[name].values())
        yield Figure(
            f"{name}, {len(problem.y):,} x {problem.X.shape[1]:,}, {problem.settings['n_estimators']} trees: seconds (score)",
            f"{ours.seconds:.3g} ({ours.score:.3f})",
            ", ".join(
                f"{peer} {trained.seconds:.3g} ({trained.score:.3f})" for peer, trained in theirs.items()
            ),
            lead,
            "1 or more",
            lead >= 1,
        )
    for peer, target in (("oneDAL", 2), ("scikit-learn", 5)):
        lead = geometric_mean(leads[name][peer] for name in CORE)
        yield Figure(
            "Geometric mean, first seven tables", "", peer, lead, f"{target} or more", lead >= target
        )
    lead = geometric_mean(min(by_peer.values()) for by_peer in leads.values())
    yield Figure(
        "Geometric mean, all tables", "", "the fastest peer on each", lead, "2.5 or more", lead >= 2.5
    )
    ratio = geometric_mean(smaller)
    yield Figure("File size, first seven tables", "", "scikit-learn's pickle", ratio, "8 or more", ratio >= 8)
