"""Writes one subject's results and overview, and gives its row of the study's summary."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.result import colour_of
from bss_gui.methods.joint.profile import profile_of
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.methods.sampling.foreground import screen_data
from bss_gui.workflow.batch.numbers import map_medians, region_sizes, source_columns, subject_curves
from bss_gui.workflow.batch.overview import HashedPath, Overview, SourceMatch, write_overview
from bss_gui.workflow.batch.thumbnails import thumbnails_of
from bss_gui.workflow.export import export
from bss_gui.workflow.measure.curves import Cell
from bss_gui.workflow.recipe.sources import TOPIC as MATCHING_TOPIC
from bss_gui.workflow.regions.table import measure_regions
from bss_gui.workflow.workspace import Workspace

# The long table lists whole-subject statistics under this region name.
WHOLE_SUBJECT = "Whole subject"
# Checks on these topics compare a subject with the batch's recipe or joint fit.
STUDY_TOPICS = (MATCHING_TOPIC, "Joint fit", "Channels", "Series", "Masks", "Cleaning")


@dataclass(frozen=True)
class SubjectFolder:
    """The folder of a subject's results, and what they record besides the workspace.

    The attributes after `export_options` are copied to the `Overview`, which describes them.
    """

    path: Path
    export_options: Mapping[str, Any]
    input_paths: tuple[HashedPath, ...]
    match: SourceMatch = field(default_factory=SourceMatch)
    region_hashes: Mapping[str, str] = field(default_factory=dict)
    manual: bool = False
    automatic_hashes: Mapping[str, str] = field(default_factory=dict)

    def write(self, workspace: Workspace) -> dict[str, Cell]:
        """Replace the results in the folder, and return the subject's row of the summary."""
        numbers, overview = self._summarise(workspace)
        export(workspace, self.path, overwrite=True, **self.export_options)
        write_overview(overview, self.path)
        return _text_columns(workspace) | numbers

    def _summarise(self, workspace: Workspace) -> tuple[dict[str, Cell], Overview]:
        result, data = workspace.run and workspace.run.result, workspace.inputs.normalised
        foreground = result.subject if result else None
        if foreground is None:
            foreground = screen_data(data, workspace.mask, keep_air=data.is_signal).foreground
        numbers = map_medians(workspace)
        if result:
            curves = subject_curves(result)
            # Sources in another order than the study's would mislead, so they get no numbers.
            if self.match.is_ordered:
                numbers |= source_columns(workspace, curves, list(self.match.similarities))
        else:
            curves = mean_curve(data, foreground)[:, None]
            curves /= np.abs(curves).max() or 1
        table = measure_regions(workspace)
        overview = Overview(
            method=result.method if result else None,
            names=result.names if result else ("Mean signal",),
            colours=result.colours if result else (colour_of(0),),
            match=self.match,
            channel_names=data.channel_names,
            curves=curves,
            thumbnails=thumbnails_of(workspace, foreground),
            profile=profile_of(data, foreground),
            values=[*([WHOLE_SUBJECT, *pair] for pair in numbers.items()), *table.long()[1]],
            input_paths=self.input_paths,
            region_hashes=self.region_hashes,
            manual=self.manual,
            automatic_hashes=self.automatic_hashes,
            study_checks=tuple(c for c in workspace.all_checks() if c.topic in STUDY_TOPICS),
        )
        match: dict[str, Cell] = {"match": self.match.quality} if self.match.quality else {}
        return match | region_sizes(table, classes=self.match.is_ordered) | numbers, overview


def _text_columns(workspace: Workspace) -> dict[str, Cell]:
    row: dict[str, Cell] = {}
    if workspace.run:
        verdict = workspace.run.result.verdict
        row["verdict"] = verdict.state
        row["unreliable sources"] = "; ".join(verdict.unreliable_sources)
    warnings = [check.finding for check in workspace.all_checks() if check.level == "warning"]
    row |= {"warnings": len(warnings), "message": " ".join(warnings)}
    if text := workspace.measurement_warnings:
        row["measurement warnings"] = text
    if notes := workspace.data.origin.notes:
        row["import notes"] = " ".join(notes)
    return row
