"""Finding the files of a multi-contrast exam, and refusing files that do not belong together."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.channels.axis import axis_of
from bss_gui.io.channels.mri_contrasts import (
    contrast_of_scan,
    contrasts_of_files,
    is_auxiliary_name,
    is_exam_protocol,
)
from bss_gui.io.discovery.exam_scans import ExamScan, default_exam, is_repeated_exam
from bss_gui.io.discovery.mask_detection import is_label_image
from bss_gui.io.discovery.sidecar_fields import channel_parameters, clock_and_trigger
from bss_gui.io.discovery.sidecars import Sidecar, bids_collection
from bss_gui.io.formats.registry import VOLUME_RANK, format_of, split_name
from bss_gui.io.geometry import is_placed, matching_view

Sidecars = Mapping[Path, Sidecar]

_PATIENT_KEYS = ("PatientID", "PatientName", "PatientBirthDate")


class UnrelatedFiles(BssError):
    """The files come from different patients, visits or BIDS collections."""


def exam_contrasts(files: Sequence[Path], sidecars: Sidecars) -> list[str | None]:
    """The contrast of each file if their names or sidecars show an exam, and otherwise nothing."""
    contrasts = _contrasts(files, sidecars)
    if is_exam_protocol(contrasts_of_files([sidecars[file].stem for file in files])):
        return contrasts
    # Scans that differ only in TE or TR go from one weighting to another, but are a series.
    axis = axis_of([channel_parameters(sidecars[file])[-1] for file in files])
    return contrasts if is_exam_protocol(contrasts) and not axis else []


def are_exam_files(files: Sequence[Path], sidecars: Sidecars, options: LoadOptions) -> bool:
    """Whether the files are in scanners' formats, and contain different MRI contrasts."""
    return _may_be_exam(files, options) and bool(exam_contrasts(files, sidecars))


def exam_scan(data: Dataset, sidecar: Sidecar, contrast: str) -> ExamScan:
    """Describe a file for the rules in `exam_scans`. It must have a position in the scanner."""
    assert data.affine is not None
    clock, _ = clock_and_trigger(sidecar.fields)
    return ExamScan(
        contrast,
        sidecar.description,
        data.acquisition.channels,
        data.grid,
        data.affine,
        clock or 0,
        # A file counts as a repeat of another only if the scanner timed it, or if their names
        # differ just in the BIDS run number. Any other file was put in the folder on purpose.
        identity="" if clock else re.sub(r"_run-\d+", "", sidecar.stem),
    )


def find_exam(
    files: Sequence[Path], sidecars: Sidecars, options: LoadOptions, read: Callable[[Path], Dataset]
) -> list[Path]:
    """The files of a folder to open as an exam by default, or none if they do not form one.

    A file of unknown contrast is included only if it lies beside the others and on their grid.
    """
    if not _may_be_exam(files, options):
        return []
    files = [file for file in files if not is_auxiliary_name(sidecars[file].description)]
    contrasts = {
        f: name for f, name in zip(files, _contrasts(files, sidecars), strict=True) if name
    }
    folder_counts = Counter(name for name, _ in {(n, file.parent) for file, n in contrasts.items()})
    # The same contrast in two folders indicates several visits or subjects.
    if len(folder_counts) < 2 or max(folder_counts.values()) > 1:
        return []
    images = {file: data for file in contrasts if is_placed(data := read(file))}
    # A label image is often named after the scan that it was drawn on.
    images = {file: data for file, data in images.items() if not is_label_image(data)} or images
    scans = {f: exam_scan(data, sidecars[f], contrasts[f]) for f, data in images.items()}
    # Of repeated scans, `default_exam` keeps the later one, or the first if they have no times. The
    # order is reversed so that it then keeps the last by name, such as run-2.
    exam_files = default_exam(dict(reversed(scans.items())))[::-1]
    if not (exam_files and exam_contrasts(exam_files, sidecars)):
        return []
    check_one_patient(list(scans), sidecars)
    if is_repeated_exam(list(scans.values())):
        raise UnrelatedFiles(
            "Every contrast occurs more than once, so these files may come from several visits or "
            "patients. Put those of one visit in a folder of their own."
        )
    exam_files += [
        file
        for file in files
        if file not in contrasts
        and file.parent == exam_files[0].parent
        # A converter writes every series of a study, so its files were not put here on purpose.
        and "SeriesNumber" not in sidecars[file].fields
        and _is_volume_on_grid(read(file), images[exam_files[0]])
    ]
    return [file for file in files if file in exam_files]


def check_one_collection(files: Sequence[Path]) -> None:
    """Refuse to merge two BIDS file collections of one kind, such as two multi-echo scans."""
    first_of_suffix: dict[str, str] = {}
    for name in filter(None, (bids_collection(split_name(file)[0]) for file in files)):
        if (first := first_of_suffix.setdefault(name.rpartition("_")[2], name)) != name:
            raise UnrelatedFiles(
                f"{first} and {name} are separate BIDS collections, so they are not one series. "
                "Open the files of one of them."
            )


def check_one_patient(files: Sequence[Path], sidecars: Sidecars) -> None:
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


def _contrasts(files: Sequence[Path], sidecars: Sidecars) -> list[str | None]:
    """The contrast of each file from its name, refined by its sidecar's description and times."""
    contrasts = contrasts_of_files([sidecars[file].stem for file in files])
    for index, sidecar in enumerate(sidecars[file] for file in files):
        if sidecar.fields:
            words = [
                sidecar.fields.get(key) for key in ("ContrastBolusIngredient", "SeriesDescription")
            ]
            description = " ".join(str(word) for word in [contrasts[index], *words] if word)
            contrasts[index] = contrast_of_scan(description, channel_parameters(sidecar))
    return contrasts


def _is_volume_on_grid(data: Dataset, other: Dataset) -> bool:
    is_volume = data.n_channels == 1 and is_placed(data)
    is_labels = is_label_image(data) and not is_label_image(other)
    return is_volume and not is_labels and matching_view(data.stored, data, other) is not None
