"""The timers and the Markdown tables that the benchmarks share."""

import os
import subprocess
import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from bss_gui.core.progress import reporting_to

Job = Callable[[], object]
T = TypeVar("T")

BSS = "import sys; from bss_gui.cli import main; sys.exit(main())"
# The last line that a script prints is then its processor time and, on Linux, its peak size in kB.
_REPORT_AT_EXIT = """
import atexit, sys, time
def report():
    status = open("/proc/self/status").read() if sys.platform == "linux" else "VmHWM: nan"
    print(time.process_time(), status.split("VmHWM:")[1].split()[0])
atexit.register(report)
"""


class ScriptRun(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    lines: list[str]  # What the script printed.


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def cpu_seconds(job: Job, repeats: int = 1) -> float:
    """The shortest processor time, summed over all threads."""
    return min(timeit.repeat(job, timer=time.process_time, number=1, repeat=repeats))


def wall_seconds(job: Job, repeats: int = 1) -> float:
    return min(timeit.repeat(job, number=1, repeat=repeats))


def with_peak_bytes(job: Callable[[], T]) -> tuple[T, int]:
    """The job's outcome, and the most memory that Python and NumPy had allocated for it."""
    tracemalloc.start()
    try:
        return job(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def progress_intervals(job: Job) -> np.ndarray:
    """The processor times between the job's start, its reports of progress and its end.

    The longest is also the longest wait for Cancel, and their sum is the job's time.
    """
    times = [time.process_time()]
    with reporting_to(lambda *_: times.append(time.process_time())):
        job()
    return np.diff(times)


def run_script(
    script: str, *arguments: object, repeats: int = 1, source: Path | None = None
) -> ScriptRun:
    """The quickest of some runs in a new process, which imports the program from `source`."""
    command = [sys.executable, "-P", "-c", _REPORT_AT_EXIT + script, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(source or Path(__file__).parents[1])}
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        printed = subprocess.check_output(command, text=True, env=environment)
        *lines, report = printed.splitlines()
        seconds, kilobytes = map(float, report.split())
        runs.append(ScriptRun(time.perf_counter() - start, seconds, kilobytes * 1024 / 1e6, lines))
    return min(runs)


def data_folder() -> Path | None:
    """The folder of public test data, or None after saying that its rows are skipped."""
    if folder := os.environ.get("BSS_GUI_TEST_DATA"):
        return Path(folder)
    print("Real data is skipped, because BSS_GUI_TEST_DATA does not name a folder of test data.")
    return None
