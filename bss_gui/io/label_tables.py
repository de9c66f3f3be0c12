"""Reads and writes the names and colours of labels, as ITK-SNAP, 3D Slicer and BIDS do."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bss_gui.core.colour_maps import rgb
from bss_gui.core.errors import BssError
from bss_gui.io.faults import parsing
from bss_gui.io.formats.registry import beside, split_name
from bss_gui.io.formats.table.records import numeric_columns, open_text, read_records

ITK_SNAP_ENDING, SLICER_ENDING = "_itksnap.txt", "_slicer.ctbl"
_MAX_TABLE_BYTES = 1 << 22  # A larger text file of the same name is data, not a label table.
_BIDS_LEVELS = 6  # An image lies at most this many folders below its derivative's root.
# The header of the column of label values, in BIDS and in 3D Slicer's CSV colour tables.
_NUMBER_HEADERS = ("index", "labelvalue")
_LABEL, _COLOUR = r"\s*(?P<label>\d{1,9})", r"(?P<r>\d{1,3})\s+(?P<g>\d{1,3})\s+(?P<b>\d{1,3})"
_ITK_SNAP_LINE = re.compile(rf'{_LABEL}\s+{_COLOUR}\s+[\d.]+\s+\d\s+\d\s+"(?P<name>.+)"')
_SLICER_LINE = re.compile(rf"{_LABEL}\s+(?P<name>\S+)\s+{_COLOUR}\s+\d+\s*$")


@dataclass(frozen=True)
class Label:
    name: str
    colour: str  # Empty if the file gives none.


def write_beside(image: Path, labels: Mapping[int, Label]) -> None:
    """Write a table in each format, named after the image."""
    snap = ["# ITK-SnAP Label Description File", "# IDX R G B A VIS MSH LABEL"]
    snap.append('0 0 0 0 0 0 0 "Clear Label"')
    slicer = ["# Color table file", f"# {len(labels) + 1} values", "0 Background 0 0 0 0"]
    for number, label in labels.items():
        # Neither format has escapes: a quote ends a name in ITK-SNAP, and a space in Slicer.
        words = label.name.replace('"', "'").split() or [f"Label_{number}"]
        colour = " ".join(str(int(level)) for level in rgb(label.colour))
        snap.append(f'{number} {colour} 1 1 1 "{" ".join(words)}"')
        slicer.append(f"{number} {'_'.join(words)} {colour} 255")
    for ending, lines in ((ITK_SNAP_ENDING, snap), (SLICER_ENDING, slicer)):
        table = image.with_name(split_name(image)[0] + ending)
        table.write_text("\n".join(lines) + "\n", encoding="utf-8")


def tables_beside(image: Path) -> list[Path]:
    """The existing files that are named like a label table of this image, the likeliest first."""
    endings = (
        ITK_SNAP_ENDING, SLICER_ENDING, "_ColorTable.ctbl", "_ColorTable.csv", ".ctbl", ".label",
        ".txt", ".tsv",
    )  # fmt: skip
    same_stem = filter(None, (beside(image, ending) for ending in endings))
    return list(dict.fromkeys([*same_stem, *_inherited_tables(image)]))


def read_beside(image: Path) -> dict[int, Label]:
    """The labels from the first of the image's tables that is in a known format."""
    for table in tables_beside(image):
        if table != image and 0 < table.stat().st_size < _MAX_TABLE_BYTES:
            with parsing(table):
                read = _read_columns if table.suffix.lower() in (".tsv", ".csv") else _read_lines
                if labels := read(table):
                    return labels
    return {}


def segment_labels(fields: Mapping[str, str], n_layers: int) -> dict[tuple[int, int], Label]:
    """The segments in the header of a 3D Slicer segmentation, by their layer and label value.

    Before version 4.11, each segment had a layer of its own and the value 1.
    """
    labels = {}
    numbers = sorted(int(m[1]) for key in fields if (m := re.fullmatch(r"Segment(\d+)_Name", key)))
    for i in numbers:
        layer = int(fields.get(f"Segment{i}_Layer", i if n_layers > 1 else 0))
        value = int(fields.get(f"Segment{i}_LabelValue", 1))
        levels = [255 * float(level) for level in fields.get(f"Segment{i}_Color", "").split()]
        name = fields[f"Segment{i}_Name"] or f"Segment {i + 1}"
        labels[layer, value] = Label(name, _hex_colour(levels) if len(levels) == 3 else "")
    return labels


def _inherited_tables(image: Path) -> Iterator[Path]:
    """Yield the tables that a BIDS discrete segmentation (dseg) inherits, most specific first."""
    *entities, suffix = split_name(image)[0].split("_")
    for folder in image.parents[:_BIDS_LEVELS] if suffix == "dseg" else ():
        tables = sorted(folder.glob("*dseg.tsv"), key=lambda table: -table.name.count("_"))
        yield from (table for table in tables if set(table.stem.split("_")) <= {*entities, suffix})
        if (folder / "dataset_description.json").exists():
            return


def _read_columns(table: Path) -> dict[int, Label]:
    labels = {}
    records = read_records(table, _NUMBER_HEADERS) or []
    header = next((key for key in _NUMBER_HEADERS if records and key in records[0][1]), "")
    numbers = numeric_columns(records, [header], table.name)
    for (line, row), (number,) in zip(records, numbers, strict=True):
        if not number.is_integer():
            raise BssError(f"Line {line} of {table.name} has no whole number as its label.")
        colour = row.get("color", "").lower()
        with suppress(KeyError, ValueError):
            colour = _hex_colour([float(row[f"color_{component}"]) for component in "rgb"])
        if (name := row.get("name", "")) not in ("", "n/a"):
            is_valid_colour = re.fullmatch("#[0-9a-f]{6}", colour)
            labels[int(number)] = Label(name, colour if is_valid_colour else "")
    return labels


def _read_lines(table: Path) -> dict[int, Label]:
    labels = {}
    with open_text(table) as file:
        for line in file:
            if match := _ITK_SNAP_LINE.match(line) or _SLICER_LINE.match(line):
                name = (
                    match["name"].replace("_", " ") if match.re is _SLICER_LINE else match["name"]
                )
                colour = _hex_colour([int(match[level]) for level in "rgb"])
                labels[int(match["label"])] = Label(name, colour)
    return labels


def _hex_colour(levels: Sequence[float]) -> str:
    return "#" + bytes(min(max(round(level), 0), 255) for level in levels).hex()
