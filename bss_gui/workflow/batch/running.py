"""Separating many data sets, and bringing their results together."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, report_progress, reporting_to, tracked
from bss_gui.io.csv_writer import write_csv
from bss_gui.workflow.batch import plan, workers
from bss_gui.workflow.batch.item import ItemJob
from bss_gui.workflow.batch.ledger import Ledger, Outcome, locked
from bss_gui.workflow.batch.plan import BatchOptions, Item
from bss_gui.workflow.batch.pooling import (
    Contribution,
    SamplingJob,
    differ_in_channel_gains,
    fit_jointly,
    spread_over,
)
from bss_gui.workflow.batch.report import write_study_report
from bss_gui.workflow.batch.scheduling import Assignment, Scheduler
from bss_gui.workflow.batch.study import read_study, summary_of
from bss_gui.workflow.batch.subject import Subject
from bss_gui.workflow.batch.workers import Job
from bss_gui.workflow.loading import PathName, named_paths
from bss_gui.workflow.recipe.file import Procedure, Recipe, read_procedure

PROCESS_BYTES = 300 << 20  # The libraries and a fit.
Watcher = Callable[[Outcome], None]


def run_batch(
    inputs: Iterable[PathName] | PathName,
    recipe: Procedure | PathName | None,
    out: PathName,
    *,
    overwrite: bool = False,
    jobs: int | None = None,
    memory: int | None = None,
    watch: Watcher = lambda outcome: None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Outcome]:
    """Separate many data sets, so that source 2 is the same thing in all. Failures do not stop it.

    It starts new processes, which import your script: call it under `if __name__ == "__main__":`.

    Args:
        inputs: One file or folder for each data set.
        recipe: A recipe, its file or its folder, which gives the settings, the sources' names and
            what to measure. With None, the number and order of the sources come from a joint fit.
        out: The folder for the results: a folder for each data set, summary.csv, the long table
            values.csv, and the report study.html.
        overwrite: Replace results that are in the way, and run finished data sets again. Without
            it the same batch resumes.
        jobs: How many data sets may run at once. By default, one for each core.
        memory: Fewer run at once if they would need more bytes. By default half the computer's.
        watch: Called with a data set's outcome whenever that changes.
        progress: Called with the share done and the step under way.
        **options: Any of these.
            joint: Fit one set of signatures to all, instead of a set to each.
            fixed: Apply the recipe's signatures, instead of fitting any.
            method: As in `separate`, if there is no recipe.
            mask, fit_mask: A pattern that names each data set's file, such as "{name}_mask.*".
                It starts from the data set's folder; {name} is its stem, and * is any text.
            regions: Such a pattern, or a list of them, for masks or label images to measure.
            fit_range: The start and end of the part of each signal to fit on.
            reuse_masks: Use the recipe's masks on all, as the data sets are aligned.
            format, shares: As in `export`.
            report: Also write a report for each data set.
            Settings of `separate`, such as `n_sources`, and choices of `load`, such as `series`.
                They replace the recipe's.

    Returns:
        For each data set its `name`, `status` ("done" or "failed"), `message`, `row` of the
        summary, and `outlier`: why it does not fit the others, or "".

    Example:
        >>> outcomes = run_batch(["one.nii.gz", "two.nii.gz"], None, "study", joint=True)
        >>> [(outcome.name, outcome.status) for outcome in outcomes]
        [('one', 'done'), ('two', 'done')]
    """
    with reporting_to(progress):
        recipe = (
            recipe if recipe is None or isinstance(recipe, Procedure) else read_procedure(recipe)
        )
        separates = isinstance(recipe, Recipe)
        chosen = plan.checked_options(options, has_recipe=recipe is not None, separates=separates)
        out = Path(out).expanduser().absolute()
        items = plan.plan(named_paths(inputs), chosen, out)
        _check_places(items, out)
        scheduler = Scheduler(jobs or workers.core_count(), memory or workers.memory_budget())
        with locked(out), TemporaryDirectory(prefix="bss-batch-") as scratch:
            batch = _Batch(
                out, Ledger(out, recipe, chosen, overwrite), scheduler, watch, Path(scratch)
            )
            for item in tracked(items, "Looking at the data sets"):
                batch.add(Subject(item, recipe, chosen))
            return batch.run(recipe, chosen)


def memory_needed(subject: Subject, bytes_on_disk: int) -> int:
    """A generous guess, made without opening the data: a study's scans are much alike."""
    shape = subject.procedure.input.shape if subject.procedure else (0,)
    data = max(4 * math.prod(shape), 3 * bytes_on_disk)
    # The data as read and as prepared, and twice its maps, which are at most as large.
    share = subject.recipe.model.n_sources / shape[0] if subject.recipe else 1
    return PROCESS_BYTES + int(data * (3 + 2 * share))


def _check_places(items: Sequence[Item], out: Path) -> None:
    if not items:
        raise BssError("There are no data sets. Give a file or a folder for each.")
    plan.check_writable(out)
    for item in items:
        if (out / item.name).resolve().is_relative_to(item.path.resolve()):
            raise BssError(
                f"The results would be written inside the data set {item.path}. "
                "Choose another folder for them."
            )


class _Batch:
    def __init__(
        self, out: Path, ledger: Ledger, scheduler: Scheduler, watch: Watcher, scratch: Path
    ) -> None:
        self._out, self._ledger, self._scheduler = out, ledger, scheduler
        self._watch, self._scratch = watch, scratch
        self._outcomes: dict[str, Outcome] = {}
        self._subjects: dict[str, Subject] = {}
        self._memory: dict[str, int] = {}

    def add(self, subject: Subject) -> None:
        name = subject.item.name
        try:
            files = plan.files_of(subject.item, subject.options)
            stamp, size = plan.stamp_of(files), sum(file.stat().st_size for file in files)
        except (OSError, BssError):  # Opening it will fail too, and say why.
            stamp, size = "", 0
        self._outcomes[name] = self._ledger.start(name, stamp)
        self._subjects[name], self._memory[name] = subject, memory_needed(subject, size)

    def run(self, recipe: Procedure | None, options: BatchOptions) -> list[Outcome]:
        study_recipe = self._ledger.study_recipe()
        self._ledger.note(*self._outcomes.values())
        if study_recipe is None:  # These would describe the results that are being replaced.
            for name in (plan.STUDY_RECIPE_NAME, plan.STUDY_REPORT_NAME, plan.LONG_TABLE_NAME):
                (self._out / name).unlink(missing_ok=True)
        for outcome in self._outcomes.values():
            self._watch(outcome)
        try:
            with closing(self._scheduler):
                if options.joint or recipe is None:
                    # It takes another turn only if every subject that was sampled has failed.
                    while study_recipe is None and self._waiting():
                        study_recipe = self._fit_jointly(recipe, options)
                self._separate_each(study_recipe)
            self._bring_together()
        finally:
            write_csv(self._out / plan.SUMMARY_NAME, *summary_of(self._ledger.batch))
        return list(self._outcomes.values())

    def _fit_jointly(self, recipe: Procedure | None, options: BatchOptions) -> Recipe | None:
        names = spread_over(self._waiting())
        given = self._sample(names, options)
        if differ_in_channel_gains(given.values()):
            options = replace(options, settings={**options.settings, "equalise_gains": True})
            given = self._sample(list(given), options)
        if not given:
            return None

        study_recipe, fit = fit_jointly(given, recipe, options)
        self._ledger.note_joint_fit(study_recipe, fit)
        return study_recipe

    def _sample(self, names: Sequence[str], options: BatchOptions) -> dict[str, Contribution]:
        """In the order given, whichever ends first, so that the fit can be repeated."""
        subjects = {name: replace(self._subjects[name], options=options) for name in names}
        jobs = {n: SamplingJob(subjects[n], len(names), self._scratch / n) for n in names}
        given = self._run(jobs, sampling=True)
        return {name: given[name] for name in names if name in given}

    def _separate_each(self, study_recipe: Recipe | None) -> None:
        fit = self._ledger.batch.joint_fit
        jobs = {
            name: ItemJob(self._subjects[name], self._out, study_recipe, fit, self._scratch / name)
            for name in self._waiting()
        }
        self._run(jobs, sampling=False)

    def _bring_together(self) -> None:
        study = read_study(self._out)
        study = study.with_outliers()
        self._ledger.note(*study.outcomes)
        for outcome in study.outcomes:
            own = self._outcomes.get(outcome.name)
            if own and own.outlier != outcome.outlier:
                self._update(outcome.name, outlier=outcome.outlier)
        write_csv(self._out / plan.LONG_TABLE_NAME, *study.long_table())
        write_study_report(study, self._out / plan.STUDY_REPORT_NAME)

    def _run(self, jobs: Mapping[str, Job], *, sampling: bool) -> dict[str, Any]:
        """A job's value is its data set's row or, when `sampling`, is returned by name."""
        verb = "sampled" if sampling else "finished"
        shares, values = dict.fromkeys(jobs, 0.0), {}

        def tick() -> None:
            ended = sum(share == 1 for share in shares.values())
            report_progress(
                sum(shares.values()) / len(jobs), f"{ended} of {len(jobs)} data sets {verb}"
            )

        assignments = [Assignment(name, job, self._memory[name]) for name, job in jobs.items()]
        for name, kind, content in self._scheduler.run(assignments, tick):
            shares[name] = min(content[0], 0.99) if kind == "progress" else 1
            if kind == "progress":
                self._update(name, status="running", share=content[0], step=content[1])
            elif kind == "done" and sampling:
                values[name] = content
                self._update(name, status="waiting", share=0.0, step="")
            else:
                row = content if kind == "done" else {"message": content}
                row["message"] = self._without_folders(row["message"], name)
                self._ledger.note(self._update(name, status=kind, row=row, share=1.0, step=""))
        return values

    def _waiting(self) -> list[str]:
        return [name for name, outcome in self._outcomes.items() if outcome.status == "waiting"]

    def _update(self, name: str, **changes: Any) -> Outcome:
        outcome = self._outcomes[name] = replace(self._outcomes[name], **changes)
        self._watch(outcome)
        return outcome

    def _without_folders(self, message: str, name: str) -> str:
        """The summary is passed around, and the folders above a data set may name people."""
        folders = self._subjects[name].item.path.parent, self._out
        for folder in sorted(folders, key=lambda path: -len(path.parts)):
            if folder.name:
                message = message.replace(str(folder), "…")
        return message
