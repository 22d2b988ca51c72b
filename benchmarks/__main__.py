"""Runs benchmarks, each in a process of its own, and rewrites their rows of benchmarks/README.md.

It exits with 1 if a figure misses its target.
"""

import argparse
import importlib
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import patch

from benchmarks.harness import ROOT, Figure
from benchmarks.headlines import rewrite_headlines
from benchmarks.processors import AVX2_VARIABLES

TOPICS = (
    "training",
    "training_avx2",
    "prediction",
    "prediction_avx2",
    "accuracy",
    "quality",
    "timelines",
    "rotation",
    "jungle",
    "compactness",
    "jobs",
    "serving",
    "load",
    "uptime",
    "sharding",
    "upload",
    "scale",
    "boosting_quality",
    "boosting_training",
    "boosting_scale",
    "boosting_prediction",
    "auto",
    "auto_speed",
    "search",
    "intervals",
    "explaining",
    "drift",
    "operations",
    "tools",
    "features",
)
PAGE = ROOT / "benchmarks" / "README.md"
MISSED = "**no**"
HEADER = "| Topic | Measure | treeserve | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|---|\n"


def as_row(topic: str, figure: Figure) -> str:
    ratio = "" if figure.ratio is None else f"{figure.ratio:.2f}"
    met = "" if figure.met is None else "yes" if figure.met else MISSED
    cells = [topic, figure.measure, figure.ours, figure.peer, ratio, figure.target, met]
    return f"| {' | '.join(cells)} |\n"


def run_topic(topic: str) -> list[str]:
    rows = []
    for figure in importlib.import_module(f"benchmarks.{topic}").run():
        rows.append(as_row(topic, figure))
        print(rows[-1], end="", flush=True)
    return rows


def rewrite_page(topic: str, rows: list[str]) -> None:
    before, after = PAGE.read_text().split(HEADER)
    table, rest = re.split(r"^(?!\|)", after, maxsplit=1, flags=re.MULTILINE)
    kept = [row for row in table.splitlines(keepends=True) if not row.startswith(f"| {topic} |")]
    in_order = sorted(kept + rows, key=lambda row: TOPICS.index(row.split(" ")[1]))
    PAGE.write_text(before + HEADER + "".join(in_order) + rest)
    rewrite_headlines(in_order)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="topic", help=f"of {', '.join(TOPICS)}; all by default")
    parser.add_argument("--print-only", action="store_true", help="leave the page as it is")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")
    missed = []
    for topic in options.topics or TOPICS:
        variables = AVX2_VARIABLES if topic.endswith("_avx2") else {}
        with patch.dict(os.environ, variables), ProcessPoolExecutor(1, get_context("spawn")) as pool:
            # By its importable name: a spawned process does not load a package's `__main__`.
            rows = pool.submit(importlib.import_module("benchmarks.__main__").run_topic, topic).result()
        if not options.print_only:
            rewrite_page(topic, rows)
        missed += [row for row in rows if MISSED in row]
    if missed:
        sys.exit(f"These figures miss their targets:\n{''.join(missed)}")


if __name__ == "__main__":
    main()
