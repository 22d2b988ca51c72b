import subprocess
import sys
from pathlib import Path

import matplotlib.image

import ensembles

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(server, script, *arguments):
    command = [sys.executable, EXAMPLES / script, *arguments, "--url", server.url, "--short"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_the_regression_study_draws_its_plots(server, tmp_path):
    picture = tmp_path / "plots.png"
    table = EXAMPLES / "penguins.csv"
    printed = run_example(server, "tune_regression.py", table, "--target", "body_mass_g", "--output", picture)
    out_of_bag, cross_validated = (float(line.split(": ")[1]) for line in printed.splitlines()[1:3])
    assert 0.7 < out_of_bag / cross_validated < 1.4
    assert matplotlib.image.imread(picture).std() > 0.05


def test_the_comparison_scores_every_algorithm(server):
    rows = [line.split("│")[1:3] for line in run_example(server, "compare_algorithms.py").splitlines()]
    accuracy = {row[0].strip(): float(row[1]) for row in rows if row}
    assert accuracy.keys() == ensembles.LEARNERS.keys()
    assert min(accuracy.values()) > 0.88
