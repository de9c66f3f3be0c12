"""Finding the JSON, .bval and other files that dcm2niix and BIDS keep with an image."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import Progress, tracked
from bss_gui.io.channels.roles import image_type
from bss_gui.io.faults import parsing
from bss_gui.io.formats.registry import beside, split_name

SIDECAR_SUFFIXES = (".json", ".bval", ".bvals", ".bvec", ".bvecs")
# Each is (key, parameter, to our unit). The first key that is there gives the parameter.
PARAMETER_KEYS = (
    ("b_values", "b_value", 1),
    ("EchoTime", "echo_time", 1000),
    ("InversionTime", "inversion_time", 1000),
    ("FlipAngle", "flip_angle", 1),
    ("RepetitionTimeExcitation", "repetition_time", 1000),
    ("RepetitionTime", "repetition_time", 1000),
    ("VolumeTiming", "time", 1),
    ("FrameTimesStart", "time", 1),
    ("Wavelength", "wavelength", 1),
)
# dcm2niix adds a letter to a name that is taken, and may add a trigger delay or _Eq_1 and the like.
_DCM2NIIX_END = r"[a-z]?(_t\d+|_e\d+|_(Eq|Tilt|Crop)_\d+)*$"
_ROLE_IN_NAME = {
    "phase": rf"_ph{_DCM2NIIX_END}|_part-phase|_phase(diff|[12])$",
    "real": rf"_real{_DCM2NIIX_END}|_part-real",
    "imaginary": rf"_imaginary{_DCM2NIIX_END}|_imag$|_part-imag",
    "derived": r"(?i:(^|[_ -])(e?adc|colfa|fieldmap(hz)?|(([tr][12]|m0|s0|pd|chi|mt[rv]|t?b[01])"
    r"(star|s|rho)?_?)map))[a-z]?$|_FA$",
}
_TWINS = (("phase", "mag"), ("phase", "magnitude"), ("_pha", "_mag"))


@dataclass(frozen=True, eq=False)
class Sidecar:
    """`fields` has the JSON's keys, and `b_values`, `directions`, `volume_types` and `events`."""

    files: tuple[Path, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    role: str = "magnitude"


def read_sidecars(images: Sequence[Path], progress: Progress) -> dict[Path, Sidecar]:
    listing = cache(lambda folder: sorted(folder.iterdir()))
    return {file: _sidecar(file, listing) for file in tracked(images, progress, "Reading sidecars")}


def sidecar_text(data: Dataset) -> str:
    """A JSON sidecar that gives the file beside it this record, or nothing if there is none."""
    keys = {kind: (key, factor) for key, kind, factor in reversed(PARAMETER_KEYS)}
    fields = {}
    for kind, (key, factor) in reversed(keys.items()):
        if values := [round(value / factor, 9) for value in data.acquisition.values(kind) or ()]:
            fields[key] = values[0] if len(set(values)) == 1 and kind != "b_value" else values
    return json.dumps(fields) + "\n" if fields else ""


def _sidecar(image: Path, listing: Callable[[Path], list[Path]]) -> Sidecar:
    def applicable(*suffixes: str, kind: str | None = None) -> list[Path]:
        own = beside(image, *(f"_{kind}{suffix}" if kind else suffix for suffix in suffixes))
        return list(
            dict.fromkeys([*_inherited(image, suffixes, kind, listing), *filter(None, [own])])
        )

    files = applicable(".json")
    fields: dict[str, Any] = {}
    for path in files:
        with parsing(path):
            loaded = json.loads(path.read_bytes())
        fields |= loaded if isinstance(loaded, dict) else {}
    lists: dict[str, tuple[list[Path], Callable[[Path], Any]]] = {
        "b_values": (applicable(".bval", ".bvals") or _fsl(image, "bvals"), _numbers),
        "directions": (applicable(".bvec", ".bvecs") or _fsl(image, "bvecs"), _directions),
        "volume_types": (applicable(".tsv", kind="aslcontext") * ("_asl." in image.name), _rows),
        "events": (applicable(".tsv", kind="events"), _rows),
    }
    for key, (paths, read) in lists.items():
        for path in paths[-1:]:  # Of these, only the nearest counts.
            with parsing(path):
                fields[key] = read(path)
            files.append(path)
    return Sidecar(tuple(files), fields, _role(image, fields))


def _inherited(
    image: Path, suffixes: Sequence[str], kind: str | None, listing: Callable[[Path], list[Path]]
) -> Iterator[Path]:
    """BIDS: from the top down, files of the same kind whose entities are all the image's own."""
    *entities, own_kind = split_name(image)[0].split("_")
    if not entities or not entities[0].startswith("sub-"):
        return
    folders = image.parents[:4]
    subject = next((i for i, folder in enumerate(folders) if folder.name == entities[0]), -1)
    for folder in folders[: subject + 2][::-1]:
        names = {
            file: split_name(file)[0].split("_")
            for file in listing(folder)
            if file.suffix in suffixes
        }
        for file, (*theirs, their_kind) in sorted(names.items(), key=lambda item: len(item[1])):
            if their_kind == (kind or own_kind) and set(theirs) <= set(entities):
                yield file


def _fsl(image: Path, name: str) -> list[Path]:
    """FSL keeps `bvals` and `bvecs` beside `data.nii.gz`."""
    is_diffusion = re.search(r"^data\.|dwi|dti", image.name, re.IGNORECASE)
    return [image.with_name(name)] if is_diffusion and image.with_name(name).is_file() else []


def _numbers(path: Path) -> list[float]:
    return [float(word) for word in path.read_text("utf-8-sig").replace(",", " ").split()]


def _directions(path: Path) -> list[tuple[float, ...]]:
    """Three rows, as FSL has it, or three columns."""
    numbers, rows = _numbers(path), path.read_bytes().strip().count(b"\n") + 1
    count = len(numbers) // 3
    return [
        tuple(numbers[i::count] if rows == 3 else numbers[3 * i : 3 * i + 3]) for i in range(count)
    ]


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _role(image: Path, fields: Mapping[str, Any]) -> str:
    """Names count first: dcm2niix has given a magnitude the sidecar of its phase."""
    stem, suffix = split_name(image)[0], image.name[len(split_name(image)[0]) :]
    for role, pattern in _ROLE_IN_NAME.items():
        is_bids = stem.startswith("sub-")
        if (mark := re.search(pattern, stem)) and (is_bids or not mark[0].startswith("_phase")):
            return role
    # "Phase" also names the stages of a contrast scan, so it counts only beside its magnitude.
    twins = {image.name.replace(*words) for words in _TWINS} - {image.name}
    if any(image.with_name(twin).exists() for twin in twins):
        return "phase"
    if fields.get("Units") in ("Hz", "rad/s"):  # A field map.
        return "derived"
    values = fields.get("ImageType")
    if not isinstance(values, list) or image.with_name(f"{stem}_ph{suffix}").exists():
        return "magnitude"
    return image_type([*map(str, values)], str(fields.get("ComplexImageComponent"))).role
