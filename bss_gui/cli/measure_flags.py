"""The command-line flags of `bss measure`."""

from argparse import ArgumentParser
from pathlib import Path

from bss_gui.cli.flags import SETTINGS, add_destination, add_inputs, declare, path_of
from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import declared
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.methods.quantities.constants import Constants

# --t10 is declared separately, because it also accepts a file.
CONSTANT_FLAGS = {item.name: item for item in declared(Constants) if item.name != "t10"}


def add_flags(parser: ArgumentParser) -> None:
    models = " ".join(f"{name}: {model.help}" for name, model in SIGNAL_MODELS.items())
    add = parser.add_argument_group("measurement").add_argument
    default = "Default: the first that suits the data."
    add("--model", choices=SIGNAL_MODELS, metavar="M", help=f"{models} {default}")
    aif = (
        "The arterial input function (AIF): sources (the default) to find it by separation, "
        "source:N to take it from source N, parker for the population curve, a mask of an artery, "
        "or a table of plasma concentration in mM."
    )
    add("--artery", metavar="FROM", help=aif)
    t10 = "Tissue T1 before contrast: a number, a map in ms, or a scan to measure it from."
    add("--t10", type=_number_or_path, metavar="MS|FILE", help=f"{t10} Default: by field strength.")
    add("--b1", type=path_of, metavar="FILE", help="A map of actual over nominal flip angle.")
    mask = "Fit only these voxels. Default: the foreground."
    add("--mask", type=path_of, metavar="FILE", help=mask)
    regions = "A mask or a label image. Each region in it gets a row of numbers."
    add("--regions", type=path_of, metavar="FILE", help=regions)
    recipe = "The recipe.json of an earlier measurement, to repeat it or apply it to other data."
    add("--recipe", type=path_of, metavar="FILE", help=recipe)
    declare(parser.add_argument_group("constants").add_argument, CONSTANT_FLAGS.values())
    # Here --baseline-frames is a constant of the model, and not the preparation step of that name.
    preparation = [item for item in declared(Preparation) if item.name not in CONSTANT_FLAGS]
    declare(parser.add_argument_group("preparation").add_argument, preparation)
    add = parser.add_argument_group("separation").add_argument
    separate = (
        "Separate first, and also fit each source. This is implied by --sources, and by an AIF "
        "that is to be found among the sources."
    )
    add("--separate", action="store_true", help=separate)
    declare(add, [SETTINGS["n_sources"]])
    add = add_destination(parser).add_argument
    add("--format", choices=OUTPUTS, metavar="F", help=f"One of {', '.join(OUTPUTS)}.")
    add("--report", action="store_true", help="Also write report.html.")
    add_inputs(parser, "A file or a folder, or one file for each channel.")


def _number_or_path(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        return path_of(text)
