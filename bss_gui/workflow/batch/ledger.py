"""What a batch has done so far. It lies beside the results, so that the batch can resume."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from bss_gui.core.errors import BssError
from bss_gui.io.atomic import staging, unfinished
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.formats.outputs import RECIPE_NAME, REPORT_NAME, results_in
from bss_gui.workflow.batch.plan import LEDGER_NAME, SUMMARY_NAME, BatchExists, BatchOptions
from bss_gui.workflow.recipe.file import RECIPE, Recipe
from bss_gui.workflow.storage import saved_files
from bss_gui.workflow.storage.codecs import (
    FLAG,
    KEYWORDS,
    NUMBER,
    TEXT,
    listed,
    one_of,
    record,
)
from bss_gui.workflow.storage.packing import from_inline, to_inline

Status = Literal["waiting", "running", "done", "failed"]


@dataclass(frozen=True)
class Outcome:
    """How one data set stands. `row` is its line of the summary."""

    name: str
    status: Status = "waiting"
    row: Mapping[str, Any] = field(default_factory=dict)
    stamp: str = ""  # Of its input files.
    resumed: bool = False  # An earlier start of the batch did the work.
    share: float = 0.0
    step: str = ""

    @property
    def message(self) -> str:
        return str(self.row.get("message", ""))

    @property
    def label(self) -> str:
        when = " earlier" if self.resumed else ""
        return self.status.capitalize() + when + (", with warnings" if self.flagged else "")

    @property
    def flagged(self) -> bool:
        return bool(self.row.get("warnings"))


_OUTCOMES = listed(
    record(
        Outcome,
        name=TEXT,
        status=one_of("waiting", "running", "done", "failed"),
        row=KEYWORDS,
        stamp=TEXT,
        resumed=FLAG,
        share=NUMBER,
        step=TEXT,
    )
)


class Ledger:
    def __init__(self, out: Path, recipe: Recipe, options: BatchOptions, overwrite: bool) -> None:
        self._out, self._overwrite = out, overwrite
        task = json.dumps([RECIPE.write(recipe, to_inline), asdict(options)], sort_keys=True)
        self._task = hashlib.sha256(task.encode()).hexdigest()
        self._outcomes: dict[str, Outcome] = {}
        try:
            self._read()
        except BssError:
            if not overwrite:
                raise

    def start(self, name: str, stamp: str) -> Outcome:
        """A data set's earlier outcome if that still holds, or else a fresh one."""
        earlier, folder = self._outcomes.get(name), self._out / name
        ours = earlier is not None and earlier.stamp == stamp
        if not self._overwrite:
            if earlier and ours and earlier.status == "done" and _is_complete(folder):
                return replace(earlier, resumed=True)
            if not ours and holds_results(folder):
                raise BatchExists(self._out, f"results for {name} that came from other input")
        return Outcome(name, stamp=stamp)

    def note(self, *outcomes: Outcome) -> None:
        """Earlier outcomes of the same task stay in the summary, so a study can grow."""
        self._outcomes |= {outcome.name: outcome for outcome in outcomes}
        saved = {
            "task": self._task,
            "outcomes": _OUTCOMES.write(self._outcomes.values(), to_inline),
        }
        with staging(self._out) as stage:
            (stage / LEDGER_NAME).write_text(json.dumps(saved_files.heading("batch") | saved))

    def write_summary(self) -> None:
        outcomes = self._outcomes.values()
        found = dict.fromkeys(title for one in outcomes for title in one.row)
        texts = ["message", "import notes"]  # They are long, so they come last.
        titles = [title for title in found if title not in texts] + texts
        rows = [[one.name, one.status, *map(one.row.get, titles)] for one in outcomes]
        write_csv(self._out / SUMMARY_NAME, ["name", "status", *titles], rows)

    def _read(self) -> None:
        path = self._out / LEDGER_NAME
        if not path.exists():
            if (self._out / SUMMARY_NAME).exists():
                raise BatchExists(self._out, f"a {SUMMARY_NAME}")
            return
        with saved_files.reading(path, "batch"):
            saved = saved_files.body_of(json.loads(path.read_bytes()), "batch")
            outcomes = _OUTCOMES.read(saved["outcomes"], from_inline)
            same = saved["task"] == self._task
        if same:
            self._outcomes = {outcome.name: outcome for outcome in outcomes}
        elif any(outcome.status == "done" for outcome in outcomes):
            raise BatchExists(
                self._out, "a batch that was run with another recipe or other options"
            )


def holds_results(folder: Path) -> bool:
    return bool(results_in(folder)) or (folder / REPORT_NAME).exists()


def _is_complete(folder: Path) -> bool:
    recipe = folder / RECIPE_NAME
    has_maps = any(file.name.startswith(("sources", "shares")) for file in results_in(folder))
    return has_maps and recipe.is_file() and not unfinished(recipe)
