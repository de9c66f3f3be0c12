"""Builds the argument parser for `bss` and its subcommands."""

import argparse
from typing import Any, NoReturn

from bss_gui import __version__
from bss_gui.cli import batch, classify, measure_flags
from bss_gui.cli.flags import (
    SETTINGS,
    add_inputs,
    add_masks,
    add_results,
    add_settings,
    parser_of,
    path_of,
)
from bss_gui.workflow.examples import EXAMPLES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"bss: {message.rstrip('.')}. See {self.prog} --help.\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """Refuse unknown flags in the subcommand's parser, so that the error points to its help."""
        options, unknown = super().parse_known_args(args, namespace)
        if unknown:
            self.error(f"unrecognised arguments: {' '.join(unknown)}")
        return options, []


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="bss",
        description="Blind source separation of image sets and multichannel signals.",
        epilog="`bss COMMAND --help` lists a command's flags. `bss-gui` opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"BSS GUI {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    results = "INPUT... --out DIR"
    for name, usage, purpose, add_flags in (
        ("info", "INPUT...", "Say what a data set holds, and what was skipped.", _info),
        ("separate", results, "Separate one data set into its sources.", _separate),
        ("measure", results, "Make maps such as T2, ADC or Ktrans.", measure_flags.add_flags),
        ("classify", results, "Sort the voxels into tissue classes.", classify.add_flags),
        ("batch", results, "Separate many data sets, alone or jointly.", batch.add_flags),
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


def _info(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "A file or a folder, or one file for each channel.")


def _separate(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    add_settings(parser)
    add_masks(parser.add_argument_group("masks").add_argument, "", metavar="FILE", type=path_of)
    _info(parser)


def _example(parser: argparse.ArgumentParser) -> None:
    names = " ".join(f"{name}: {example.help}." for name, example in EXAMPLES.items())
    add = parser.add_argument
    add("name", choices=EXAMPLES, metavar="NAME", help=names)
    add("--out", type=path_of, required=True, metavar="FILE", help="Its ending sets the format.")
    add("--seed", type=parser_of(SETTINGS["seed"]), default=0, help="Gives another subject.")
    add("--overwrite", action="store_true", help="Replace the file if it exists.")
