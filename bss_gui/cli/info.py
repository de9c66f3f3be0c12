"""The `bss info` command, which describes a dataset and lists its import choices."""

from argparse import Namespace

from bss_gui.cli.console import choice_lines, fact_lines, progress_bar, say
from bss_gui.cli.flags import LOAD_OPTIONS, given, input_paths
from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import AmbiguousInput
from bss_gui.core.planes import plane_of
from bss_gui.core.summary import describe_acquisition
from bss_gui.workflow.loading import load
from bss_gui.workflow.report.wording import data_facts


def run(options: Namespace) -> int:
    try:
        with progress_bar():
            data = load(input_paths(options), **given(options, LOAD_OPTIONS))
    except AmbiguousInput as question:
        if not any(choice.alternatives for choice in question.choices):
            raise
        # Listing what there is to choose from is this command's job, not a failure of it.
        say(str(question).partition("\n")[0])
        for choice in question.choices:
            say("", *choice_lines(choice))
        return 0
    facts = [*data_facts(data), ("Stored as", data.stored.dtype.name)]
    if not data.is_signal and (plane := plane_of(data).name):
        facts.append(("Plane", plane))
    say(
        f"{data.name}: {describe_acquisition(data)}",
        *fact_lines(facts),
        "",
        "Channels",
        *_channel_lines(data),
    )
    for title, lines in (("Notes", data.origin.notes), ("Skipped", data.origin.skipped)):
        if lines:
            say("", title, *(f"  {line}" for line in lines))
    for choice in (*data.origin.choices, *data.origin.offers):
        say("", *choice_lines(choice))
    return 0


def _channel_lines(data: Dataset) -> list[str]:
    width, lines = max(map(len, data.channel_names)), []
    for i, name in enumerate(data.channel_names):
        axis_value = f"{data.axis.values[i]:.6g} {data.axis.unit}" if data.axis else ""
        axis_value = "" if data.channel_label(i) == name else axis_value
        unit = data.channel_units[i] if data.channel_units else ""
        facts = "  ".join(filter(None, [axis_value or unit, data.origin.channel_files.get(name)]))
        lines.append(f"  {i + 1:>3}  {name:<{width}}  {facts}".rstrip())
    return lines
