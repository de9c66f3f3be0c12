import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bss_gui.core.parallel import in_threads, one_blas_thread


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_lasts_until_the_last_of_two_overlapping_jobs_ends():
    with threadpool_limits(2, "blas"):
        before = counts()
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        during = counts()
        second.__exit__(None, None, None)
        assert (during, counts()) == ({1}, before)


def test_a_failed_job_stops_the_remaining_ones():
    started = []

    def write(number):
        started.append(number)
        if number == 1:
            raise OSError("The disk is full.")
        time.sleep(0.01)

    with pytest.raises(OSError, match="disk is full"):
        in_threads(write, range(500), "Writing", threads=2)
    assert len(started) < 500
