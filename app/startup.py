"""Starting a long-lived process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Keep the collector off what imports make, which stays: it would slow the start and stall requests."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
