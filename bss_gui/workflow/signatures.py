"""Signatures that the user already knows: from an array, a file, a region or an earlier run."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.axis import AXIS_LABELS
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.result import Result
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.workflow.regions.region import Region

# The window checks signatures as the user adds them, so a large region is subsampled.
MAX_AVERAGED_VALUES = 100_000
_AXIS_NAMES = {"channel", *(label.partition(" (")[0].lower() for label in AXIS_LABELS.values())}


@dataclass(frozen=True, eq=False)
class KnownSignature:
    """Either a curve, or example voxels whose mean curve in the prepared data is the signature."""

    name: str = ""
    curve: np.ndarray | None = None  # (channels,)
    voxels: np.ndarray | None = None  # Boolean, on the grid.
    counter_voxels: np.ndarray | None = None  # Those that are not this source, for tissue maps.
    is_marked: bool = False  # It was marked with the window's tissue tool.


_SignatureSource = KnownSignature | Region | Result | str | PathLike[str]
GivenSignatures = ArrayLike | _SignatureSource | Sequence[_SignatureSource]


def known_signatures(given: GivenSignatures) -> tuple[KnownSignature, ...]:
    """Parse an array (channels, k), a table file, a region, a result, or a list of these.

    A table has a row for each channel and a column for each signature, as mixing.csv has. A boolean
    array on the grid marks example voxels of one source, as a region does.
    """
    if isinstance(given, KnownSignature):
        return (given,)
    if isinstance(given, Region):
        return (KnownSignature(given.name, voxels=given.voxels),)
    if _is_mask(given):
        return (KnownSignature(voxels=np.asarray(given)),)
    if isinstance(given, Result):
        if given.mixing is None or not given.fit.model.gives_abundances:
            raise BssError("Signatures can be taken only from a run of CAMNS or NMF.")
        return tuple(map(KnownSignature, given.names, given.mixing.T))
    if isinstance(given, str | PathLike):
        return _from_file(given)
    if isinstance(given, list | tuple) and (not given or any(map(_is_self_contained, given))):
        return tuple(each for item in given for each in known_signatures(item))
    try:
        curves = np.array(given, float)
    except (TypeError, ValueError):
        curves = np.empty(())
    if curves.ndim not in (1, 2) or not curves.size:
        raise BssError("Known signatures must be numbers shaped (channels, signatures).")
    return tuple(KnownSignature(curve=curve) for curve in curves.reshape(len(curves), -1).T)


def signatures_for(
    signatures: Sequence[KnownSignature], kind: Literal["curves", "examples"] | None
) -> tuple[KnownSignature, ...]:
    """Those of a workspace's signatures that apply to a method, given its `known_signatures_as`.

    Marked tissues must not constrain a linear method that the user tries afterwards.
    """
    return tuple(each for each in signatures if kind and each.is_marked == (kind == "examples"))


def known_curves(
    known: Sequence[KnownSignature], data: Dataset, prepared: Dataset, left_out: Sequence[int]
) -> np.ndarray:
    """The signatures as (prepared channels, k), each scaled to a peak of 1.

    `left_out` lists the channels of `data` that `prepared` lacks, counted from 1.
    """
    curves = np.array([_curve(each, data, prepared, left_out) for each in known]).T
    curves /= np.abs(curves).max(0)
    if np.linalg.matrix_rank(curves, 1e-6) < len(known):
        raise BssError(
            "One of the known signatures is a copy or a mixture of the others, so their maps "
            "cannot be told apart. Remove it."
        )
    return curves


def example_voxels(known: Sequence[KnownSignature], data: Dataset) -> tuple[np.ndarray, ...]:
    """The voxels of each signature, for a method that learns from examples and not from curves."""
    return tuple(_voxels(each, data) for each in known)


def _voxels(known: KnownSignature, data: Dataset) -> np.ndarray:
    if known.voxels is None:
        raise BssError(f"{_label(known)} is a curve, but this method needs a region of examples.")
    if known.voxels.shape != data.grid or not known.voxels.any():
        raise BssError(f"{_label(known)} comes from a region that is empty or on another grid.")
    return known.voxels


def _label(known: KnownSignature) -> str:
    return f"The known signature “{known.name}”" if known.name else "A known signature"


def _is_mask(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype == bool


def _is_self_contained(item: Any) -> bool:
    """Whether a list item stands for signatures on its own, and is not one row of an array."""
    return _is_mask(item) or isinstance(item, KnownSignature | Region | Result | str | PathLike)


def _from_file(path: str | PathLike[str]) -> tuple[KnownSignature, ...]:
    """Read a table's columns as signatures, skipping one that holds the channel axis."""
    from bss_gui.workflow.loading import load  # The readers would slow the window's start.

    table = load(path, channel_axis=1)
    if not table.is_signal:
        raise BssError(
            "A file of signatures must be a table, with a row for each channel and a column for "
            "each signature."
        )
    return tuple(
        KnownSignature("" if name == f"Channel {i + 1}" else name, table.read(i, dtype=float))
        for i, name in enumerate(table.channel_names)
        if name.partition(" (")[0].lower() not in _AXIS_NAMES
    )


def _curve(
    known: KnownSignature, data: Dataset, prepared: Dataset, left_out: Sequence[int]
) -> np.ndarray:
    """One signature on the prepared channels. A curve may cover all channels or the kept ones."""
    label, curve = _label(known), known.curve
    if known.voxels is not None:
        curve = mean_curve(prepared, _voxels(known, data), max_values=MAX_AVERAGED_VALUES)
    elif curve is not None and len(curve) == data.n_channels:
        curve = np.delete(curve, [channel - 1 for channel in left_out])
    if curve is None or not np.isfinite(curve).all() or curve.max() <= 0:
        raise BssError(f"{label} must have a number for every channel, and one above zero.")
    if len(curve) != prepared.n_channels:
        raise BssError(
            f"{label} has {len(curve)} values, and the data has {data.n_channels} channels. "
            "Give a row for each channel and a column for each signature."
        )
    return curve
