"""Compare the algorithms on the Wisconsin breast cancer table, against a running server.

    python examples/compare_algorithms.py

The table is the diagnostic one by Wolberg, Street and Mangasarian, as scikit-learn ships it.
One seed gives every job the same folds.
"""

import argparse
from typing import Final

from rich.console import Console
from rich.table import Table
from sklearn.datasets import load_breast_cancer

from treeserve import Client

ALGORITHMS: Final = (
    "decision_tree",
    "random_forest",
    "rotation_forest",
    "decision_jungle",
    "gradient_boosting",
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the algorithms on breast cancer diagnoses.")
    parser.add_argument("--url", help="the server; by default TREESERVE_URL, or port 8000 on this machine")
    parser.add_argument("--short", action="store_true", help="fewer folds")
    arguments = parser.parse_args()
    n_folds = 2 if arguments.short else 10

    cancer = load_breast_cancer(as_frame=True)
    rows = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    results = Table(
        "Algorithm", "Accuracy", "Malignant recall", "AUC", "Nodes", "Bytes", title=f"{n_folds} folds"
    )
    with Client(arguments.url) as client:
        dataset = client.upload(rows, name="breast-cancer")
        for algorithm in ALGORITHMS:
            job = client.train(dataset, "diagnosis", algorithm=algorithm, folds=n_folds, seed=0)
            model, metrics = client.model(str(job["model"])), client.metrics(str(job["model"]))
            recall = {score["label"]: score["recall"] for score in metrics["per_class"] or ()}["malignant"]
            scores = (f"{score:.3f}" for score in (metrics["accuracy"], recall, metrics["auc"]))
            results.add_row(algorithm, *scores, f"{model['n_nodes']:,}", f"{model['size_bytes']:,}")
    Console().print(results)


if __name__ == "__main__":
    main()
