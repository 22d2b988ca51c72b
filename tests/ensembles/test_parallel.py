"""The engine's threads, which are kept between calls."""

import multiprocessing
import time

import pytest

from ensembles.parallel import map_in_order


def sum_on_threads(end):
    return sum(map_in_order(abs, range(end), 2))


def test_a_call_may_start_threads_of_its_own():
    assert list(map_in_order(sum_on_threads, range(20), 2)) == [sum(range(end)) for end in range(20)]


def test_no_work_goes_on_after_a_failure():
    started, ended = [], []

    def work(item):
        started.append(item)
        time.sleep(0.02 * item)
        ended.append(item)
        return 1 / (item - 1)

    with pytest.raises(ZeroDivisionError):
        list(map_in_order(work, range(100), 2))
    assert sorted(started) == sorted(ended)
    assert len(started) < 10


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
def test_a_forked_process_has_threads_too():
    assert sum_on_threads(10) == 45
    child = multiprocessing.get_context("fork").Process(target=sum_on_threads, args=[10], daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0
