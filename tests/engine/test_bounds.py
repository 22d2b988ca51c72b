"""Kernels do not check their indices, so the engine's tests run once more with the checks compiled in."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ensembles.growing.bags import fill_bag

HERE = Path(__file__).parent


def test_kernels_stay_in_bounds():
    if os.environ.get("NUMBA_BOUNDSCHECK") == "1":
        # This is the checked run: show that the checks are really on.
        with pytest.raises(IndexError):
            fill_bag(np.ones(4, np.uint32), np.ones(4), np.empty(5, np.uint32), np.empty(9)[:2])
        return
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", str(HERE)],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-4000:]
