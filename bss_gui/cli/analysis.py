"""`bss separate` and `bss measure`, which build a plan from their flags, run it and export."""

import re
from argparse import Namespace
from pathlib import Path

from bss_gui.cli.console import check_lines, fact_lines, import_lines, progress_bar, say
from bss_gui.cli.flags import LOAD_OPTIONS, SETTINGS, given, input_paths
from bss_gui.cli.measure_flags import CONSTANT_FLAGS
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import progress_stage
from bss_gui.core.summary import describe_acquisition
from bss_gui.io.export_folder import holds_results
from bss_gui.io.formats.outputs import output_for
from bss_gui.methods.quantities.catalogue import NO_MODEL, models_for
from bss_gui.workflow.batch.inputs import check_writable
from bss_gui.workflow.export import export
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import region_numbers, source_numbers
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.pipeline import MEASUREMENT_TOPIC, run_plan
from bss_gui.workflow.plan import Plan, Separation
from bss_gui.workflow.recipe.file import read_recipe
from bss_gui.workflow.recipe.loading import open_data
from bss_gui.workflow.regions.files import load_regions
from bss_gui.workflow.regions.size import extent_text
from bss_gui.workflow.report.wording import grid_text, result_title, shortened
from bss_gui.workflow.source_tables import tissue_table
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import Workspace


def separate(options: Namespace) -> int:
    plan = read_recipe(options.recipe) if options.recipe else Plan(separation=Separation())
    plan.require_separation()
    if (options.fixed or options.reuse_masks) and not options.recipe:
        raise BssError("--fixed and --reuse-masks need a --recipe.")
    plan = plan.with_options(
        method=options.method,
        fixed=options.fixed,
        removed=tuple(sorted({number - 1 for number in options.remove or ()})),
        **given(options, [*SETTINGS, *LOAD_OPTIONS]),
    )
    with progress_bar(options.quiet):
        subject = Subject(
            open_input(options, plan),
            options.mask,
            options.fit_mask,
            options.fit_range,
            options.signatures,
            aligned=options.reuse_masks,
        )
        with progress_stage(0.7):
            work = run_plan(plan, subject)
        files = write_results(options, work)
    lines = [result_title(work.runs[0].result), *_tissue_lines(work)]
    return print_summary(options, work, files, lines)


def measure(options: Namespace) -> int:
    plan = read_recipe(options.recipe) if options.recipe else Plan()
    if options.recipe and not plan.measurements:
        raise BssError("The recipe holds no measurement. Use it with `bss separate`.")
    if options.recipe and (options.model or options.separate):
        raise BssError("The recipe says what to do. Leave out --model and --separate, or --recipe.")
    with progress_bar(options.quiet):
        data = open_input(options, plan.with_options(**given(options, LOAD_OPTIONS)))
        if not options.recipe:
            separates = options.separate or "n_sources" in options
            request = MeasureRequest(model=options.model or _first_suitable_model(data))
            plan = Plan(separation=Separation() if separates else None, measurements=(request,))
        settings = {k: v for k, v in given(options, SETTINGS).items() if k not in CONSTANT_FLAGS}
        subject = Subject(
            data,
            options.mask,
            regions=load_regions(options.regions, data) if options.regions else (),
            measure_options=given(options, (*CONSTANT_FLAGS, "artery", "t10", "b1")),
        )
        with progress_stage(0.7):
            work = _run_measurements(plan.with_options(**settings), subject)
        files = write_results(options, work)
    lines = [line for fitted in work.measurements for line in _measurement_lines(fitted, work)]
    return print_summary(options, work, files, lines)


def open_input(options: Namespace, plan: Plan) -> Dataset:
    """Load the data, and refuse an unusable destination before any slow work."""
    check_writable(options.out)
    if not options.overwrite and holds_results(options.out):
        raise BssError(
            f"{options.out} already holds results. Choose another folder, or add --overwrite."
        )
    data = open_data(plan, input_paths(options), series_given="series" in options)
    output_for(data, getattr(options, "format", None))
    if not options.quiet:
        say(
            f"{data.name}: {describe_acquisition(data)}; {grid_text(data)}",
            *import_lines(data.origin),
        )
    return data


def write_results(options: Namespace, work: Workspace) -> list[Path]:
    return export(work, options.out, **given(options, ("format", "shares", "report", "overwrite")))


def print_summary(options: Namespace, work: Workspace, files: list[Path], lines: list[str]) -> int:
    """Print the command's own lines, checks, verdict and files, and return the exit status."""
    if not options.quiet:
        say(*lines, *check_lines(work.all_checks()))
        if work.run:
            say(f"Verdict: {work.run.result.verdict}")
        say(f"Wrote {shortened([file.name for file in files], 8)} to {options.out}")
    return 0


def _tissue_lines(work: Workspace) -> list[str]:
    """Each tissue's size and contrast pattern, or nothing if the sources are not tissues."""
    table = tissue_table(work, range(len(work.runs[0].result.names)))
    if table is None:
        return []
    facts = [
        (str(name), f"{extent_text(work, int(voxels or 0))}; {pattern}")
        for name, pattern, voxels, *_ in table[1]
    ]
    return [*fact_lines(facts), "  The maps are class memberships, not abundances."]


def _first_suitable_model(data: Dataset) -> str:
    for model in models_for(data.acquisition):
        return model
    raise BssError(f"{NO_MODEL} To describe them, use --axis-kind and --channel-times.")


def _run_measurements(plan: Plan, subject: Subject) -> Workspace:
    """Measuring is this command's purpose, so a failure is an error even under a recipe."""
    try:
        work = run_plan(plan, subject)
        if len(work.measurements) < len(plan.measurements):
            failures = (check for check in work.all_checks() if check.topic == MEASUREMENT_TOPIC)
            raise BssError(next(failures).finding)
    except BssError as error:
        # The messages name Python's keywords, such as flip_angle, and this user typed flags.
        flags = {name: item.flag for name, item in (CONSTANT_FLAGS | LOAD_OPTIONS).items()}
        message = re.sub(r"\b\w+_\w+\b", lambda word: flags.get(word[0], word[0]), str(error))
        raise BssError(message) from error
    return work


def _measurement_lines(measurement: Measurement, work: Workspace) -> list[str]:
    facts = [
        (str(title), f"median {median:.4g} in {count:,} voxels" if count else f"blank ({blank})")
        for title, median, _, _, count, blank in tables.maps_table(measurement)[1]
    ]
    constants = tables.constants_table(measurement)[1][1:]
    facts += [(str(name), f"{value} ({origin})") for name, value, origin in constants]
    rows = source_numbers(work.run.result, measurement) if work.run else []
    for row in rows + region_numbers(measurement, work.regions):
        measured = [q for q in row.quantities if row.numbers[q.name].value is not None]
        values = ", ".join(f"{q.label} {tables.number_text(row.numbers[q.name])}" for q in measured)
        facts.append((row.name, ". ".join(filter(None, (values, tables.remarks(row))))))
    return [measurement.label, *fact_lines(facts)]
