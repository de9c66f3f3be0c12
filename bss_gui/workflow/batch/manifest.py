"""The batch manifest, which records each dataset's status so that a batch can be resumed."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from bss_gui import __version__
from bss_gui.core.errors import BssError
from bss_gui.io.atomic import interrupted_file_names, replacing
from bss_gui.io.export_folder import RECIPE_NAME, holds_results, results_in
from bss_gui.io.locking import exclusive_lock
from bss_gui.workflow.batch.inputs import (
    LOCK_NAME,
    MANIFEST_NAME,
    OVERVIEW_NAME,
    STUDY_FILES,
    STUDY_RECIPE_NAME,
    BatchExists,
    BatchOptions,
)
from bss_gui.workflow.batch.pooling import JointFit
from bss_gui.workflow.plan import Plan
from bss_gui.workflow.recipe.file import read_recipe, recipe_text
from bss_gui.workflow.storage import saved_files
from bss_gui.workflow.storage.packing import to_inline
from bss_gui.workflow.storage.records import to_record

Status = Literal["waiting", "running", "done", "failed"]


@dataclass(frozen=True)
class Outcome:
    """The status of one dataset. `row` is its row of the summary table."""

    name: str
    status: Status = "waiting"
    row: Mapping[str, Any] = field(default_factory=dict)
    input_hash: str = ""  # The `hash_of_files` of its data and masks.
    region_hash: str = ""  # The same for its region files, which may change between runs.
    resumed: bool = False  # Whether the results come from an earlier run of the batch.
    fraction_done: float = 0.0
    step: str = ""  # The name of the current step.
    outlier: str = ""  # The reason why it is an outlier, if it is one.

    @property
    def message(self) -> str:
        return f"{self.outlier} {self.row.get('message', '')}".strip()

    @property
    def label(self) -> str:
        remarks = ["an outlier"] if self.outlier else []
        if (verdict := self.row.get("verdict", "reliable")) != "reliable":
            remarks.append(verdict)
        if self.flagged and not remarks:
            remarks.append("with warnings")
        status = f"{self.status} earlier" if self.resumed else self.status
        return ", ".join([status.capitalize(), *remarks])

    @property
    def flagged(self) -> bool:
        return bool(self.outlier or self.row.get("warnings"))


@dataclass(frozen=True)
class SavedBatch:
    """The contents of the manifest file."""

    task: str  # A hash of the recipe and the options.
    outcomes: tuple[Outcome, ...]
    # How the signatures were obtained: "joint", "fixed", "refitted" or "none". Empty in format 1.
    signatures: str = ""
    joint_fit: JointFit | None = None
    version: str = ""  # The program's version. It is empty in batches from before 0.3.0.
    export_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings of the joint fit, if its signatures were applied to the subjects."""
        return self.joint_fit.warnings if self.joint_fit and self.signatures == "joint" else ()


def read_batch(out: Path) -> SavedBatch:
    path = out / MANIFEST_NAME
    with saved_files.reading(path, "batch"):
        return saved_files.read_json(path, "batch", SavedBatch)


def write_batch(out: Path, batch: SavedBatch) -> None:
    saved_files.write_json(out / MANIFEST_NAME, "batch", batch)


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Lock the results folder. The operating system releases the lock even after a crash."""
    busy = f"Another batch is writing to {out}. Wait until it ends, or choose another folder."
    with exclusive_lock(out / LOCK_NAME, busy):
        yield


class Manifest:
    """Reads and updates the manifest. Earlier outcomes are kept, so subjects can be added later."""

    def __init__(self, out: Path, plan: Plan, options: BatchOptions, overwrite: bool) -> None:
        self._out, self.overwrite = out, overwrite
        task = [to_record(plan, to_inline), asdict(options)]
        digest = hashlib.sha256(json.dumps(task, sort_keys=True).encode()).hexdigest()
        if plan.separation is None:
            signatures = "none"
        elif options.joint:
            signatures = "joint"
        else:
            signatures = "fixed" if plan.separation.mode == "fixed" else "refitted"
        self.batch = SavedBatch(digest, (), signatures, None, __version__, options.export_options)
        try:
            self._read()
        except BssError:
            if not overwrite:
                raise

    def start(self, name: str, input_hash: str, region_hash: str) -> Outcome:
        """Return the dataset's earlier outcome if it is still valid, and otherwise a new one."""
        earlier = next((outcome for outcome in self.batch.outcomes if outcome.name == name), None)
        same_input = earlier is not None and earlier.input_hash == input_hash
        folder = self._out / name
        if not self.overwrite:
            is_done = earlier and earlier.status == "done" and earlier.region_hash == region_hash
            if earlier and same_input and is_done and _is_complete(folder, self.batch):
                return replace(earlier, resumed=True)
            if not same_input and holds_results(folder):
                raise BatchExists(self._out, f"results for {name} that came from other input")
        # If the input has changed, the joint fit's finding that it is an outlier no longer holds.
        if (fit := self.batch.joint_fit) and not same_input:
            left_out = {other: reason for other, reason in fit.left_out.items() if other != name}
            self.batch = replace(self.batch, joint_fit=replace(fit, left_out=left_out))
        return Outcome(name, input_hash=input_hash, region_hash=region_hash)

    def record(self, *outcomes: Outcome) -> None:
        """Add or replace these outcomes, and save the manifest."""
        latest = {outcome.name: outcome for outcome in (*self.batch.outcomes, *outcomes)}
        self.batch = replace(self.batch, outcomes=tuple(latest.values()))
        write_batch(self._out, self.batch)

    def study_recipe(self) -> Plan | None:
        """The recipe of an earlier joint fit, which is reused while any results depend on it."""
        return read_recipe(self._out / STUDY_RECIPE_NAME) if self.batch.joint_fit else None

    def record_joint_fit(self, plan: Plan, fit: JointFit) -> None:
        with replacing(self._out / STUDY_RECIPE_NAME) as temporary:
            temporary.write_text(recipe_text(plan), encoding="utf-8")
        self.batch = replace(self.batch, joint_fit=fit)
        self.record()

    def _read(self) -> None:
        if not (self._out / MANIFEST_NAME).exists():
            for name in STUDY_FILES:
                if (self._out / name).exists():
                    raise BatchExists(self._out, f"a file called {name}")
            return
        earlier = read_batch(self._out)
        has_results = any(outcome.status == "done" for outcome in earlier.outcomes)
        is_same_task = earlier.task == self.batch.task
        if not has_results:
            if is_same_task:
                self.batch = replace(self.batch, outcomes=earlier.outcomes)
        elif earlier.version != __version__:
            raise BatchExists(
                self._out,
                "a batch that another version of BSS GUI began. It cannot be resumed, because "
                "this version separates differently and its subjects would not be comparable",
            )
        elif not is_same_task:
            raise BatchExists(
                self._out, "a batch that was run with another recipe or other options"
            )
        # Overwriting repeats the joint fit, which invalidates all earlier outcomes.
        elif not (self.overwrite and earlier.joint_fit):
            self.batch = earlier


def _is_complete(folder: Path, batch: SavedBatch) -> bool:
    recipe = folder / RECIPE_NAME
    has_maps = batch.signatures == "none" or any(
        file.name.startswith(("sources", "shares")) for file in results_in(folder)
    )
    has_records = recipe.is_file() and (folder / OVERVIEW_NAME).is_file()
    return has_maps and has_records and not interrupted_file_names(recipe)
