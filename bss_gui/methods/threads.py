"""Small matrices gain nothing from threads, and lose much when the cores are busy."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit holds for the whole process, so only the last thread to finish may lift it."""

    def __init__(self) -> None:
        self._lock, self._limits, self._users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                controller = _controller("scipy.linalg" in sys.modules)
                self._limits.enter_context(controller.limit(limits=1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limits.close()


one_blas_thread = _SharedLimit()  # Call it for a context manager or a decorator.


@cache
def _controller(has_scipy: bool) -> ThreadpoolController:
    """Finding the libraries is slow, so it is only repeated once SciPy has loaded its own."""
    return ThreadpoolController()
