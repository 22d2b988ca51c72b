"""Measuring as on a processor that has AVX2 but not AVX-512, as most laptops do.

A topic whose name ends in `_avx2` runs with the variables below, so that Numba compiles for Haswell and NumPy
leaves its AVX-512 routines unused. The peers cannot be held back in that way. oneDAL chooses its code by the
processor, and these topics report its choice. On an AMD EPYC it takes its AVX2 code even if there is AVX-512.
"""

import ctypes
import os
import sys
from pathlib import Path

from benchmarks.harness import Figure

AVX2_VARIABLES = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
_ONEDAL_CPU_TYPES = {0: "SSE2", 2: "SSE4.2", 4: "AVX2", 6: "AVX-512"}


def instructions_in_use() -> Figure:
    if any(os.environ.get(name) != value for name, value in AVX2_VARIABLES.items()):
        raise RuntimeError("Run this topic through `python -m benchmarks`, which compiles it for AVX2.")
    import onedal  # noqa: F401  (loads the library with those that it needs)

    library = ctypes.CDLL(str(next(Path(sys.prefix, "lib").glob("libonedal_core.so*"))))
    chosen = library._Z23daal_enabled_cpu_detectv()  # `daal_enabled_cpu_detect`, by its C++ name
    return Figure("Instructions in use", "AVX2", f"oneDAL {_ONEDAL_CPU_TYPES[chosen]}")
