"""Applying one recipe to many data sets, side by side within a memory budget."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from os import fspath
from pathlib import Path
from typing import Any

from bss_gui.core.errors import BssError
from bss_gui.core.load_options import load_options
from bss_gui.core.progress import Progress, part, silent, tracked
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.workflow.batch import workers
from bss_gui.workflow.batch.item import ItemJob
from bss_gui.workflow.batch.ledger import Ledger, Outcome
from bss_gui.workflow.batch.plan import BatchOptions, Item, check_writable, files_of, plan, stamp_of
from bss_gui.workflow.batch.workers import WorkerProcess
from bss_gui.workflow.loading import PathName, named_paths
from bss_gui.workflow.recipe.file import Recipe, read_recipe

PROCESS_BYTES = 300 << 20  # The libraries and a fit.
CRASHED = (
    "The process that worked on it ended without a word. It may have run out of memory: "
    "run fewer data sets at a time."
)
Watcher = Callable[[Outcome], None]


def run_batch(
    inputs: Iterable[PathName] | PathName,
    recipe: Recipe | PathName,
    out: PathName,
    *,
    overwrite: bool = False,
    jobs: int | None = None,
    memory: int | None = None,
    watch: Watcher = lambda outcome: None,
    progress: Progress = silent,
    **options: Any,
) -> list[Outcome]:
    """Write each input's results to `out/<name>`, and `out/summary.csv`. Failures do not stop it.

    Data sets that an earlier start finished are kept unless `overwrite` is set. At most `jobs`
    run at once (by default one a core), and fewer if they would need over `memory` bytes (by
    default half of the computer's). `watch` hears of each change to a data set's outcome.
    `options` are the fields of `BatchOptions`, and import choices that replace the recipe's.
    """
    recipe = recipe if isinstance(recipe, Recipe) else read_recipe(recipe)
    chosen, out = _checked(options), Path(out).expanduser().absolute()
    items = plan(named_paths(inputs), chosen, out)
    _check_places(items, out)
    ledger = Ledger(out, recipe, chosen, overwrite)
    batch = _Batch(ledger, watch, memory or workers.memory_budget())
    for item in tracked(items, part(progress, 0, 0), "Looking at the data sets"):
        stamp, size = _survey(item, chosen, part(progress, 0, 0))
        job = ItemJob(item, recipe, chosen, out)
        batch.add(ledger.start(item.name, stamp), job, memory_needed(recipe, size))
    return batch.run(jobs or workers.core_count(), progress)


def memory_needed(recipe: Recipe, bytes_on_disk: int) -> int:
    """A generous guess, made without opening the data: a study's scans are much alike."""
    channels, *grid = recipe.input.shape
    data = max(4 * channels * math.prod(grid), 3 * bytes_on_disk)
    copies = 4 if recipe.settings["correct_motion"] or recipe.settings["denoise"] else 2
    return PROCESS_BYTES + int(data * (copies + 2 * recipe.model.n_sources / channels))


def _checked(given: dict[str, Any]) -> BatchOptions:
    """As plain values, which the ledger can record. A mistake is refused before any work."""
    own = {item.name: given.pop(item.name) for item in fields(BatchOptions) if item.name in given}
    choices = {**own.pop("load_options", {}), **given}
    built = load_options(choices)
    own |= {role: fspath(own.get(role) or "") for role in ("mask", "fit_mask")}
    if own.get("format") not in (None, *OUTPUTS):
        raise BssError(f"There is no format {own['format']!r}. Choose from {', '.join(OUTPUTS)}.")
    return BatchOptions(**own, load_options={name: getattr(built, name) for name in choices})


def _survey(item: Item, options: BatchOptions, progress: Progress) -> tuple[str, int]:
    try:
        files = files_of(item, options, progress)
        return stamp_of(files), sum(file.stat().st_size for file in files)
    except (OSError, BssError):  # Opening it will fail too, and say why.
        return "", 0


def _check_places(items: Sequence[Item], out: Path) -> None:
    if not items:
        raise BssError("There are no data sets. Give a file or a folder for each.")
    check_writable(out)
    for item in items:
        if (out / item.name).resolve().is_relative_to(item.path.resolve()):
            raise BssError(
                f"The results would be written inside the data set {item.path}. "
                "Choose another folder for them."
            )


class _Batch:
    def __init__(self, ledger: Ledger, watch: Watcher, budget: int) -> None:
        self._ledger, self._watch, self._budget = ledger, watch, budget
        self._outcomes: dict[str, Outcome] = {}
        self._waiting: deque[tuple[ItemJob, int]] = deque()
        self._running: dict[WorkerProcess, tuple[ItemJob, int]] = {}
        self._idle: list[WorkerProcess] = []

    def add(self, outcome: Outcome, job: ItemJob, memory: int) -> None:
        self._outcomes[outcome.name] = outcome
        if outcome.status == "waiting":
            self._waiting.append((job, memory))

    def run(self, jobs: int, progress: Progress) -> list[Outcome]:
        self._ledger.note(*self._outcomes.values())
        self._ledger.write_summary()
        for outcome in self._outcomes.values():
            self._watch(outcome)
        smallest = min((memory for _, memory in self._waiting), default=1)
        jobs = max(min(jobs, len(self._waiting), self._budget // smallest), 1)
        threads = max(workers.core_count() // jobs, 1)
        try:
            while self._waiting or self._running:
                self._report(progress)
                self._hand_out(jobs, threads)
                for worker in workers.speaking(list(self._running)):
                    self._hear(worker, *worker.receive())
        finally:
            workers.stop([*self._running, *self._idle])
            self._ledger.write_summary()
        return list(self._outcomes.values())

    def _hand_out(self, jobs: int, threads: int) -> None:
        """A data set that alone is over the budget still gets its turn, alone."""
        while self._waiting and len(self._running) < jobs:
            job, memory = self._waiting[0]
            if self._running and memory + sum(m for _, m in self._running.values()) > self._budget:
                return
            started = bool(self._idle)
            worker = self._idle.pop() if started else WorkerProcess(threads)
            self._running[worker] = self._waiting.popleft()
            if started:
                worker.send(job)
            self._update(job, status="running", step="Starting")

    def _hear(self, worker: WorkerProcess, kind: str, content: Any) -> None:
        job, _ = self._running[worker]
        if kind == "ready":
            worker.send(job)
        elif kind == "progress":
            self._update(job, share=content[0], step=content[1])
        else:
            del self._running[worker]
            if kind == "ended":
                workers.stop([worker])
            else:
                self._idle.append(worker)
            row = content if kind == "done" else {"message": _without_path(content or CRASHED, job)}
            status = "done" if kind == "done" else "failed"
            self._ledger.note(self._update(job, status=status, row=row, share=1.0, step=""))

    def _update(self, job: ItemJob, **changes: Any) -> Outcome:
        outcome = self._outcomes[job.item.name] = replace(self._outcomes[job.item.name], **changes)
        self._watch(outcome)
        return outcome

    def _report(self, progress: Progress) -> None:
        total = len(self._outcomes)
        finished = total - len(self._waiting) - len(self._running)
        share = sum(outcome.share for outcome in self._outcomes.values()) / total
        progress(share, f"{finished} of {total} data sets")


def _without_path(message: str, job: ItemJob) -> str:
    """The summary is passed around, and the folders above a data set may name people."""
    for folder in sorted((job.item.path.parent, job.out), key=lambda path: -len(path.parts)):
        if folder.name:
            message = message.replace(str(folder), "…")
    return message
