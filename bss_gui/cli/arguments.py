"""The commands and their flags. Those of settings come from the settings' declarations."""

import argparse
import glob
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

from bss_gui import __version__
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions, parse_times
from bss_gui.core.settings import Setting, declared
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.methods.preparation.settings import Preparation
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.examples import EXAMPLES
from bss_gui.workflow.settings import General, every_setting

SETTINGS = every_setting()
LOAD_OPTIONS = {item.name: item for item in declared(LoadOptions)}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"bss: {message.rstrip('.')}. See {self.prog} --help.\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="bss",
        description="Blind source separation of image sets and multichannel signals.",
        epilog="`bss COMMAND --help` lists a command's flags. `bss-gui` opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"BSS GUI {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, usage, purpose, add_flags in (
        ("info", "INPUT...", "Say what a data set holds, and what was skipped.", _info),
        ("separate", "INPUT... --out DIR", "Separate one data set into its sources.", _separate),
        ("batch", "INPUT... --recipe FILE --out DIR", "Apply a recipe to many data sets.", _batch),
        ("example", "NAME --out FILE", "Write a built-in data set to a file.", _example),
    ):
        command = commands.add_parser(
            name,
            prog=f"bss {name}",
            usage=f"bss {name} {usage} [options]",
            help=purpose,
            description=purpose,
            allow_abbrev=False,
        )
        add_flags(command)
        command.add_argument("--debug", action="store_true", help="Show where an error arose.")
    return parser


def given(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The settings that were typed. The others are left to the recipe or to their defaults."""
    return {name: getattr(options, name) for name in names if name in options}


def input_paths(options: argparse.Namespace) -> list[Path]:
    """Windows leaves wildcards for the program to expand."""
    names = [
        match
        for name in map(str, options.inputs)
        for match in (sorted(glob.glob(name)) if "*" in name else []) or [name]  # noqa: PTH207
    ]
    return [Path(name) for name in names]


def _info(parser: argparse.ArgumentParser) -> None:
    _inputs(parser, "A file or a folder, or one file for each channel.")


def _separate(parser: argparse.ArgumentParser) -> None:
    _results(parser, required_recipe=False)
    methods = " ".join(f"{name}: {method.help}" for name, method in METHODS.items())
    add = parser.add_argument_group("separation").add_argument
    add("--method", choices=METHODS, metavar="M", help=f"{methods} Default: chosen by the data.")
    _declare(add, declared(General))
    _masks(add, "", metavar="FILE", type=_path)
    _declare(parser.add_argument_group("preparation").add_argument, declared(Preparation))
    seen: set[str] = set()
    for method in METHODS.values():
        if own := [item for item in declared(method.settings) if item.name not in seen]:
            _declare(parser.add_argument_group(f"settings of {method.label}").add_argument, own)
            seen |= {item.name for item in own}
    _info(parser)


def _batch(parser: argparse.ArgumentParser) -> None:
    _results(parser, required_recipe=True)
    pattern = " The pattern starts from each data set's folder; {name} is its stem, * any text."
    _masks(parser.add_argument_group("masks").add_argument, pattern, metavar="PATTERN", default="")
    add = parser.add_argument_group("resources").add_argument
    add("--jobs", type=_positive(int), metavar="N", help="Data sets at once. Default: one a core.")
    add("--memory", type=_positive(float), metavar="GIB", help="Default: half of the computer's.")
    _inputs(parser, "One file or folder for each data set.")


def _example(parser: argparse.ArgumentParser) -> None:
    names = " ".join(f"{name}: {example.help}." for name, example in EXAMPLES.items())
    add = parser.add_argument
    add("name", choices=EXAMPLES, metavar="NAME", help=names)
    add("--out", type=_path, required=True, metavar="FILE", help="Its ending sets the format.")
    add("--seed", type=_parser_of(SETTINGS["seed"]), default=0, help="Gives another subject.")
    add("--overwrite", action="store_true", help="Replace the file if it exists.")


def _inputs(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("inputs", nargs="+", type=_path, metavar="INPUT", help=help)
    _declare(parser.add_argument_group("reading the input").add_argument, LOAD_OPTIONS.values())


def _results(parser: argparse.ArgumentParser, required_recipe: bool) -> None:
    add = parser.add_argument_group("results").add_argument
    add("--out", type=_path, required=True, metavar="DIR", help="The folder for the results.")
    formats = f"One of {', '.join(OUTPUTS)}. Default: nifti for scans, tiff for other images, "
    add("--format", choices=OUTPUTS, metavar="F", help=formats + "and csv for signals.")
    add("--shares", action="store_true", help="Write the maps as shares of the signal.")
    add("--report", action="store_true", help="Also write report.html.")
    add("--overwrite", action="store_true", help="Replace existing results.")
    add("--quiet", action="store_true", help="Print nothing but errors.")
    add = parser.add_argument_group("recipe").add_argument
    recipe = "The recipe.json of an earlier run, to repeat it or to apply it to other data."
    add("--recipe", type=_path, required=required_recipe, metavar="FILE", help=recipe)
    add("--fixed", action="store_true", help="Keep its signatures instead of refitting them.")
    add("--reuse-masks", action="store_true", help="Use its masks on other, aligned data too.")


def _masks(add: Callable[..., Any], note: str, **how: Any) -> None:
    add("--mask", **how, help="Maps are 0 outside this mask." + note)
    add("--fit-mask", **how, help="Fit here only, and apply to everything.")
    span = "Fit on this part of a signal: in seconds, wavelengths or the like, or else samples."
    add("--fit-range", nargs=2, type=float, metavar=("START", "END"), help=span)


def _declare(add: Callable[..., Any], settings: Iterable[Setting]) -> None:
    for item in settings:
        text = item.help + (f" One of {', '.join(item.choices)}." if item.choices else "")
        if item.default not in (None, ()) and item.kind is not bool:
            text += f" Default: {item.default}."
        common = {"dest": item.name, "default": argparse.SUPPRESS, "help": text.replace("%", "%%")}
        if item.kind is bool:
            add(item.flag, action=argparse.BooleanOptionalAction, **common)
        else:
            one = {int: "N", float: "X", str: "NAME"}[item.kind]
            add(
                item.flag,
                type=_parser_of(item),
                metavar=f"{one},..." if item.many else one,
                **common,
            )


def _parser_of(setting: Setting) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return parse_times(text) if setting.name == "channel_times" else setting.parsed(text)
        except BssError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


def _path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text).expanduser()


def _positive(kind: type) -> Callable[[str], Any]:
    def positive(text: str) -> Any:
        if not 0 < kind(text) < math.inf:
            raise ValueError(text)
        return kind(text)

    return positive
