"""`bss measure`"""

import re
from argparse import Namespace
from dataclasses import replace
from typing import Any

from bss_gui.cli.console import check_lines, fact_lines, import_lines, progress_bar, say
from bss_gui.cli.flags import LOAD_OPTIONS, given, input_paths
from bss_gui.cli.measure_flags import CONSTANT_FLAGS, SEPARATION_FLAGS
from bss_gui.cli.separate import check_folder
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.result import Result
from bss_gui.io.formats.outputs import REPORT_NAME, output_for
from bss_gui.methods.quantities.catalogue import NO_MODEL, SIGNAL_MODELS, models_for
from bss_gui.workflow.api import separate
from bss_gui.workflow.export import export
from bss_gui.workflow.given_masks import given_masks
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.assumptions import constants_for
from bss_gui.workflow.measure.given_inputs import with_given
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import region_numbers, source_numbers
from bss_gui.workflow.measure.opening import load_curves
from bss_gui.workflow.measure.repeating import repeat
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.recipe.file import Procedure, Recipe, read_procedure
from bss_gui.workflow.recipe.follow_up import follow_up
from bss_gui.workflow.recipe.loading import load_for
from bss_gui.workflow.recipe.running import run_recipe
from bss_gui.workflow.regions.files import load_regions
from bss_gui.workflow.report.page import write_report
from bss_gui.workflow.report.wording import shortened
from bss_gui.workflow.workspace import Workspace, as_workspace


def run(options: Namespace) -> int:
    recipe = read_procedure(options.recipe) if options.recipe else None
    if recipe and not recipe.measurements:
        raise BssError("The recipe holds no measurement. Use it with `bss separate`.")
    if recipe and (options.model or options.separate):
        raise BssError("The recipe says what to do. Leave out --model and --separate, or --recipe.")
    check_folder(options)
    tell = (lambda *lines: None) if options.quiet else say
    with progress_bar(options.quiet):
        paths, choices = input_paths(options), given(options, LOAD_OPTIONS)
        data = load_for(recipe, paths, **choices) if recipe else load_curves(paths, **choices)
        output_for(data, options.format)
        tell(*import_lines(data.origin))
        work = _repeated(options, recipe, data) if recipe else _measured(options, data)
        how = {"format": options.format, "overwrite": options.overwrite}
        files = export(work, options.out, **how)
        if options.report:
            files.append(options.out / REPORT_NAME)
            write_report(work, files[-1])
    for measurement in work.measurements:
        tell(*_summary(measurement, work))
    tell(f"Wrote {shortened([file.name for file in files], 8)} to {options.out}")
    return 0


def _measured(options: Namespace, data: Dataset) -> Workspace:
    model = options.model or next(iter(models_for(data.acquisition)), None)
    if model is None:
        raise BssError(f"{NO_MODEL} If these are, say so with --axis-kind and --channel-times.")
    request = with_given(MeasureRequest(model=model), data, _inputs(options))
    try:
        constants_for(request, data.acquisition)  # What is missing is said before the slow part.
    except BssError as error:
        flags = re.sub(
            r"\b[a-z]+(_[a-z]+)+", lambda name: f"--{name[0].replace('_', '-')}", str(error)
        )
        raise BssError(flags) from None
    mask = given_masks(data, options.mask, None, None).get("mask")
    regions = load_regions(options.regions, data) if options.regions else ()
    settings, work = given(options, SEPARATION_FLAGS), Workspace(data)
    seeks_artery = SIGNAL_MODELS[model].contrast and request.artery == "sources"
    if options.separate or settings or seeks_artery:
        result = separate(data, mask=mask, **settings)
        work = as_workspace(result)
    work = replace(work, mask=mask, regions=regions)
    return replace(work, measurements=(repeat(request, work),))


def _repeated(options: Namespace, recipe: Procedure, data: Dataset) -> Workspace:
    masks = given_masks(data, options.mask, None, None)
    regions = load_regions(options.regions, data) if options.regions else ()
    subject: Dataset | Result = data
    if isinstance(recipe, Recipe):
        settings = given(options, SEPARATION_FLAGS) | masks
        subject, masks = run_recipe(recipe, data, **settings), {}
    work, checks = follow_up(recipe, subject, regions, **_inputs(options), **masks)
    if len(work.measurements) < len(recipe.measurements):
        raise BssError(checks[0].finding)
    if not options.quiet:
        say(*check_lines(checks))
    return work


def _inputs(options: Namespace) -> dict[str, Any]:
    return given(options, (*CONSTANT_FLAGS, "artery", "t10", "b1"))


def _summary(measurement: Measurement, work: Workspace) -> list[str]:
    facts = [
        (str(title), f"median {median:.4g} in {count:,} voxels" if count else f"blank ({blank})")
        for title, median, _, _, count, blank in tables.maps_table(measurement)[1]
    ]
    constants = tables.constants_table(measurement)[1][1:]
    facts += [(str(name), f"{value} ({origin})") for name, value, origin in constants]
    rows = source_numbers(work.run.result, measurement) if work.run else []
    for row in rows + region_numbers(measurement, work.regions):
        known = [q for q in row.quantities if row.numbers[q.name].value is not None]
        values = ", ".join(f"{q.label} {tables.number_text(row.numbers[q.name])}" for q in known)
        facts.append((row.name, ". ".join(filter(None, (values, tables.remarks(row))))))
    return [measurement.label, *fact_lines(facts), *check_lines(measurement.checks)]
