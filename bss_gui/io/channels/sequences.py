"""Recognises the variants of a pulse sequence that change its signal equation."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from bss_gui.core.acquisition import BALANCED, FAT_SUPPRESSED, SATURATION_RECOVERY

# DICOM's Sequence Variant cannot identify a balanced sequence, because GE also writes "SS" (steady
# state) for spoiled ones. So balanced SSFP is recognised by the vendors' names for that sequence.
_BALANCED_NAME = re.compile(
    r"(?<![a-z])(tfi|trufi|truefisp|fiesta|b[-_]?(ffe|tfe|ssfp)(?![a-z]))", re.IGNORECASE
)
# The codes for fat suppression in `_OPTION_FIELDS`. SPECIAL is GE's spectral inversion of fat.
_FAT_SUPPRESSION = re.compile(r"(?<![A-Z])(S?FS|FAT|SPAIR|SPIR|SPECIAL)(?![A-Z])")
# GE gives the name in a private tag, which dcm2niix writes to a sidecar as PulseSequenceName.
_NAME_FIELDS = ("SequenceName", "PulseSequenceName", "GeSequenceName")
_OPTION_FIELDS = ("ScanOptions", "SpectrallySelectedSuppression")


def variant_of(fields: Mapping[str, Any]) -> str | None:
    """The value of `ScanParameters.variant`, from DICOM tags or the same keys in a JSON sidecar."""
    if fields.get("SaturationRecovery") in ("YES", True):
        return SATURATION_RECOVERY
    if fields.get("SteadyStatePulseSequence") == "FREE_PRECESSION":
        return BALANCED
    names, options = (
        " ".join(str(fields.get(key, "")) for key in keys)
        for keys in (_NAME_FIELDS, _OPTION_FIELDS)
    )
    return _variant_by_text(names, options, fields.get("MRAcquisitionType") == "3D")


@lru_cache(maxsize=256)
def _variant_by_text(names: str, options: str, is_3d: bool) -> str | None:
    if _BALANCED_NAME.search(names):
        return BALANCED
    # `FAT_SUPPRESSED` means that any inversion time in the header belongs to the fat suppression,
    # and does not affect water. That cannot be assumed in 2-D, where a first-pass perfusion scan
    # may suppress fat and also have a saturation pulse, whose delay is given as the inversion time.
    return FAT_SUPPRESSED if is_3d and _FAT_SUPPRESSION.search(options) else None
