"""`bss batch`"""

from argparse import Namespace

from bss_gui.cli.arguments import LOAD_OPTIONS, given, input_paths
from bss_gui.cli.console import progress_bar, say
from bss_gui.core.errors import BssError
from bss_gui.core.words import counted
from bss_gui.workflow.batch.ledger import Outcome
from bss_gui.workflow.batch.plan import SUMMARY_NAME
from bss_gui.workflow.batch.running import run_batch
from bss_gui.workflow.report.wording import shortened

PASSED_ON = (
    "fixed",
    "mask",
    "fit_mask",
    "reuse_masks",
    "format",
    "shares",
    "report",
    "overwrite",
    "jobs",
)


def run(options: Namespace) -> int:
    def watch(outcome: Outcome) -> None:
        if outcome.status in ("done", "failed") and not options.quiet:
            say(f"{outcome.name}: {outcome.label.lower()}. {outcome.message}".rstrip())

    with progress_bar(options.quiet) as progress:
        outcomes = run_batch(
            input_paths(options),
            options.recipe,
            options.out,
            fit_range=options.fit_range and tuple(options.fit_range),
            memory=options.memory and max(int(options.memory * 2**30), 1),
            watch=watch,
            progress=progress,
            **given(options, [*PASSED_ON, *LOAD_OPTIONS]),
        )
    total, summary = counted(len(outcomes), "data set"), options.out / SUMMARY_NAME
    if failed := [outcome.name for outcome in outcomes if outcome.status == "failed"]:
        raise BssError(f"{len(failed)} of {total} failed: {shortened(failed)}. {summary} says why.")
    if not options.quiet:
        flagged = sum(outcome.flagged for outcome in outcomes)
        say(f"{total} done, {flagged} with warnings. The summary is {summary}")
    return 0
