"""Where compiled code goes when a cache cannot be written. A file in a folder's place stops even root."""

import os
import subprocess
import sys

SCRIPT = """
from ensembles.jit import kernel

@kernel
def double(number):
    return 2 * number

print(double(21), "loaded" if double.stats.cache_hits else "compiled")
"""


def run(folder, **variables):
    (folder / "script.py").write_text(SCRIPT)
    variables = os.environ | {name: str(folder / value) for name, value in variables.items()}
    done = subprocess.run(
        [sys.executable, folder / "script.py"], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_users_cache_stands_in_for_one_that_cannot_be_written(tmp_path):
    (tmp_path / "blocked").touch()
    outcomes = [run(tmp_path, NUMBA_CACHE_DIR="blocked", XDG_CACHE_HOME="home") for _ in range(2)]
    assert outcomes == ["42 compiled", "42 loaded"]


def test_a_kernel_runs_with_no_cache_at_all(tmp_path):
    (tmp_path / "blocked").touch()
    assert run(tmp_path, NUMBA_CACHE_DIR="blocked", XDG_CACHE_HOME="blocked") == "42 compiled"
