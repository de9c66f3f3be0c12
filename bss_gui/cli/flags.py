"""Command-line flags that several commands share, including those generated from settings."""

import argparse
import glob
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions, parse_times
from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import Setting, declared
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.settings import General, every_setting

SETTINGS = every_setting()
LOAD_OPTIONS = {item.name: item for item in declared(LoadOptions)}


def given(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return the settings that were given as flags. The recipe or the defaults supply the rest."""
    return {name: getattr(options, name) for name in names if name in options}


def input_paths(options: argparse.Namespace) -> list[Path]:
    """Return the input paths with wildcards expanded, which Windows shells do not do."""
    paths: list[Path] = []
    for name in map(str, options.inputs):
        matches = sorted(glob.glob(name)) if "*" in name else []  # noqa: PTH207
        paths += map(Path, matches or [name])
    return paths


def add_settings(parser: argparse.ArgumentParser) -> None:
    methods = " ".join(f"{name}: {method.help}" for name, method in METHODS.items())
    add = parser.add_argument_group("separation").add_argument
    add("--method", choices=METHODS, metavar="M", help=f"{methods} Default: chosen by the data.")
    declare(add, declared(General))
    declare(parser.add_argument_group("preparation").add_argument, declared(Preparation))
    seen: set[str] = set()
    for method in METHODS.values():
        if new := [item for item in declared(method.settings) if item.name not in seen]:
            declare(parser.add_argument_group(f"settings of {method.label}").add_argument, new)
            seen |= {item.name for item in new}
    add = parser.add_argument_group("sources").add_argument
    known = "A table of known signatures, such as a mixing.csv, to hold fixed. May be repeated."
    add("--signatures", type=path_of, action="append", metavar="FILE", help=known)
    remove = "Also write the data without these sources, counted from 1, as cleaned.*."
    add("--remove", type=positive(int), nargs="+", metavar="N", help=remove)


def add_inputs(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("inputs", nargs="+", type=path_of, metavar="INPUT", help=help)
    declare(parser.add_argument_group("reading the input").add_argument, LOAD_OPTIONS.values())


def add_destination(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the flags for a results folder, and return their group so that more can be added."""
    group = parser.add_argument_group("results")
    add = group.add_argument
    add("--out", type=path_of, required=True, metavar="DIR", help="The folder for the results.")
    add("--overwrite", action="store_true", help="Replace existing results.")
    add("--quiet", action="store_true", help="Print nothing but errors.")
    return group


def add_results(parser: argparse.ArgumentParser) -> None:
    add = add_destination(parser).add_argument
    formats = f"One of {', '.join(OUTPUTS)}. Default: nifti for scans, tiff for other images, "
    add("--format", choices=OUTPUTS, metavar="F", help=formats + "and csv for signals.")
    add("--shares", action="store_true", help="Write the maps as shares of the signal.")
    add("--report", action="store_true", help="Also write report.html.")
    add = parser.add_argument_group("recipe").add_argument
    recipe = "The recipe.json of an earlier run, to repeat it or to apply it to other data."
    add("--recipe", type=path_of, metavar="FILE", help=recipe)
    add("--fixed", action="store_true", help="Keep its signatures instead of refitting them.")
    add("--reuse-masks", action="store_true", help="Use its masks on other, aligned data too.")


def add_masks(add: Callable[..., Any], extra_help: str, **argument_options: Any) -> None:
    add("--mask", **argument_options, help="Maps are 0 outside this mask." + extra_help)
    add("--fit-mask", **argument_options, help="Fit here only, and apply to everything.")
    span = "Fit on this part of a signal: in seconds, wavelengths or the like, or else samples."
    add("--fit-range", nargs=2, type=float, metavar=("START", "END"), help=span)


def declare(add: Callable[..., Any], settings: Iterable[Setting]) -> None:
    """Add a flag for each setting. `add` is the `add_argument` method of a parser or group."""
    for item in settings:
        text = item.help + (f" One of {', '.join(item.choices)}." if item.choices else "")
        if item.default not in (None, ()) and item.kind is not bool:
            text += f" Default: {item.default}."
        common = {"dest": item.name, "default": argparse.SUPPRESS, "help": text.replace("%", "%%")}
        if item.kind is bool:
            add(item.flag, action=argparse.BooleanOptionalAction, **common)
        else:
            placeholder = {int: "N", float: "X", str: "NAME"}[item.kind]
            metavar = f"{placeholder},..." if item.many else placeholder
            add(item.flag, type=parser_of(item), metavar=metavar, **common)


def parser_of(setting: Setting) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return parse_times(text) if setting.name == "channel_times" else setting.parsed(text)
        except BssError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


def path_of(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text).expanduser()


def positive(kind: type) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if not 0 < kind(text) < math.inf:
            raise ValueError(text)
        return kind(text)

    parse.__name__ = "positive"  # argparse names the function in its message.
    return parse
