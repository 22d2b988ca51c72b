"""Environments of their own for clients and peers whose pins clash with the project's."""

import hashlib
import subprocess
import sys
from pathlib import Path


def python_with(*packages):
    """The interpreter of an environment that holds `packages`, made on first use inside the current one."""
    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    folder = Path(sys.prefix) / "environments" / digest
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--python", python, *packages], check=True)
        done.touch()
    return python
