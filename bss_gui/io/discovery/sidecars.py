"""Finding and parsing the sidecars that dcm2niix and BIDS keep with an image.

These are the JSON file, the .bval and .bvec files, and the aslcontext and events tables.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked
from bss_gui.io.channels.roles import ImageType, image_type
from bss_gui.io.discovery.components import role_by_name
from bss_gui.io.faults import parsing
from bss_gui.io.formats.recordings import uses_events_table
from bss_gui.io.formats.registry import DICOM, VOLUME_RANK, format_of, split_name
from bss_gui.io.formats.table.records import read_records
from bss_gui.io.recording_tables import read_electrodes, read_events

SIDECAR_SUFFIXES = (".json", ".bval", ".bvals", ".bvec", ".bvecs")
# Each entry is (JSON key, parameter, factor to the parameter's unit). If several keys give the same
# parameter, the first that is present is used.
PARAMETER_KEYS = (
    ("b_values", "b_value", 1),
    ("EchoTime", "echo_time", 1000),
    ("EchoTimes", "echo_time", 1000),
    ("InversionTime", "inversion_time", 1000),
    ("InversionTimes", "inversion_time", 1000),
    ("FlipAngle", "flip_angle", 1),
    ("RepetitionTimeExcitation", "repetition_time", 1000),
    ("RepetitionTime", "repetition_time", 1000),
    ("VolumeTiming", "time", 1),
    ("FrameTimesStart", "time", 1),
    ("Wavelength", "wavelength", 1),
    ("MagneticFieldStrength", "field_strength", 1),
)
# The BIDS entities that distinguish the files within one collection, such as a multi-echo scan.
_LINKING_ENTITIES = re.compile(r"_(echo|flip|inv|mt|part)-[^_]+")
_B_VALUES = re.compile(r"(.*?)[._]?bvals?(\.txt)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Sidecar:
    """The merged contents of all the sidecars of one image.

    `fields` has the keys of the JSON, plus `b_values`, `directions`, `volume_types`, `events`,
    `electrodes` and `coordinate_system`.
    """

    files: tuple[Path, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    role: str = "magnitude"
    stem: str = ""  # The image's file name without its suffix.
    # b-values in the folder that match no image's name. They are used if there is one per volume.
    unmatched_b_values: "Sidecar | None" = None

    @property
    def description(self) -> str:
        """The scanner's series description, or else the file's name."""
        return str(self.fields.get("SeriesDescription") or self.stem)


class _Folder:
    """A cached folder listing. Asking the disk about every possible sidecar would be slow."""

    def __init__(self, path: Path) -> None:
        try:
            self.files = sorted(path.iterdir())
        except PermissionError:  # A folder may allow reading a known file but not listing.
            self.files = []
        self.by_name = {file.name.lower(): file for file in self.files}
        self.stems = {split_name(file)[0].lower() for file in self.files}

    def named(self, *names: str) -> list[Path]:
        """The first of these files that exists, ignoring case, as a list of at most one."""
        return [self.by_name[name] for name in map(str.lower, names) if name in self.by_name][:1]

    @cached_property
    def by_kind(self) -> dict[str, list[tuple[set[str], Path]]]:
        """Map each ending, such as "dwi.json", to the BIDS entities and paths of its files.

        Files with fewer entities, which are less specific, come first.
        """
        groups = defaultdict(list)
        for file in sorted(self.files, key=lambda file: file.name.count("_")):
            *entities, kind = file.name.split("_")
            if kind in ("electrodes.tsv", "coordsystem.json"):
                # These name their coordinate space, which the recording's name does not.
                entities = [entity for entity in entities if not entity.startswith("space-")]
            groups[kind].append((set(entities), file))
        return groups

    @cached_property
    def unmatched_b_values(self) -> Sidecar | None:
        """The folder's only b-value file that matches no image's name, if there is one.

        Examples are FSL's `bvals`, and the .bval of a scan that was later corrected and renamed.
        """
        images = {
            split_name(file)[0].lower()
            for file in self.files
            if format_of(file) is not DICOM and format_of(file).rank == VOLUME_RANK
        }
        b_value_files = [
            file
            for file in self.files
            if (name := _B_VALUES.fullmatch(file.name)) and name[1].lower() not in images
        ]
        if len(b_value_files) != 1:
            return None
        b_vector_files = self.named(re.sub("(?i)bval(?!.*bval)", "bvec", b_value_files[0].name))
        try:
            fields: dict[str, Any] = {"b_values": _read_numbers(b_value_files[0])}
            if b_vector_files:
                fields["directions"] = _read_directions(b_vector_files[0])
        except (OSError, ValueError):  # It may not belong to these images, so ignore it.
            return None
        return Sidecar((*b_value_files, *b_vector_files), fields)


def read_sidecars(images: Sequence[Path]) -> dict[Path, Sidecar]:
    folder = cache(_Folder)
    return {file: _read_sidecar(file, folder) for file in tracked(images, "Reading sidecars")}


def sidecar_text(data: Dataset) -> str:
    """A JSON sidecar with the data's acquisition parameters, or "" if it has none."""
    keys = {kind: (key, factor) for key, kind, factor in reversed(PARAMETER_KEYS)}
    fields: dict[str, Any] = {}
    for kind, (key, factor) in reversed(keys.items()):
        if values := [round(value / factor, 9) for value in data.acquisition.values(kind) or ()]:
            fields[key] = values[0] if len(set(values)) == 1 and kind != "b_value" else values
    if sequence := data.acquisition.constant("sequence"):
        fields["ScanningSequence"] = "SE" if sequence == "spin echo" else "GR"
    if contrasts := data.acquisition.values("contrast"):
        fields["Contrasts"] = contrasts  # BIDS has no key for this.
    return json.dumps(fields) + "\n" if fields else ""


def _read_sidecar(image: Path, list_folder: Callable[[Path], _Folder]) -> Sidecar:
    stem, own_folder = split_name(image)[0], list_folder(image.parent)

    def applicable(*suffixes: str, kind: str | None = None) -> list[Path]:
        names = (f"{stem}_{kind}{end}" if kind else stem + end for end in suffixes)
        inherited = _inherited_sidecars(image, suffixes, kind, list_folder)
        return list(dict.fromkeys([*inherited, *own_folder.named(*names)]))

    files = applicable(".json")
    fields: dict[str, Any] = {}
    for path in files:
        with parsing(path):
            fields |= _read_json(path)
    # An image has no use for its events, so a faulty table must not keep it from opening.
    has_events = uses_events_table(image) and format_of(image).rank != VOLUME_RANK
    readers: dict[str, tuple[list[Path], Callable[[Path], Any]]] = {
        "b_values": (applicable(*_name_endings("bval")), _read_numbers),
        "directions": (applicable(*_name_endings("bvec")), _read_directions),
    }
    if has_events:
        readers["events"] = applicable(".tsv", kind="events"), read_events
    if "_asl." in image.name:
        readers["volume_types"] = applicable(".tsv", kind="aslcontext"), _read_volume_types
    if stem.endswith("_eeg"):
        readers["electrodes"] = applicable(".tsv", kind="electrodes"), read_electrodes
        readers["coordinate_system"] = applicable(".json", kind="coordsystem"), _read_json
    for key, (paths, read) in readers.items():
        for path in paths[-1:]:  # Only the most specific of these files is used.
            with parsing(path):
                fields[key] = read(path)
            files.append(path)
    # The file name has priority, because dcm2niix has been seen to give a magnitude image the
    # sidecar of its phase image.
    is_field_map = fields.get("Units") in ("Hz", "rad/s")
    stated_role = "derived" if is_field_map else stated_type(fields).role
    role = role_by_name(stem, own_folder.stems) or stated_role
    unmatched = None if "b_values" in fields else own_folder.unmatched_b_values
    return Sidecar(tuple(files), fields, role, stem, unmatched)


def _name_endings(word: str) -> list[str]:
    """The endings that a file of b-values or b-vectors may add to the stem of its image."""
    return [f"{separator}{word}{end}" for separator in "._" for end in ("", "s", ".txt", "s.txt")]


def _inherited_sidecars(
    image: Path, suffixes: Sequence[str], kind: str | None, list_folder: Callable[[Path], _Folder]
) -> Iterator[Path]:
    """Yield the sidecars that apply by the BIDS inheritance principle, from the top folder down.

    They have the image's suffix, or `kind`, and no entity that the image lacks.
    """
    *entities, image_kind = split_name(image)[0].split("_")
    if not entities or not entities[0].startswith("sub-"):
        return
    # An image lies at most in root/subject/session/datatype. The root is the subject's parent.
    folders, image_entities = image.parents[:4], set(entities)
    subject_depth = next((i for i, folder in enumerate(folders) if folder.name == entities[0]), -1)
    for folder in folders[: subject_depth + 2][::-1]:
        for suffix in suffixes:
            candidates = list_folder(folder).by_kind.get((kind or image_kind) + suffix, ())
            yield from (
                file for file_entities, file in candidates if file_entities <= image_entities
            )


def _read_json(path: Path) -> dict[str, Any]:
    loaded = json.loads(path.read_bytes())
    return loaded if isinstance(loaded, dict) else {}


def _read_numbers(path: Path) -> list[float]:
    return [float(word) for word in path.read_text("utf-8-sig").replace(",", " ").split()]


def _read_directions(path: Path) -> list[tuple[float, ...]]:
    """Read gradient vectors that are stored as three rows, as in FSL, or as three columns."""
    numbers, rows = _read_numbers(path), path.read_bytes().strip().count(b"\n") + 1
    count = len(numbers) // 3
    return [
        tuple(numbers[i::count] if rows == 3 else numbers[3 * i : 3 * i + 3]) for i in range(count)
    ]


def _read_volume_types(path: Path) -> list[str]:
    return [row.get("volume_type", "") for _, row in read_records(path, ["volume_type"]) or ()]


def stated_type(fields: Mapping[str, Any]) -> ImageType:
    """Interpret the sidecar's copy of DICOM's Image Type."""
    values = fields.get("ImageType")
    words = [*map(str, values)] if isinstance(values, list) else []
    return image_type(words, str(fields.get("ComplexImageComponent")) if words else None)


def bids_collection(stem: str) -> str:
    """The stem without its echo, flip or similar entities, or "" if it is in no BIDS collection."""
    common = _LINKING_ENTITIES.sub("", stem)
    return common if stem.startswith("sub-") and common != stem else ""
