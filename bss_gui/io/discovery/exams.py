"""Finding the files of a multi-contrast exam, and refusing files that do not belong together."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.channels.mri_contrasts import (
    contrasts_of_files,
    is_exam_protocol,
    is_localiser_name,
)
from bss_gui.io.discovery.reference_grid import MAX_CHANNELS_PER_SCAN, default_scans
from bss_gui.io.discovery.sidecars import Sidecar
from bss_gui.io.formats.registry import VOLUME_RANK, format_of, split_name
from bss_gui.io.geometry import is_placed, matching_view

# The BIDS entities that distinguish the files within one collection, such as a multi-echo scan.
_LINKING_ENTITIES = re.compile(r"_(echo|flip|inv|mt|part)-[^_]+")
_PATIENT_KEYS = ("PatientID", "PatientName", "PatientBirthDate")


class UnrelatedFiles(BssError):
    """The files come from different patients, or from different BIDS collections."""


def are_exam_files(files: Sequence[Path], options: LoadOptions) -> bool:
    """Whether the files are in scanners' formats, and are named after different MRI contrasts."""
    return _may_be_exam(files, options) and is_exam_protocol(_contrasts(files))


def find_exam(
    files: Sequence[Path], options: LoadOptions, read: Callable[[Path], Dataset]
) -> list[Path]:
    """The files of a folder to open as an exam by default, or none if they do not form one.

    Localisers and long series, such as diffusion tensor scans, are left out. A file of unknown
    contrast is included only if it lies beside the others and on their grid.
    """
    if not _may_be_exam(files, options):
        return []
    files = [file for file in files if not is_localiser_name(split_name(file)[0])]
    contrasts = dict(zip(files, _contrasts(files), strict=True))
    unknown_files = [file for file in files if not contrasts[file]]
    known_files = [file for file in files if contrasts[file]]
    folder_counts = Counter(
        name for name, _ in {(contrasts[file], file.parent) for file in known_files}
    )
    # The same contrast in two folders indicates several visits or subjects.
    if (
        not is_exam_protocol([contrasts[file] for file in known_files])
        or max(folder_counts.values()) > 1
    ):
        return []
    scans = {file: read(file) for file in known_files}
    affines = {
        file: data.affine
        for file, data in scans.items()
        if data.affine is not None and data.oriented and data.n_channels <= MAX_CHANNELS_PER_SCAN
    }
    known_files = list(affines)
    exam_files = [
        known_files[i]
        for i in default_scans([contrasts[f] for f in known_files], [*affines.values()])
    ]
    if not is_exam_protocol([contrasts[file] for file in exam_files]):
        return []
    same_folder = [file for file in unknown_files if file.parent == exam_files[0].parent]
    exam_files += [
        file for file in same_folder if _is_volume_on_grid(read(file), scans[exam_files[0]])
    ]
    return [file for file in files if file in exam_files]


def bids_collection(stem: str) -> str:
    """What the files of one BIDS collection have in common. It is empty for other files."""
    common = _LINKING_ENTITIES.sub("", stem)
    return common if stem.startswith("sub-") and common != stem else ""


def check_one_collection(files: Sequence[Path]) -> None:
    """Refuse to merge two measurements, such as the echoes before and after a contrast agent."""
    first_of_suffix: dict[str, str] = {}
    for name in filter(None, (bids_collection(split_name(file)[0]) for file in files)):
        if (first := first_of_suffix.setdefault(name.rpartition("_")[2], name)) != name:
            raise UnrelatedFiles(
                f"{first} and {name} are separate BIDS collections, so they are not one series. "
                "Open the files of one of them."
            )


def check_one_patient(files: Sequence[Path], sidecars: Mapping[Path, Sidecar]) -> None:
    """Refuse the scans of an exam if their BIDS names or sidecars show different patients."""
    subjects = {match[0] for file in files if (match := re.match("sub-[^_.]+", file.name))}
    sidecar_identities = [
        {str(sidecars[f].fields.get(key) or "") for f in files} for key in _PATIENT_KEYS
    ]
    if any(len(values - {""}) > 1 for values in (subjects, *sidecar_identities)):
        raise UnrelatedFiles(
            "These files are of different patients, according to their names or sidecars, so they "
            "cannot be channels of one exam. Open the files of one patient."
        )


def _may_be_exam(files: Sequence[Path], options: LoadOptions) -> bool:
    is_volume_format = (format_of(file).rank == VOLUME_RANK for file in files)
    return options.exam is not False and len(files) > 1 and all(is_volume_format)


def _contrasts(files: Sequence[Path]) -> list[str | None]:
    return contrasts_of_files([split_name(file)[0] for file in files])


def _is_volume_on_grid(data: Dataset, other: Dataset) -> bool:
    is_volume = data.n_channels == 1 and is_placed(data)
    return is_volume and matching_view(data.stored, data, other) is not None
