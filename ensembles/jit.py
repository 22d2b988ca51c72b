"""How kernels are compiled, and where the compiled code is kept."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.caching import UserProvidedCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so Numba's reference counting (`_nrt`) is off: it would otherwise touch every
# array of a NamedTuple at every call. There is no fastmath, so each machine computes the same bits.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILED_IN = ("arrays.py", "lanes.py", "member.py")  # besides the files that hold kernels
_CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"


def _cache_folder() -> Path:
    """Numba's own cache misses changed flags and edits to callees in other files, so hash those."""
    digest = hashlib.sha256(f"{numba.__version__} {_CHECKS_BOUNDS}".encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if path.name in _COMPILED_IN or any(mark in source for mark in (b"@kernel", b"@inline")):
            digest.update(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("treeserve")
    return Path(root) / f"kernels-{digest.hexdigest()[:16]}"


CACHE_FOLDER = _cache_folder()


class CacheLocator(UserProvidedCacheLocator):
    """Puts every kernel in `CACHE_FOLDER`. Numba's own locator refuses a folder that is read-only."""

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        return str(CACHE_FOLDER / Path(self._py_file).parent.name)


def kernel(function: Function) -> Function:
    """Compile an entry point, which Python threads call without holding the GIL."""
    config: Any = numba.config
    usual_locators, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, f"{__name__}.CacheLocator"
    try:
        return cast(Function, numba.njit(nogil=True, cache=True, **_FLAGS)(function))
    finally:
        config.CACHE_LOCATOR_CLASSES = usual_locators


def inline(function: Function) -> Function:
    """Mark a step that is compiled into the kernels that call it, so that giving it a name costs nothing.

    The function itself is left as it is, so Python can call it too, unless it works on lanes.
    """
    register: Any = register_jitable
    return cast(Function, register(**_FLAGS, forceinline=True)(function))


def fixed_types(function: Function) -> Function:
    """For a kernel whose arguments the engine itself makes, always of the types of its first call.

    Numba takes microseconds to check NamedTuples of arrays: as long as one row's prediction, or a small tree.
    So later calls skip the check, except when bounds checks are on.
    """
    dispatcher: Any = function
    entry: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            with global_compiler_lock:
                if entry is None:
                    compiled = dispatcher.compile(tuple(map(numba.typeof, arguments)))
                    dispatcher.disable_compile()
                    entry = dispatcher if _CHECKS_BOUNDS else compiled
        return entry(*arguments)

    return cast(Function, call)
