"""Handing jobs to worker processes, side by side within a memory budget."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bss_gui.workflow.batch import workers
from bss_gui.workflow.batch.workers import Job, WorkerProcess

CRASHED = (
    "The process that worked on it ended without a word. It may have run out of memory: "
    "run fewer data sets at a time."
)


@dataclass(frozen=True)
class Assignment:
    name: str
    job: Job
    memory: int  # The bytes that it may need.


class Scheduler:
    """Its processes serve one `run` after another, until it is closed."""

    def __init__(self, most_at_once: int, budget: int) -> None:
        self._most, self._budget = most_at_once, budget
        self._running: dict[WorkerProcess, Assignment] = {}
        self._idle: list[WorkerProcess] = []

    def run(
        self, assignments: Sequence[Assignment], tick: Callable[[], None]
    ) -> Iterator[tuple[str, str, Any]]:
        """Yield a job's name with "progress", "done" or "failed", and what goes with that.

        `tick` is called many times a second, and may raise to stop the work.
        """
        waiting = deque(assignments)
        smallest = min((one.memory for one in waiting), default=1)
        at_once = max(min(self._most, len(waiting), self._budget // smallest), 1)
        while waiting or self._running:
            tick()
            while waiting and len(self._running) < at_once and self._has_room_for(waiting[0]):
                yield self._start(waiting.popleft(), at_once), "progress", (0.0, "Starting")
            for worker in workers.speaking(list(self._running)):
                assignment, (kind, content) = self._running[worker], worker.receive()
                if kind == "ready":
                    worker.send(assignment.job)
                    continue
                if kind == "ended":
                    del self._running[worker]
                    workers.stop([worker])
                    kind, content = "failed", CRASHED
                elif kind != "progress":
                    del self._running[worker]
                    self._idle.append(worker)
                yield assignment.name, kind, content

    def close(self) -> None:
        workers.stop([*self._running, *self._idle])

    def _has_room_for(self, assignment: Assignment) -> bool:
        """A data set that alone is over the budget still gets its turn, alone."""
        used = sum(one.memory for one in self._running.values())
        return not self._running or used + assignment.memory <= self._budget

    def _start(self, assignment: Assignment, at_once: int) -> str:
        if self._idle:
            worker = self._idle.pop()
            worker.send(assignment.job)
        else:
            worker = WorkerProcess(threads=max(workers.core_count() // at_once, 1))
        self._running[worker] = assignment
        return assignment.name
