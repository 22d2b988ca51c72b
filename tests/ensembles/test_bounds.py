"""Kernels do not check their indices, so the engine's tests run once more with the checks compiled in."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ensembles.growing.bags import Bagging, allocate_bags, fill_bags

HERE = Path(__file__).parent
KERNEL_TESTS = [
    Path(__file__),
    HERE / "boosting",
    HERE / "growing",
    HERE / "learners",
    HERE / "splitting",
    HERE / "test_numbers.py",
    *sorted((HERE / "model").glob("test_*.py")),
]


def test_kernels_stay_in_bounds():
    if os.environ.get("NUMBA_BOUNDSCHECK") == "1":
        # This is the checked run: show that the checks are really on.
        bagging = Bagging(np.uint64(0), 4, 4, True, np.empty(0, np.int32))
        with pytest.raises(IndexError):
            fill_bags(bagging, range(1), np.ones(9)[:2], allocate_bags(np.zeros(4), 1))
        return
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *KERNEL_TESTS],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-4000:]
