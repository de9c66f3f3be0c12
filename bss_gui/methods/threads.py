"""Small matrices gain nothing from threads, and lose much when the cores are busy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def blas_threads(limit: int | None) -> Iterator[None]:
    """Limit NumPy's linear algebra for a while, or leave it be for None. Also a decorator."""
    with _controller().limit(limits=limit, user_api="blas"):
        yield


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
