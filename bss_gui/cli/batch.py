"""The `bss batch` command, which analyses many datasets and prints the outcome of each."""

from argparse import ArgumentParser, Namespace

from bss_gui.cli import flags
from bss_gui.cli.console import progress_bar, say
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted, truncated_list

# These flags are passed to `run_batch` unchanged, as keywords of the same names.
FORWARDED_OPTIONS = (
    "joint",
    "fixed",
    "method",
    "mask",
    "fit_mask",
    "regions",
    "t10",
    "b1",
    "artery",
    "groups",
    "group_column",
    "signatures",
    "reuse_masks",
    "format",
    "shares",
    "report",
    "overwrite",
    "jobs",
)
PATTERN_HELP = " The pattern starts from each data set's folder; {name} is its stem, * any text."


def add_flags(parser: ArgumentParser) -> None:
    joint = "Fit one set of signatures to all the data sets, instead of a set to each."
    parser.add_argument("--joint", action="store_true", help=joint)
    flags.add_results(parser)
    add = parser.add_argument_group("masks and regions").add_argument
    flags.add_masks(add, PATTERN_HELP, metavar="PATTERN", default="")
    regions = "A mask or a label image whose regions are measured. May be repeated."
    add("--regions", action="append", metavar="PATTERN", help=regions)
    add = parser.add_argument_group("inputs of the recipe's measurement").add_argument
    add("--t10", metavar="PATTERN", help="Each data set's T1 map, or a scan to measure it from.")
    add("--b1", metavar="PATTERN", help="Each data set's map of actual over nominal flip angle.")
    add("--artery", metavar="PATTERN", help="Each data set's mask of an artery, or its AIF table.")
    add = parser.add_argument_group("groups").add_argument
    add("--groups", metavar="TABLE", help="Each subject's group, as in BIDS participants.tsv.")
    add("--group-column", metavar="NAME", help="The column that holds it. Default: group.")
    add = parser.add_argument_group("resources").add_argument
    jobs, memory = "Data sets at once. Default: one per core.", "Default: half of the computer's."
    add("--jobs", type=flags.positive(int), metavar="N", help=jobs)
    add("--memory", type=flags.positive(float), metavar="GIB", help=memory)
    flags.add_settings(parser)
    flags.add_inputs(parser, "One file or folder for each data set.")


def run(options: Namespace) -> int:
    from bss_gui.workflow.batch.inputs import STUDY_REPORT_NAME, SUMMARY_NAME
    from bss_gui.workflow.batch.manifest import Outcome, read_batch
    from bss_gui.workflow.batch.running import run_batch

    reported: set[str] = set()

    def watch(outcome: Outcome) -> None:
        if outcome.status not in ("done", "failed") or options.quiet:
            return
        if outcome.name not in reported:
            say(f"{outcome.name}: {outcome.label.lower()}. {outcome.message}".rstrip())
        elif outcome.outlier:  # Outliers are only identified after all datasets have finished.
            say(f"{outcome.name} is an outlier. {outcome.outlier}")
        reported.add(outcome.name)

    with progress_bar(options.quiet):
        outcomes = run_batch(
            flags.input_paths(options),
            options.recipe,
            options.out,
            fit_range=options.fit_range and tuple(options.fit_range),
            memory=options.memory and max(int(options.memory * 2**30), 1),
            remove=[number - 1 for number in options.remove or ()],
            watch=watch,
            **flags.given(options, [*FORWARDED_OPTIONS, *flags.SETTINGS, *flags.LOAD_OPTIONS]),
        )
    total, summary = counted(len(outcomes), "data set"), options.out / SUMMARY_NAME
    for warning in () if options.quiet else read_batch(options.out).warnings:
        say(f"Joint fit: {warning}")
    if failed := [outcome.name for outcome in outcomes if outcome.status == "failed"]:
        raise BssError(
            f"{len(failed)} of {total} failed: {truncated_list(failed)}. {summary} says why."
        )
    if not options.quiet:
        flagged = sum(outcome.flagged for outcome in outcomes)
        report = options.out / STUDY_REPORT_NAME
        say(f"{total} done, {flagged} with warnings. See {summary} and {report}")
    return 0
