"""Finding the files of a multi-contrast exam."""

from collections.abc import Sequence
from pathlib import Path

from bss_gui.io.channels.mri_contrasts import contrasts_of_files, is_exam_protocol
from bss_gui.io.formats.registry import format_of, split_name


def are_exam_files(files: Sequence[Path]) -> bool:
    """Whether the files are in scanners' formats, and are named after unlike MRI contrasts."""
    if not files or any(format_of(file).rank > 0 for file in files):
        return False
    return is_exam_protocol(contrasts_of_files([split_name(file)[0] for file in files]))
