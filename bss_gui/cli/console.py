"""Terminal output for the commands: messages, the progress bar, import notes and checks."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bss_gui.cli.flags import LOAD_OPTIONS
from bss_gui.core.check import Check
from bss_gui.core.dataset import Origin
from bss_gui.core.load_options import Alternative, Choice
from bss_gui.core.progress import reporting_to
from bss_gui.workflow.settings import every_setting

MAX_LISTED = 5


def say(*lines: str) -> None:
    """Print above any progress bar, removing control characters that file names could contain."""
    for line in lines:
        text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", line)
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.write(text)
        else:
            print(text, flush=True)


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[None]:
    """Show a progress bar during the block, if standard error is a terminal."""
    if quiet or not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    layout = "{desc:<32.32} {percentage:3.0f}% |{bar}| {elapsed}"
    # tqdm hides the bar on a terminal that reports no size; shutil assumes the usual one.
    columns, rows = shutil.get_terminal_size()
    size: dict[str, Any] = {"ncols": columns - 1, "nrows": rows}
    with tqdm(total=1000, bar_format=layout, leave=False, miniters=0, **size) as bar:

        def show(fraction: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(min(max(round(1000 * fraction), 0), 1000) - bar.n)

        with reporting_to(show):
            yield


def fact_lines(facts: list[tuple[str, str]]) -> list[str]:
    width = max(len(label) for label, _ in facts)
    return [f"  {label:<{width}}  {text}" for label, text in facts]


def import_lines(origin: Origin) -> list[str]:
    """Summarise the notes, automatic choices and skipped files of an import."""
    lines = [f"  Note: {note}" for note in origin.notes]
    for choice in origin.choices:
        if getattr(origin.options, choice.option) is None:
            labels = [_label(item) for item in choice.alternatives if _is_chosen(item, choice)]
            flag = LOAD_OPTIONS[choice.option].flag
            lines.append(f"  Chosen: {'; '.join(labels) or choice.chosen}. {flag} changes that.")
    lines += [f"  Skipped {text}" for text in origin.skipped[:MAX_LISTED]]
    if len(origin.skipped) > MAX_LISTED:
        lines.append(f"  Skipped {len(origin.skipped) - MAX_LISTED} more. `bss info` lists them.")
    return lines


def choice_lines(choice: Choice) -> list[str]:
    flag = LOAD_OPTIONS[choice.option].flag
    lines = [choice.question]
    for alternative in choice.alternatives:
        marker = "*" if _is_chosen(alternative, choice) else " "
        lines.append(f"  {marker} {flag} {_as_argument(alternative.value)}  {_label(alternative)}")
    return lines


def check_lines(checks: Iterable[Check]) -> list[str]:
    lines = []
    for check in checks:
        flags = f"Try: {flags_for(check.remedy)}" if check.remedy else ""
        text = " ".join(filter(None, (check.finding, check.advice, flags)))
        lines.append(f"  {check.level.capitalize() + ':':<8} {text}")
    return lines


def _label(alternative: Alternative) -> str:
    return alternative.label.replace("\n", ": ")


def _items(value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) else (value,)


def _is_chosen(alternative: Alternative, choice: Choice) -> bool:
    if choice.option == "series":  # Several may be open at once.
        return set(_items(alternative.value)) <= set(_items(choice.chosen))
    return alternative.value == choice.chosen


def _as_argument(value: object) -> str:
    text = ",".join(map(str, _items(value)))
    return text if re.fullmatch(r"[\w.,/-]+", text) else f'"{text}"'


def flags_for(remedy: Mapping[str, Any]) -> str:
    """Format the settings that a check recommends as flags, such as "--sources 3 --denoise"."""
    return " ".join(_format_flag(name, value) for name, value in remedy.items())


def _format_flag(name: str, value: Any) -> str:
    setting = every_setting().get(name)  # Some keywords, such as the method, are not settings.
    flag = setting.flag if setting else f"--{name.replace('_', '-')}"
    if isinstance(value, bool):
        return flag if value else flag.replace("--", "--no-", 1)
    if value is None:
        return f"without {flag}"
    return f"{flag} {','.join(map(str, value)) if isinstance(value, tuple | list) else value}"
