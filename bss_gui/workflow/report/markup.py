"""Builds the HTML fragments of reports. All text is escaped, since it may come from the user."""

from collections.abc import Iterable
from html import escape

from bss_gui.core.check import Check
from bss_gui.workflow.measure.curves import Cell, Table

LEVELS = {"warning": "Warning", "note": "Note", "good": "Good"}
MAX_UNWRAPPED_LENGTH = 16


def section(title: str, *parts: str) -> str:
    """A titled section around parts that are already HTML, or nothing if they are all empty."""
    return f"<section><h2>{escape(title)}</h2>{''.join(parts)}</section>" if any(parts) else ""


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def check_row(check: Check) -> str:
    """A table row with the check's level, topic, finding and advice."""
    return (
        f'<tr><td><span class="badge {check.level}">{LEVELS[check.level]}</span></td>'
        f"<th>{escape(check.topic)}</th><td>{escape(check.finding)} "
        f'<span class="note">{escape(check.advice)}</span></td></tr>'
    )


def definitions(facts: Iterable[tuple[str, str]]) -> str:
    """The items of a definition list, from (label, text) pairs."""
    return "".join(f"<dt>{escape(label)}</dt><dd>{escape(text)}</dd>" for label, text in facts)


def table_of(table: Table) -> str:
    """An HTML table, in which the columns that hold numbers are right-aligned."""
    header, rows = table
    attributes = [
        "" if all(isinstance(row[i], str) for row in rows) else " class=number"
        for i in range(len(header))
    ]

    def line(tag: str, cells: Iterable[str]) -> str:
        pairs = zip(attributes, cells, strict=True)
        markup = "".join(f"<{tag}{attribute}>{text}</{tag}>" for attribute, text in pairs)
        return f"<tr>{markup}</tr>"

    head = line("th", map(escape, header))
    body = "".join(line("td", map(_cell_markup, row)) for row in rows)
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def _cell_markup(cell: Cell) -> str:
    """A cell's HTML. A short name, or a value with its uncertainty, is kept on one line."""
    text = _cell_text(cell)
    is_unwrapped = " " in text and len(text) <= MAX_UNWRAPPED_LENGTH
    return f"<span class=unbroken>{escape(text)}</span>" if is_unwrapped else escape(text)


def _cell_text(cell: Cell) -> str:
    if isinstance(cell, float) and abs(cell) < 1000:
        return f"{cell:.4g}"
    return "–" if cell is None else cell if isinstance(cell, str) else f"{cell:,.0f}"


def elements(tag: str, texts: Iterable[str]) -> str:
    """Wrap each text in an element with this tag."""
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
