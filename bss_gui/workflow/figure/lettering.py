"""The text around a panel: its letter and title, and a key of names and colours."""

from collections.abc import Sequence

from bss_gui.workflow.figure.paper import Area, Paper

Key = Sequence[tuple[str, str]]  # Names with their colours.
LINE = 1.25  # In font sizes.
MOST_TITLE_LINES = 3


def title_lines(paper: Paper, letter: str, title: tuple[str, str], width: float) -> list[str]:
    """A name and its unit, wrapped. An overlong name is cut short, but never its unit."""
    (name, unit), room = title, width - _indent(paper, letter)
    unit, lines = f" ({unit})" if unit else "", [""]
    for word in name.split():
        longer = f"{lines[-1]} {word}".strip()
        if lines[-1] and paper.length_of(longer) > room and len(lines) < MOST_TITLE_LINES:
            lines.append(word)
        else:
            lines[-1] = longer
    if unit and paper.length_of(lines[-1] + unit) > room and len(lines) < MOST_TITLE_LINES:
        lines.append("")
    last = paper.elided(lines[-1], room - paper.length_of(unit)) + unit
    return [*(paper.elided(line, room) for line in lines[:-1]), last.strip()]


def draw_title(paper: Paper, area: Area, letter: str, lines: Sequence[str]) -> None:
    em = paper.font_size
    paper.write(area.left, area.top + em, letter, fontweight="bold")
    for row, line in enumerate(lines):
        paper.write(area.left + _indent(paper, letter), area.top + (1 + LINE * row) * em, line)


def _indent(paper: Paper, letter: str) -> float:
    return paper.length_of(letter) + 0.7 * paper.font_size if letter else 0


def key_height(paper: Paper, key: Key, width: float) -> float:
    places = _key_places(paper, key, width)
    return places[-1][1] + 1.4 * paper.font_size if places else 0


def draw_key(paper: Paper, area: Area, key: Key) -> None:
    em = paper.font_size
    for (x, y, name), (_, colour) in zip(_key_places(paper, key, area.width), key, strict=True):
        paper.write(area.left + x, area.top + y + em, "●", color=colour)
        paper.write(area.left + x + 1.2 * em, area.top + y + em, name)


def _key_places(paper: Paper, key: Key, width: float) -> list[tuple[float, float, str]]:
    em, x, y, places = paper.font_size, 0.0, 0.0, []
    for name, _ in key:
        name = paper.elided(name, width - 1.2 * em)
        length = paper.length_of(name) + 2 * em
        if x and x + length > width + 0.8 * em:
            x, y = 0, y + LINE * em
        places.append((x, y, name))
        x += length
    return places
