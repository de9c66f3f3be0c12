"""`bss classify`"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from bss_gui.cli.flags import LOAD_OPTIONS, add_inputs, given, input_paths, path_of, positive
from bss_gui.core.errors import BssError
from bss_gui.core.progress import part
from bss_gui.core.words import counted, first_few


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("classes").add_argument
    add("--classes", type=int, default=12, metavar="N", help="The most to find. Default: 12.")
    add("--mask", type=path_of, metavar="FILE", help="Classify only inside this mask.")
    size = "The voxel's width, height and, for a volume, depth, in place of the file's."
    add("--voxel-size", type=positive(float), nargs="+", metavar="MM", help=size)
    add = parser.add_argument_group("results").add_argument
    add("--out", type=path_of, required=True, metavar="DIR", help="The folder for the results.")
    add("--overwrite", action="store_true", help="Replace existing results.")
    add("--quiet", action="store_true", help="Print nothing but errors.")
    add_inputs(parser, "A file or a folder, or one file for each channel.")


def run(options: Namespace) -> int:
    import numpy as np

    from bss_gui.cli.console import import_lines, progress_bar, say
    from bss_gui.cli.separate import check_folder
    from bss_gui.workflow.export import export
    from bss_gui.workflow.given_masks import given_masks
    from bss_gui.workflow.loading import load
    from bss_gui.workflow.regions.classes import classify
    from bss_gui.workflow.regions.size import extent_text
    from bss_gui.workflow.workspace import Workspace

    check_folder(options)
    with progress_bar(options.quiet) as progress:
        choices = given(options, LOAD_OPTIONS)
        data = load(input_paths(options), progress=part(progress, 0, 0.2), **choices)
        mask = given_masks(data, options.mask, None, None).get("mask")
        work = Workspace(data, mask=mask, voxel_size=_voxel_size(options.voxel_size, data.grid))
        classes = classify(data, options.classes, mask=mask, progress=part(progress, 0.2, 0.7))
        work, step = replace(work, classes=classes), part(progress, 0.7, 1)
        files = export(work, options.out, overwrite=options.overwrite, progress=step)
    if not options.quiet:
        say(*import_lines(data.origin))
        for label, name in enumerate(classes.names, 1):
            say(f"{name}: {extent_text(work, int(np.count_nonzero(classes.labels == label)))}")
        say(f"Wrote {first_few([file.name for file in files], 8)} to {options.out}")
    return 0


def _voxel_size(sizes: list[float] | None, grid: tuple[int, ...]) -> tuple[float, ...] | None:
    if sizes is None:
        return None
    if len(grid) == 3 and grid[0] == 1 and len(sizes) == 2:
        sizes = [*sizes, 1.0]  # One slice has an area, whatever its depth.
    if len(sizes) != len(grid):
        raise BssError(f"--voxel-size needs {counted(len(grid), 'number')} for these images.")
    return tuple(sizes[::-1])
