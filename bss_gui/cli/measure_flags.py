"""The flags of `bss measure`. Those of the constants come from their declarations."""

from argparse import ArgumentParser
from pathlib import Path

from bss_gui.cli.flags import SETTINGS, add_destination, add_inputs, declare, path_of
from bss_gui.core.settings import declared
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.methods.quantities.constants import Constants

CONSTANT_FLAGS = {item.name: item for item in declared(Constants) if item.name != "t10"}
SEPARATION_FLAGS = ("n_sources", "correct_motion", "leave_out")


def add_flags(parser: ArgumentParser) -> None:
    models = " ".join(f"{name}: {model.help}" for name, model in SIGNAL_MODELS.items())
    add = parser.add_argument_group("measurement").add_argument
    add(
        "--model",
        choices=SIGNAL_MODELS,
        metavar="M",
        help=f"{models} Default: the first that suits.",
    )
    artery = "sources (the default), parker, a mask, or a table of plasma concentration in mM."
    add("--artery", metavar="FROM", help=artery)
    t10 = "Tissue T1 before contrast: a number, a map in ms, or a scan to measure it from."
    add("--t10", type=_number_or_path, metavar="MS|FILE", help=f"{t10} Default: 1200.")
    add("--b1", type=path_of, metavar="FILE", help="The true flip angle over the nominal one.")
    add("--mask", type=path_of, metavar="FILE", help="Measure only here. Default: the subject.")
    regions = "A mask or a label image. Each region in it gets a row of numbers."
    add("--regions", type=path_of, metavar="FILE", help=regions)
    recipe = "The recipe.json of an earlier measurement, to repeat it or apply it to other data."
    add("--recipe", type=path_of, metavar="FILE", help=recipe)
    declare(parser.add_argument_group("constants").add_argument, CONSTANT_FLAGS.values())
    add = parser.add_argument_group("separation").add_argument
    first = "Separate first, for the sources' numbers. Finding the artery and these flags imply it."
    add("--separate", action="store_true", help=first)
    declare(add, [SETTINGS[name] for name in SEPARATION_FLAGS])
    add = add_destination(parser).add_argument
    add("--format", choices=OUTPUTS, metavar="F", help=f"One of {', '.join(OUTPUTS)}.")
    add("--report", action="store_true", help="Also write report.html.")
    add_inputs(parser, "A file or a folder, or one file for each channel.")


def _number_or_path(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        return path_of(text)
