"""The decision jungle's accuracy and training time, and the single tree's."""

from collections.abc import Iterator

from sklearn.tree import DecisionTreeClassifier

import ensembles
from benchmarks import forests
from benchmarks.harness import THREADS, Figure, best_time, honesty, score


def beside_our_forest(name: str, least_accuracy: float) -> Figure:
    problem, models = forests.problem(name), []
    learner = ensembles.DecisionJungle(n_estimators=8, max_depth=32, max_width=128, bootstrap=False)
    seconds = best_time(
        lambda: models.append(learner.train(problem.X, problem.y, task=problem.task, seed=0, threads=THREADS))
    )
    accuracy, forest = (
        score(models[0].predict(problem.X_test), problem.y_test, problem.task),
        forests.treeserve(problem, 3),
    )
    return Figure(
        f"{name}, 8 DAGs of depth 32 and width 128: seconds (accuracy)",
        f"{seconds:.3g} ({accuracy:.3f})",
        f"our 100-tree forest {forest.seconds:.3g} ({forest.score:.3f})",
        seconds / forest.seconds,
        f"3 or less, accuracy {least_accuracy} or more",
        seconds <= 3 * forest.seconds and accuracy >= least_accuracy,
    )


def single_tree(name: str) -> Figure:
    X, _, y, _, task, _ = forests.problem(name)
    ours = best_time(lambda: ensembles.DecisionTree().train(X, y, task=task, seed=0, threads=1))
    theirs = best_time(lambda: DecisionTreeClassifier(random_state=0).fit(X, y), 1)
    return Figure(
        f"{name}, one exact tree: seconds", f"{ours:.3g}", f"scikit-learn {theirs:.3g}", theirs / ours
    )


def run() -> Iterator[Figure]:
    ensembles.warm_up()
    yield beside_our_forest("letter", 0.935)
    yield beside_our_forest("covertype", 0.865)
    yield from honesty(ensembles.DecisionJungle())
    yield from map(single_tree, ("wdbc", "road_surface"))
