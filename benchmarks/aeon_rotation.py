"""Times aeon's rotation forest. It runs in an environment of its own, since aeon holds Numba back."""

import sys
import time

import numpy as np
from aeon.classification.sklearn import RotationForestClassifier

table, n_trees, threads = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
start = time.perf_counter()
model = RotationForestClassifier(n_estimators=n_trees, n_jobs=threads, random_state=0).fit(
    table["X"], table["y"]
)
seconds = time.perf_counter() - start
print(seconds, np.mean(model.predict(table["X_test"]) == table["y_test"]))
