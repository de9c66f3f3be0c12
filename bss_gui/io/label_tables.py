"""Reads and writes the names and colours of labels, in the formats of ITK-SNAP and 3D Slicer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bss_gui.core.colour_maps import rgb
from bss_gui.io.formats.registry import split_name

ITK_SNAP_ENDING, SLICER_ENDING = "_itksnap.txt", "_slicer.ctbl"
_MAX_TABLE_BYTES = 1 << 22  # A larger text file of the same name is data, not a label table.
_COLOUR = r"(?P<r>\d{1,3})[ \t]+(?P<g>\d{1,3})[ \t]+(?P<b>\d{1,3})"
_LINE_PATTERNS = (
    rf'^\s*(?P<label>\d{{1,9}})[ \t]+{_COLOUR}[ \t]+[\d.]+[ \t]+\d[ \t]+\d[ \t]+"(?P<name>.+)"',
    rf"^\s*(?P<label>\d{{1,9}})[ \t]+(?P<name>\S+)[ \t]+{_COLOUR}[ \t]+\d+\s*$",
)


@dataclass(frozen=True)
class Label:
    name: str
    colour: str


def write_beside(image: Path, labels: Mapping[int, Label]) -> None:
    """Write a table in each format, named after the image."""
    snap = ["# ITK-SnAP Label Description File", "# IDX R G B A VIS MSH LABEL"]
    snap.append('0 0 0 0 0 0 0 "Clear Label"')
    slicer = ["# Color table file", f"# {len(labels) + 1} values", "0 Background 0 0 0 0"]
    for number, label in labels.items():
        # Neither format has escapes: a quote ends a name in ITK-SNAP, and a space ends it in
        # Slicer.
        words = label.name.replace('"', "'").split() or [f"Label_{number}"]
        colour = " ".join(str(int(level)) for level in rgb(label.colour))
        snap.append(f'{number} {colour} 1 1 1 "{" ".join(words)}"')
        slicer.append(f"{number} {'_'.join(words)} {colour} 255")
    for ending, lines in ((ITK_SNAP_ENDING, snap), (SLICER_ENDING, slicer)):
        table = image.with_name(split_name(image)[0] + ending)
        table.write_text("\n".join(lines) + "\n", encoding="utf-8")


def tables_beside(image: Path) -> list[Path]:
    """The existing files that are named like a label table of this image, the likeliest first."""
    endings = (ITK_SNAP_ENDING, SLICER_ENDING, "_ColorTable.ctbl", ".ctbl", ".label", ".txt")
    tables = (image.parent / f"{split_name(image)[0]}{ending}" for ending in endings)
    return [table for table in tables if table.is_file()]


def read_beside(image: Path) -> dict[int, Label]:
    """The labels from the first table beside the image that is in either format."""
    for table in tables_beside(image):
        if table.stat().st_size < _MAX_TABLE_BYTES:
            lines = table.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            found = [
                match
                for line in lines
                for pattern in _LINE_PATTERNS
                if (match := re.match(pattern, line))
            ]
            if found:
                return {int(match["label"]): _label(match) for match in found}
    return {}


def _label(match: re.Match[str]) -> Label:
    name = (
        match["name"] if match.re.pattern == _LINE_PATTERNS[0] else match["name"].replace("_", " ")
    )
    return Label(name, "#" + bytes(min(int(match[level]), 255) for level in "rgb").hex())
