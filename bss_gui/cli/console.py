"""What the commands print."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from bss_gui.cli.advice import flags_for
from bss_gui.cli.flags import LOAD_OPTIONS
from bss_gui.core.check import Check
from bss_gui.core.dataset import Origin
from bss_gui.core.load_options import Alternative, Choice
from bss_gui.core.progress import reporting_to

MOST_LISTED = 5


def say(*lines: str) -> None:
    """Print above any progress bar. Names from files must not steer the terminal."""
    for line in lines:
        text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", line)
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.write(text)
        else:
            print(text, flush=True)


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[None]:
    """A bar on a terminal, and nothing in a log."""
    if quiet or not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    layout = "{desc:<32.32} {percentage:3.0f}% |{bar}| {elapsed}"
    # tqdm hides the bar on a terminal that reports no size; shutil assumes the usual one.
    columns, rows = shutil.get_terminal_size()
    size: dict[str, Any] = {"ncols": columns - 1, "nrows": rows}
    with tqdm(total=1000, bar_format=layout, leave=False, miniters=0, **size) as bar:

        def show(share: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(min(max(round(1000 * share), 0), 1000) - bar.n)

        with reporting_to(show):
            yield


def fact_lines(facts: list[tuple[str, str]]) -> list[str]:
    width = max(len(label) for label, _ in facts)
    return [f"  {label:<{width}}  {text}" for label, text in facts]


def import_lines(origin: Origin) -> list[str]:
    """The notes, guesses and skipped files of an import, in short."""
    lines = [f"  Note: {note}" for note in origin.notes]
    for choice in origin.choices:
        if getattr(origin.options, choice.option) is None:
            taken = [_label(one) for one in choice.alternatives if _is_chosen(one.value, choice)]
            flag = LOAD_OPTIONS[choice.option].flag
            lines.append(f"  Chosen: {'; '.join(taken) or choice.chosen}. {flag} changes that.")
    lines += [f"  Skipped {text}" for text in origin.skipped[:MOST_LISTED]]
    if len(origin.skipped) > MOST_LISTED:
        lines.append(f"  Skipped {len(origin.skipped) - MOST_LISTED} more. `bss info` lists them.")
    return lines


def choice_lines(choice: Choice) -> list[str]:
    flag = LOAD_OPTIONS[choice.option].flag
    return [choice.question] + [
        f"  {'*' if _is_chosen(one.value, choice) else ' '} {flag} {_typed(one.value)}  "
        + _label(one)
        for one in choice.alternatives
    ]


def check_lines(checks: Iterable[Check]) -> list[str]:
    lines = []
    for one in checks:
        flags = f"Try: {flags_for(one.remedy)}" if one.remedy else ""
        text = " ".join(filter(None, (one.finding, one.advice, flags)))
        lines.append(f"  {one.level.capitalize() + ':':<8} {text}")
    return lines


def _label(alternative: Alternative) -> str:
    return alternative.label.replace("\n", ": ")


def _items(value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) else (value,)


def _is_chosen(value: object, choice: Choice) -> bool:
    if choice.option == "series":  # Several may be open at once.
        return set(_items(value)) <= set(_items(choice.chosen))
    return value == choice.chosen


def _typed(value: object) -> str:
    text = ",".join(map(str, _items(value)))
    return text if re.fullmatch(r"[\w.,/-]+", text) else f'"{text}"'
