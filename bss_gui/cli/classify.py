"""`bss classify`"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from bss_gui.cli.flags import (
    LOAD_OPTIONS,
    add_destination,
    add_inputs,
    given,
    path_of,
    positive,
)
from bss_gui.core.errors import BssError
from bss_gui.core.words import counted


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("classes").add_argument
    add("--classes", type=int, metavar="N", help="The most to find. Default: 12.")
    recipe = "An earlier recipe.json, whose classes and regions are given to this scan."
    add("--recipe", type=path_of, metavar="FILE", help=recipe)
    add("--mask", type=path_of, metavar="FILE", help="Classify only inside this mask.")
    size = "The voxel's width, height and, for slices, depth, in place of the file's."
    add("--voxel-size", type=positive(float), nargs="+", metavar="MM", help=size)
    add_destination(parser)
    add_inputs(parser, "A file or a folder, or one file for each channel.")


def run(options: Namespace) -> int:
    from bss_gui.cli.analysis import conclude, open_input, write_results
    from bss_gui.cli.console import progress_bar
    from bss_gui.workflow.pipeline import run_plan
    from bss_gui.workflow.plan import Plan
    from bss_gui.workflow.recipe.file import read_recipe
    from bss_gui.workflow.regions.classes import DEFAULT_CLASSES, classify
    from bss_gui.workflow.regions.size import extent_text
    from bss_gui.workflow.subject import Subject

    if options.recipe and options.classes is not None:
        raise BssError("A recipe fixes the classes. Leave out --classes or --recipe.")
    plan = read_recipe(options.recipe) if options.recipe else Plan()
    if options.recipe and plan.regions.model is None:
        raise BssError("The recipe holds no classes. Classify before exporting it.")
    plan = plan.with_options(**given(options, LOAD_OPTIONS))
    with progress_bar(options.quiet):
        data = open_input(options, plan)
        work = run_plan(plan, Subject(data, options.mask))
        work = replace(
            work, voxel_size=_voxel_size(options.voxel_size, data.grid) or work.voxel_size
        )
        if not options.recipe:
            count = DEFAULT_CLASSES if options.classes is None else options.classes
            work = replace(work, classes=classify(data, count, mask=work.mask))
        if work.classes is None:
            raise BssError(next(c.finding for c in work.all_checks() if c.topic == "Regions"))
        files = write_results(options, work)
    sizes = [*zip(work.classes.names, work.classes.sizes, strict=True)]
    sizes += [(f"Region {region.name}", int(region.voxels.sum())) for region in work.regions]
    lines = [f"{name}: {extent_text(work, size)}" for name, size in sizes]
    return conclude(options, work, files, lines)


def _voxel_size(sizes: list[float] | None, grid: tuple[int, ...]) -> tuple[float, ...] | None:
    if sizes is None:
        return None
    if len(sizes) != len(grid):
        raise BssError(f"--voxel-size needs {counted(len(grid), 'number')} for these images.")
    return tuple(sizes[::-1])
