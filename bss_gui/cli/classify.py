"""The `bss classify` command, which labels each voxel with its most probable tissue."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from bss_gui.cli.flags import LOAD_OPTIONS, add_destination, add_inputs, given, path_of, positive
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("classes").add_argument
    add("--classes", type=int, metavar="N", help="The most classes to find. Default: 12.")
    recipe = "An earlier recipe.json, whose classes and regions are given to this scan."
    add("--recipe", type=path_of, metavar="FILE", help=recipe)
    add("--mask", type=path_of, metavar="FILE", help="Classify only inside this mask.")
    size = "The voxel's width, height and, for slices, depth, in place of the file's."
    add("--voxel-size", type=positive(float), nargs="+", metavar="MM", help=size)
    add_destination(parser)
    add_inputs(parser, "A file or a folder, or one file for each channel.")


def run(options: Namespace) -> int:
    from bss_gui.cli.analysis import open_input, print_summary, write_results
    from bss_gui.cli.console import progress_bar
    from bss_gui.workflow.api import DEFAULT_CLASSES, classification_plan, with_class_names
    from bss_gui.workflow.pipeline import run_plan
    from bss_gui.workflow.recipe.file import read_recipe
    from bss_gui.workflow.regions.size import extent_text
    from bss_gui.workflow.subject import Subject

    if options.recipe and options.classes is not None:
        raise BssError("A recipe fixes the classes. Leave out --classes or --recipe.")
    if options.recipe:
        plan = read_recipe(options.recipe)
        has_tissues = bool(plan.sources and plan.sources.model.gives_memberships)
        if not (has_tissues or plan.regions.classifier):
            raise BssError("The recipe holds no classes. Make tissue maps before exporting it.")
        # The classes are not fitted again, so that each keeps its meaning on another scan.
        plan = plan.with_options(fixed=has_tissues)
    else:
        plan = classification_plan(DEFAULT_CLASSES if options.classes is None else options.classes)
    plan = plan.with_options(**given(options, LOAD_OPTIONS))
    with progress_bar(options.quiet):
        data = open_input(options, plan)
        size = _voxel_size(options.voxel_size, data.grid)
        work = run_plan(plan, Subject(data, options.mask, voxel_size=size))
        if not options.recipe:
            (first,) = work.runs
            work = replace(work, runs=(replace(first, result=with_class_names(first.result)),))
        if work.classes is None:
            raise BssError(next(c.finding for c in work.all_checks() if c.topic == "Regions"))
        files = write_results(options, work)
    sizes = [*zip(work.classes.names, work.classes.sizes, strict=True)]
    sizes += [(f"Region {region.name}", int(region.voxels.sum())) for region in work.regions]
    lines = [f"{name}: {extent_text(work, size)}" for name, size in sizes]
    return print_summary(options, work, files, lines)


def _voxel_size(sizes: list[float] | None, grid: tuple[int, ...]) -> tuple[float, ...] | None:
    if sizes is None:
        return None
    if len(sizes) != len(grid):
        raise BssError(f"--voxel-size needs {counted(len(grid), 'number')} for these images.")
    return tuple(sizes[::-1])
