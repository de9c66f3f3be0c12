from threadpoolctl import threadpool_info, threadpool_limits

from bss_gui.core.parallel import one_blas_thread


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
