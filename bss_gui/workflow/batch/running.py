"""Runs a batch: the joint fit, the analysis of each dataset, and the study's tables and report."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, progress_stage, report_progress, reporting_to, tracked
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.export_folder import remove_export
from bss_gui.workflow.batch import inputs as batch_inputs
from bss_gui.workflow.batch import workers
from bss_gui.workflow.batch.inputs import BatchOptions, Item
from bss_gui.workflow.batch.item import ItemJob
from bss_gui.workflow.batch.manifest import Manifest, Outcome, locked
from bss_gui.workflow.batch.overview import corrected_overview
from bss_gui.workflow.batch.pooling import (
    SamplingJob,
    SubjectSample,
    differ_in_channel_gains,
    fit_jointly,
    select_for_pool,
)
from bss_gui.workflow.batch.report import write_outputs
from bss_gui.workflow.batch.review import read_groups, read_review, update_review
from bss_gui.workflow.batch.study import read_study
from bss_gui.workflow.batch.workers import Assignment, Job, Scheduler
from bss_gui.workflow.loading import PathName, named_paths
from bss_gui.workflow.plan import Plan
from bss_gui.workflow.recipe.file import read_recipe

PROCESS_OVERHEAD_BYTES = 300 << 20  # A worker needs this much for its libraries and for a fit.
Watcher = Callable[[Outcome], None]


def run_batch(
    inputs: Iterable[PathName] | PathName,
    recipe: Plan | PathName | None,
    out: PathName,
    *,
    groups: PathName | None = None,
    group_column: str | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    memory: int | None = None,
    watch: Watcher = lambda outcome: None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Outcome]:
    """Separate many data sets, with corresponding sources in all. Failures do not stop it.

    It starts new processes, which import your script: call it under `if __name__ == "__main__":`.

    Args:
        inputs: One file or folder for each data set.
        recipe: A recipe, its file or its folder, which gives the settings, the sources' names and
            what to measure. With None, the number and order of the sources come from a joint fit.
        out: The folder for the results: a folder for each data set, summary.csv, the long table
            values.csv, and the report study.html.
        groups: A table that gives each subject's group, such as a BIDS participants.tsv.
        group_column: The column of that table, if it has several and none is called "group".
        overwrite: Replace existing results, and run finished data sets again. Without
            it the same batch resumes, and repeats only those whose region files have changed.
        jobs: How many data sets may run at once. By default, one for each core.
        memory: Fewer run at once if they would need more bytes. By default half the computer's.
        watch: Called with a data set's outcome whenever that changes.
        progress: Called with the fraction done and the name of the current step.
        **options: Any of these.
            joint: Fit one set of signatures to all, instead of a set to each.
            fixed: Apply the recipe's signatures, instead of fitting any.
            method: As in `separate`, if there is no recipe.
            mask, fit_mask: A pattern that names each data set's file, such as "{name}_mask.*".
                It starts from the data set's folder; {name} is its stem, and * is any text.
            regions: Such a pattern, or a list of them, for masks or label images to measure.
            t10, b1, artery: Such patterns for the inputs of a recipe's measurement.
            fit_range: The start and end of the part of each signal to fit on.
            signatures: A table of known signatures, or a list of tables, as in `separate`.
            remove: Sources to remove, counted from 0. The cleaned data is written too.
            reuse_masks: Use the recipe's masks on all, as the data sets are aligned.
            format, shares: As in `export`.
            report: Also write a report for each data set.
            Settings of `separate`, such as `n_sources`, and choices of `load`, such as `series`.
                They replace the recipe's.

    Returns:
        For each data set its `name`, `status` ("done" or "failed"), `message`, `row` of the
        summary, and `outlier`: why it is unlike the others, or "".

    Example:
        >>> outcomes = run_batch(["one.nii.gz", "two.nii.gz"], None, "study", joint=True)
        >>> [(outcome.name, outcome.status) for outcome in outcomes]
        [('one', 'done'), ('two', 'done')]
    """
    with reporting_to(progress):
        if recipe is not None and not isinstance(recipe, Plan):
            recipe = read_recipe(recipe)
        plan, batch_options = batch_inputs.plan_and_options(recipe, options)
        out = Path(out).expanduser().absolute()
        items = batch_inputs.list_items(named_paths(inputs), batch_options, out)
        _check_destination(items, out)
        names = [item.name for item in items]
        group_names = read_groups(Path(groups).expanduser(), names, group_column) if groups else {}
        scheduler = Scheduler(jobs or workers.core_count(), memory or workers.memory_budget())
        with locked(out), TemporaryDirectory(prefix="bss-batch-") as scratch:
            manifest = Manifest(out, plan, batch_options, overwrite)
            batch = _Batch(plan, batch_options, out, manifest, scheduler, watch, Path(scratch))
            with progress_stage(0):
                for item in tracked(items, "Looking at the data sets"):
                    batch.add(item)
            if group_names:
                update_review(out, {name: {"group": label} for name, label in group_names.items()})
            return batch.run()


def memory_needed(plan: Plan, bytes_on_disk: int) -> int:
    """Estimate a job's peak memory from the file sizes and the shape of the recipe's data."""
    shape = plan.input.shape if plan.input else (0,)
    data_bytes = max(4 * math.prod(shape), 3 * bytes_on_disk)
    # This allows for the loaded and prepared data, and for two copies of the maps.
    map_ratio = len(plan.names) / shape[0] if plan.names else 1
    return PROCESS_OVERHEAD_BYTES + int(data_bytes * (3 + 2 * map_ratio))


def _check_destination(items: Sequence[Item], out: Path) -> None:
    if not items:
        raise BssError("There are no data sets. Give a file or a folder for each.")
    batch_inputs.check_writable(out)
    for item in items:
        if (out / item.name).resolve().is_relative_to(item.path.resolve()):
            raise BssError(
                f"The results would be written inside the data set {item.path}. "
                "Choose another folder for them."
            )


class _Batch:
    """The state of one call to `run_batch`."""

    def __init__(
        self,
        plan: Plan,
        options: BatchOptions,
        out: Path,
        manifest: Manifest,
        scheduler: Scheduler,
        watch: Watcher,
        scratch: Path,
    ) -> None:
        self._plan, self._options = plan, options
        self._out, self._manifest, self._scheduler = out, manifest, scheduler
        self._watch, self._scratch = watch, scratch
        self._outcomes: dict[str, Outcome] = {}
        self._items: dict[str, Item] = {}
        self._memory: dict[str, int] = {}

    def add(self, item: Item) -> None:
        name = item.name
        try:
            regions = batch_inputs.region_files_of(item, self._options)
            files = [f for f in batch_inputs.files_of(item, self._options) if f not in regions]
            hashes = batch_inputs.hash_of_files(files), batch_inputs.hash_of_files(regions)
            size = sum(file.stat().st_size for file in files)
        except (OSError, BssError):  # Opening it will fail too, and say why.
            hashes, size = ("", ""), 0
        self._outcomes[name] = self._manifest.start(name, *hashes)
        self._items[name], self._memory[name] = item, memory_needed(self._plan, size)

    def run(self) -> list[Outcome]:
        study_recipe = self._manifest.study_recipe()
        self._manifest.record(*self._outcomes.values())
        if study_recipe is None:  # These would describe the results that are being replaced.
            for name in (
                batch_inputs.STUDY_RECIPE_NAME,
                batch_inputs.STUDY_REPORT_NAME,
                batch_inputs.LONG_TABLE_NAME,
            ):
                (self._out / name).unlink(missing_ok=True)
        for outcome in self._outcomes.values():
            self._watch(outcome)
        try:
            with closing(self._scheduler):
                if self._options.joint or (self._plan.separation and not self._plan.sources):
                    # The loop repeats only if every sampled subject has failed.
                    while study_recipe is None and self._waiting():
                        with progress_stage(0.35):
                            study_recipe = self._fit_jointly()
                with progress_stage(0.9):
                    self._analyse_each(study_recipe)
            self._write_study()
        except BaseException:  # The summary says how far the batch got.
            with reporting_to(lambda fraction, step: None):
                write_csv(self._out / batch_inputs.SUMMARY_NAME, *read_study(self._out).summary())
            raise
        return list(self._outcomes.values())

    def _fit_jointly(self) -> Plan | None:
        plan = self._plan
        samples = self._sample(select_for_pool(self._waiting()), plan)
        if differ_in_channel_gains(samples.values()):
            plan = plan.with_options(equalise_gains=True)
            samples = self._sample(list(samples), plan)
        if not samples:
            return None
        report_progress(0, "Fitting the subjects together")
        study_recipe, fit = fit_jointly(samples, plan, self._options)
        self._manifest.record_joint_fit(study_recipe, fit)
        return study_recipe

    def _sample(self, names: Sequence[str], plan: Plan) -> dict[str, SubjectSample]:
        """The samples are returned in the order of `names`, so that the fit is reproducible."""
        jobs = {
            name: SamplingJob(
                self._items[name], plan, self._options, len(names), self._scratch / name
            )
            for name in names
        }
        samples = self._run(jobs, sampling=True)
        return {name: samples[name] for name in names if name in samples}

    def _analyse_each(self, study_recipe: Plan | None) -> None:
        jobs = {
            name: ItemJob(
                self._items[name],
                study_recipe or self._plan,
                self._options,
                self._out,
                self._manifest.batch.joint_fit,
                requested=self._plan if study_recipe else None,
                corrections_file=self._scratch / name,
                refit=self._manifest.overwrite,
            )
            for name in self._waiting()
        }
        self._run(jobs, sampling=False)

    def _write_study(self) -> None:
        study = read_study(self._out).with_outliers()
        self._manifest.record(*study.outcomes)
        for outcome in study.outcomes:
            known = self._outcomes.get(outcome.name)
            if known and known.outlier != outcome.outlier:
                self._update(outcome.name, outlier=outcome.outlier)
        write_outputs(study)

    def _run(self, jobs: Mapping[str, Job], *, sampling: bool) -> dict[str, Any]:
        """Run the jobs. Results are returned by name if `sampling`, and are otherwise recorded."""
        verb = "sampled" if sampling else "finished"
        fractions, values = dict.fromkeys(jobs, 0.0), {}

        def tick() -> None:
            ended = sum(fraction == 1 for fraction in fractions.values())
            report_progress(
                sum(fractions.values()) / len(jobs), f"{ended} of {len(jobs)} data sets {verb}"
            )

        assignments = [Assignment(name, job, self._memory[name]) for name, job in jobs.items()]
        for name, kind, payload in self._scheduler.run(assignments, tick):
            fractions[name] = min(payload[0], 0.99) if kind == "progress" else 1
            if kind == "progress":
                self._update(name, status="running", fraction_done=payload[0], step=payload[1])
            elif kind == "done" and sampling:
                values[name] = payload
                self._update(name, status="waiting", fraction_done=0.0, step="")
            else:
                row = payload if kind == "done" else {"message": payload}
                if kind == "failed":  # Stale results could be mistaken for those of this run.
                    self._remove_results(name)
                # The user accepted the earlier results, and has not seen these.
                if read_review(self._out).of(name).decision == "accepted":
                    update_review(self._out, {name: {"decision": "not reviewed"}})
                row["message"] = self._redact_folders(row["message"], name)
                self._manifest.record(
                    self._update(name, status=kind, row=row, fraction_done=1.0, step="")
                )
        return values

    def _remove_results(self, name: str) -> None:
        item, folder = self._items[name], self._out / name
        if corrected_overview(folder):  # The user's work could not be computed again.
            return
        with suppress(OSError, BssError):
            remove_export(folder, batch_inputs.files_of(item, self._options))
            (folder / batch_inputs.OVERVIEW_NAME).unlink(missing_ok=True)

    def _waiting(self) -> list[str]:
        return [name for name, outcome in self._outcomes.items() if outcome.status == "waiting"]

    def _update(self, name: str, **changes: Any) -> Outcome:
        outcome = self._outcomes[name] = replace(self._outcomes[name], **changes)
        self._watch(outcome)
        return outcome

    def _redact_folders(self, message: str, name: str) -> str:
        """Remove parent folders from a message, because their names may identify patients."""
        folders = self._items[name].path.parent, self._out
        for folder in sorted(folders, key=lambda path: -len(path.parts)):
            if folder.name:
                message = message.replace(str(folder), "…")
        return message
