"""A library that is only installed beside the project, and not declared, would be missing for its users."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
# FastAPI and scikit-learn choose the versions of these.
BROUGHT_BY_OTHERS = {"anyio", "starlette", "joblib"}


def imported_by(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_declared():
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    ours, project = config["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], config["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["sklearn"]
    declared = {canonicalize_name(Requirement(each).name) for each in requirements}
    modules = {module for package in ours for module in imported_by(package)}
    libraries = modules - {*ours, *sys.stdlib_module_names, *BROUGHT_BY_OTHERS}
    providers = packages_distributions()
    assert {canonicalize_name(providers[library][0]) for library in libraries} - declared == set()
