"""The relative loss of default `gradient_boosting` and `auto` jobs. `quality.py` has the method."""

from collections.abc import Iterator

from benchmarks.harness import Figure, geometric_mean
from benchmarks.quality import best_losses, run_jobs

WORST_FOR_AUTO = 1.05


def run() -> Iterator[Figure]:
    for algorithm, target in (("gradient_boosting", 1.01), ("auto", 0.98)):
        ratios = []
        for result in run_jobs(algorithm):
            ratios.append(ratio := result.relative_loss)
            reported = result.metrics["log_loss"] or result.metrics["rmse"]
            figure = Figure(
                f"`{algorithm}` on {result.name}",
                f"loss {result.loss:.5g} (reported {reported:.5g}), {result.seconds:.1f} s",
                f"best library {best_losses()[result.name]:.5g}",
                ratio,
            )
            if algorithm == "auto":
                figure = figure._replace(target=f"{WORST_FOR_AUTO} or less", met=ratio <= WORST_FOR_AUTO)
            yield figure
        mean = geometric_mean(ratios)
        measure = f"`{algorithm}`, relative loss"
        yield Figure(measure, f"{mean:.3f}", "best library 1", None, f"{target} or less", mean <= target)
