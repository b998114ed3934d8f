import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import drop7
from drop7.errors import OperationCancelledError
from drop7.parallel.scheduler import Job, run_jobs


def collect_results(process_items, count, threads):
    batches = {}
    run_jobs([Job(process_items, range(count), count, batches.__setitem__)], threads)
    return [batches[index] for index in sorted(batches)]


def test_run_jobs_batches_fast_items_in_large_chunks():
    batches = collect_results(lambda items, cancellation: items, 200_000, 3)
    assert [item for batch in batches for item in batch] == list(range(200_000))
    assert len(batches) < 2_000


def test_run_jobs_delivers_slow_items_individually():
    def process_slowly(items, cancellation):
        time.sleep(0.03 * len(items))
        return items

    assert collect_results(process_slowly, 12, 3) == [[item] for item in range(12)]


def test_run_jobs_delivers_finished_items_before_error():
    finished_items, received_items = [], []

    def process_items(items, cancellation):
        time.sleep(0.003 * len(items))
        if 45 in items:
            raise ZeroDivisionError
        finished_items.extend(items)
        return items

    with pytest.raises(ZeroDivisionError):
        run_jobs(
            [Job(process_items, range(500), 500, lambda _, batch: received_items.extend(batch))], 2
        )
    assert sorted(received_items) == sorted(finished_items)
    assert 44 in received_items
    assert len(received_items) < 499


@pytest.mark.process
def test_process_executor_plays_same_games_as_threads():
    options = {"games": 30, "luck": False, "store": ":memory:"}
    local_result = drop7.run("random:seed=3", **options)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        remote_result = drop7.run("random:seed=3", executor=executor, threads=1, **options)
    assert remote_result.games == local_result.games


def test_run_jobs_on_one_thread_raises_first_error():
    def raise_error(items, cancellation):
        raise LookupError(items[0])

    for _ in range(100):
        with pytest.raises(LookupError, match="0"):
            collect_results(raise_error, 5, 1)


@pytest.mark.parametrize("error", [ZeroDivisionError, OperationCancelledError])
def test_run_jobs_raises_original_error_after_cancellation(error):
    def process_items(items, cancellation):
        if items[0] == 1:
            cancellation.cancel()
            time.sleep(0.15)  # while it finds the cause
            raise error
        while not cancellation.is_cancelled():
            time.sleep(0.001)
        raise OperationCancelledError

    with pytest.raises(error):
        collect_results(process_items, 100, 2)
