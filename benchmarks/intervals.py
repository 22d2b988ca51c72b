"""How many held-out rows fall inside 90% prediction intervals."""

from collections.abc import Iterator

import numpy as np

import ensembles
from benchmarks.harness import THREADS, Figure, load_table, split


def run() -> Iterator[Figure]:
    learner = ensembles.RandomForest()
    for name in ("california_housing", "diamonds", "flights"):
        X, y, task = load_table(name)
        X_train, X_test, y_train, y_test = split(X, y)
        data = ensembles.TrainingData.prepare(X_train, y_train, task=task)
        model = ensembles.evaluate(
            learner, learner.grow(data, seed=0, threads=THREADS), data, threads=THREADS
        )
        predictions, truth = model.predict(X_test), y_test.to_numpy()
        lower, upper = ensembles.interval_bounds(model, model.schema.encode(X_test).matrix, predictions, 0.9)
        covered = (lower <= truth) & (truth <= upper)
        share = float(covered.mean())
        yield Figure(
            f"90% intervals, {name}", f"cover {share:.1%}", target="88 to 92%", met=0.88 <= share <= 0.92
        )
        if name == "diamonds":
            thirds = [float(part.mean()) for part in np.array_split(covered[np.argsort(predictions)], 3)]
            yield Figure(
                "90% intervals, diamonds, by third of the predicted price",
                "cover " + ", ".join(f"{third:.1%}" for third in thirds),
                target="at least 85% each",
                met=min(thirds) >= 0.85,
            )
