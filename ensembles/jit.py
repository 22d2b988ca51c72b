"""How kernels are compiled, and where the compiled code is kept."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import platformdirs
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so Numba's reference counting (`_nrt`) is off: it would otherwise touch every
# array of a NamedTuple at every call. There is no fastmath, so each machine computes the same bits.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILED_IN = ("arrays.py", "lanes.py", "member.py")  # besides the files that hold kernels
_CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"
COMPLETE = "complete"  # a file that `warm_up` leaves in the cache, once that holds every kernel


def _fingerprint() -> str:
    """A hash of all that the compiled code depends on.

    Numba's own cache would miss a change of flags, and an edit to a callee in another file.
    """
    config: Any = numba.config
    processor = (config.CPU_NAME, config.CPU_FEATURES, llvm.get_host_cpu_name(), get_host_cpu_features())
    digest = hashlib.sha256(
        f"{sys.version_info[:2]} {numba.__version__} {processor} {_CHECKS_BOUNDS}".encode()
    )
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if path.name in _COMPILED_IN or any(mark in source for mark in (b"@kernel", b"@inline")):
            digest.update(source)
    return digest.hexdigest()[:16]


def _cache_folder() -> Path:
    """A folder in NUMBA_CACHE_DIR if that holds every kernel or can be written; else in the user's cache."""
    name = f"kernels-{_fingerprint()}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        folder = Path(chosen, name)
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if (folder / COMPLETE).exists() or os.access(folder, os.W_OK):
                return folder
    return platformdirs.user_cache_path("treeserve") / name


CACHE_FOLDER = _cache_folder()


class CacheLocator(UserProvidedCacheLocator):
    """Puts every kernel in `CACHE_FOLDER`. Numba's own locator refuses a folder that is read-only."""

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        return str(CACHE_FOLDER / Path(self._py_file).parent.name)


class _CacheFiles(CompileResultCacheImpl):
    _locator_classes = (CacheLocator,)  # type: ignore[assignment]


class _Cache(FunctionCache):
    _impl_class = _CacheFiles

    def _guard_against_spurious_io_errors(self) -> Any:
        """On a read-only or full disk, a kernel still runs. The next process then compiles it again."""
        return suppress(OSError)


def kernel(function: Function) -> Function:
    """Compile an entry point, which Python threads call without holding the GIL."""
    dispatcher: Any = numba.njit(nogil=True, **_FLAGS)(function)
    # This is what `cache=True` does with Numba's own class.
    dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Mark a step that is compiled into the kernels that call it, so that giving it a name costs nothing.

    The function itself is left as it is, so Python can call it too, unless it works on lanes.
    """
    register: Any = register_jitable
    return cast(Function, register(**_FLAGS, forceinline=True)(function))
