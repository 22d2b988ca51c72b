"""Every step of everyday work, for each algorithm, through the Python client and the command line.

The tables are generated, with amounts, blanks and categories, and the engine was never tuned on them. No peer
does all these steps, so the figures serve to show which step is out of line with the others.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import THREADS, Figure, best_time, run_command
from tests.servers import Server
from treeserve import Client

SIZES = (500, 100_000)
ALGORITHMS = ("random_forest", "gradient_boosting", "rotation_forest", "decision_jungle", "auto")
EXPLAINED_ROWS = 100


def orders(n_rows: int, seed: int) -> pd.DataFrame:
    """Whether an order is returned depends on a few of its 20 columns, and on chance."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.lognormal(size=(n_rows, 16)).round(2)).add_prefix("amount_")
    for n_levels in (3, 10, 40, 300):
        table[f"kind_of_{n_levels}"] = random.choice([f"kind {level}" for level in range(n_levels)], n_rows)
    risk = np.log1p(table["amount_0"] * table["amount_1"]) - np.sqrt(table["amount_2"])
    risk += table["kind_of_40"].str.endswith("7") + random.normal(0, 0.5, n_rows)
    table["amount_3"] = table["amount_3"].mask(random.random(n_rows) < 0.2)
    return table.assign(returned=np.where(risk > 0.5, "yes", "no"))


def run() -> Iterator[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, threads=THREADS) as server,
        Client(server.url) as client,
    ):
        for n_rows in SIZES:
            old, new = orders(n_rows, seed=0), orders(n_rows, seed=1)
            for algorithm in ALGORITHMS:
                steps = client_steps(client, algorithm, old, new, Path(folder, "output"))
                yield timed(f"Client, `{algorithm}`, {n_rows:,} rows", steps)
            steps = command_steps(server.url, old, new, Path(folder))
            yield timed(f"Command line, `random_forest`, {n_rows:,} rows", steps)


def timed(measure: str, steps: dict[str, Callable[[], object]]) -> Figure:
    times = (f"{name} {best_time(step, 1) * 1000:,.0f}" for name, step in steps.items())
    return Figure(f"{measure}, ms", ", ".join(times))


def client_steps(
    client: Client, algorithm: str, old: pd.DataFrame, new: pd.DataFrame, output: Path
) -> dict[str, Callable[[], object]]:
    name, few = f"{algorithm}-{len(old)}", new.head(EXPLAINED_ROWS)
    old_rows, new_rows, few_rows = (client.upload(table) for table in (old, new, few))
    return {
        "train": partial(client.train, old_rows, "returned", algorithm=algorithm, model=name, seed=0),
        "load": partial(client.predict, name, new.head(1)),
        "predict": partial(client.predict, name, new),
        "score": partial(client.score, name, new_rows, output),
        "evaluate": partial(client.evaluate, name, new_rows),
        f"explain {len(few)}": partial(client.explain, name, few),
        f"score {len(few)} with reasons": partial(client.score, name, few_rows, output, explain=3),
        "partial dependence": partial(client.partial_dependence, name, "amount_0"),
        "drift": partial(client.drift, name),
        "ONNX": partial(client.download, name, output, onnx=True),
        "retrain": partial(client.train, old_rows, like=name, seed=1),
        "compare": partial(client.compare, [f"{name}:1", f"{name}:2"], new_rows),
        "promote": partial(client.promote, name, 2),
    }


def command_steps(
    url: str, old: pd.DataFrame, new: pd.DataFrame, folder: Path
) -> dict[str, Callable[[], object]]:
    for file, table in {"old.csv": old, "new.csv": new, "few.csv": new.head(EXPLAINED_ROWS)}.items():
        table.to_csv(folder / file, index=False)
    name = f"commands-{len(old)}"
    commands = {
        "train": f"train old.csv --target returned --model {name} --seed 0",
        "predict": f"predict {name} new.csv",
        "score": f"predict {name} new.csv --batch --output scores.csv",
        "evaluate": f"evaluate {name} new.csv",
        f"explain {EXPLAINED_ROWS}": f"explain {name} few.csv",
        "drift": f"drift {name}",
        "retrain": f"train old.csv --like {name} --seed 1",
        "compare": f"compare {name}:1 {name}:2 --file new.csv",
        "promote": f"models promote {name}:2",
    }
    return {step: partial(run_command, url, *line.split(), folder=folder) for step, line in commands.items()}
