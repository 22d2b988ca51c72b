"""Copies the headline ratios from the full table to docs/performance.md, and draws them."""

import re
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.harness import ROOT

PAGE = ROOT / "docs" / "performance.md"
HEADER = "| Task | Compared with | treeserve is |\n|---|---|---|\n"


class Headline(NamedTuple):
    task: str
    peer: str
    row: str  # a pattern for the start of its row in the full table, from the topic on


HEADLINES = (
    Headline("Train a random forest, with AVX-512", "oneDAL", r"training \| Geo.*first seven.*oneDAL"),
    Headline("Train a random forest, with AVX2", "oneDAL", r"training_avx2 \| Geometric"),
    Headline("Run a whole default job", "scikit-learn's bare fit", r"jobs \| Default job, geometric"),
    Headline("Train gradient boosting", "LightGBM or XGBoost", r"boosting_training \| Speed"),
    Headline("Run a whole auto job", "CatBoost's bare fit", r"auto_speed \| `auto`, geometric"),
    Headline("Predict a batch by forest, with AVX-512", "oneDAL or ONNX Runtime", r"prediction \| Batches"),
    Headline("Predict a batch by forest, with AVX2", "oneDAL or ONNX Runtime", r"prediction_avx2 \| Batches"),
    Headline("Predict a batch by boosting", "XGBoost, LightGBM or ONNX Runtime", r"boosting_prediction \| G"),
    Headline("Serve one row", "ONNX Runtime behind FastAPI", r"serving \| /predict, one row.*ONNX"),
    Headline("Serve 1,000 rows of JSON", "ONNX Runtime behind FastAPI", r"serving \| .*1,000 rows in JSON"),
)


def rewrite_headlines(rows: list[str]) -> None:
    ratios = {
        headline: float(row.split("|")[-4])
        for headline in HEADLINES
        for row in rows
        if re.match(rf"\| {headline.row}", row)
    }
    table = [f"| {each.task} | {each.peer} | {ratio:.1f} times as fast |\n" for each, ratio in ratios.items()]
    before, after = PAGE.read_text().split(HEADER)
    PAGE.write_text(before + HEADER + "".join(table) + re.sub(r"\A(\|.*\n)*", "", after))
    draw(ratios)


def draw(ratios: dict[Headline, float]) -> None:
    figure = Figure(figsize=(8, 0.5 * len(ratios) + 0.6), layout="constrained")
    axes = figure.subplots()
    labels = [f"{headline.task}\nbeside {headline.peer}" for headline in ratios]
    axes.bar_label(axes.barh(labels, list(ratios.values()), 0.6, color="#1b9470"), fmt="%.1fx", padding=3)
    axes.axvline(1, color="#333333", linestyle=":")
    axes.invert_yaxis()
    axes.set_xlabel("Times as fast. The dotted line is the other library.")
    axes.tick_params(axis="y", labelsize=8.5, length=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=110)
