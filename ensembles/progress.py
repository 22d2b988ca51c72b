"""Progress callbacks. One takes the share of the work that is done, and cancels the work by raising."""

from collections.abc import Callable

Progress = Callable[[float], None]


class OutOfTime(Exception):
    """Raised by a callback when the time is up. Boosting then ends with the rounds that it has."""


def portion(progress: Progress | None, start: float = 0, stop: float = 1) -> Progress:
    """The callback for a step that runs from `start` to `stop` of the whole."""

    def report(share_done: float) -> None:
        if progress is not None:
            progress(start + share_done * (stop - start))

    return report
