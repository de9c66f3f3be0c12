"""`bss classify`"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from bss_gui.cli.flags import (
    LOAD_OPTIONS,
    add_destination,
    add_inputs,
    given,
    input_paths,
    path_of,
    positive,
)
from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.core.words import counted, first_few

if TYPE_CHECKING:
    from bss_gui.core.dataset import Dataset
    from bss_gui.workflow.workspace import Workspace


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
    from bss_gui.cli.console import check_lines, import_lines, progress_bar, say
    from bss_gui.cli.separate import check_folder
    from bss_gui.workflow.export import export
    from bss_gui.workflow.regions.size import extent_text

    check_folder(options)
    with progress_bar(options.quiet):
        make = _repeated if options.recipe else _classified
        work, checks = make(options)
        files = export(work, options.out, overwrite=options.overwrite)
    if not options.quiet:
        assert work.classes is not None
        sizes = [*zip(work.classes.names, work.classes.sizes, strict=True)]
        sizes += [(f"Region {region.name}", int(region.voxels.sum())) for region in work.regions]
        say(*import_lines(work.data.origin))
        say(*(f"{name}: {extent_text(work, size)}" for name, size in sizes), *check_lines(checks))
        say(f"Wrote {first_few([file.name for file in files], 8)} to {options.out}")
    return 0


def _classified(options: Namespace) -> tuple["Workspace", tuple[Check, ...]]:
    from bss_gui.workflow.loading import load
    from bss_gui.workflow.regions.classes import DEFAULT_CLASSES, classify

    choices = given(options, LOAD_OPTIONS)
    work = _start(options, load(input_paths(options), **choices))
    count = DEFAULT_CLASSES if options.classes is None else options.classes
    classes = classify(work.data, count, mask=work.mask)
    return replace(work, classes=classes), ()


def _repeated(options: Namespace) -> tuple["Workspace", tuple[Check, ...]]:
    """Any separation is repeated too, as the classes are of the channels that it prepared."""
    from bss_gui.workflow.recipe.file import Recipe, read_procedure
    from bss_gui.workflow.recipe.follow_up import follow_up
    from bss_gui.workflow.recipe.loading import load_for
    from bss_gui.workflow.recipe.running import run_recipe
    from bss_gui.workflow.workspace import as_workspace

    if options.classes is not None:
        raise BssError("A recipe fixes the classes. Leave out --classes or --recipe.")
    recipe, choices = read_procedure(options.recipe), given(options, LOAD_OPTIONS)
    if recipe.regions.model is None:
        raise BssError("The recipe holds no classes. Classify before exporting it.")
    data = load_for(recipe, input_paths(options), **choices)
    work = _start(options, data)
    if isinstance(recipe, Recipe):
        result = run_recipe(recipe, data, mask=work.mask)
        work = replace(as_workspace(result), voxel_size=work.voxel_size)
    work, checks = follow_up(recipe, work)
    if work.classes is None:
        raise BssError(next(check.finding for check in checks if check.topic == "Regions"))
    return work, checks


def _start(options: Namespace, data: "Dataset") -> "Workspace":
    from bss_gui.workflow.given_masks import given_masks
    from bss_gui.workflow.workspace import Workspace

    mask = given_masks(data, options.mask, None, None).get("mask")
    return Workspace(data, mask=mask, voxel_size=_voxel_size(options.voxel_size, data.grid))


def _voxel_size(sizes: list[float] | None, grid: tuple[int, ...]) -> tuple[float, ...] | None:
    if sizes is None:
        return None
    if len(sizes) != len(grid):
        raise BssError(f"--voxel-size needs {counted(len(grid), 'number')} for these images.")
    return tuple(sizes[::-1])
