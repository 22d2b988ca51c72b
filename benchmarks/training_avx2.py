"""Training a random forest beside oneDAL, compiled for AVX2, on every table of 10,000 rows or more.

The settings are those of the `training` topic. Each library's time is the best of three runs.
"""

from collections.abc import Iterator

import ensembles
from benchmarks import forests
from benchmarks.harness import Figure, geometric_mean
from benchmarks.processors import instructions_in_use
from benchmarks.training import CORE, FEWER_TREES

TABLES = (*CORE, "mnist", "kddcup99", "amazon_access", "pendigits", forests.TINY_TREES)


def run() -> Iterator[Figure]:
    yield instructions_in_use()
    ensembles.warm_up()
    leads = []
    for name in TABLES:
        problem = forests.problem(name, FEWER_TREES.get(name, 100))
        ours, theirs = forests.treeserve(problem, 3), forests.onedal(problem, 3)
        leads.append(theirs.seconds / ours.seconds)
        yield Figure(
            f"{name}, {problem.settings['n_estimators']} trees: seconds (score)",
            f"{ours.seconds:.3g} ({ours.score:.3f})",
            f"oneDAL {theirs.seconds:.3g} ({theirs.score:.3f})",
            leads[-1],
            "2 or more, at equal score",
            leads[-1] >= 2 and ours.score >= theirs.score - 0.005,
        )
    lead = geometric_mean(leads)
    yield Figure("Geometric mean", "", "oneDAL", lead, "3 or more", lead >= 3)
