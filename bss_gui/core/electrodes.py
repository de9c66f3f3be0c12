"""Where the electrodes of an EEG lie on the head, and the interpolation of scalp maps.

Directions are unit vectors from the centre of the head, with x to the right, y to the front and z
up. The equator is the ring through Fpz, T7, Oz and T8, as in the usual spherical head model.
"""

import re
from dataclasses import dataclass

import numpy as np

from bss_gui.core.dataset import Dataset

MIN_ELECTRODES = 4  # Fewer say nothing about the shape of a scalp distribution.
# The 10-20 system divides the arcs over the head from nasion to inion, and from ear to ear, into
# steps of 10% and 20%. The 80% above the equator span 180°, so 10% is 22.5°.
_STEP = np.radians(22.5)
# The rows of the 10-10 system from front to back. Some have another name over the temporal lobe.
_ROWS = ("FP", "AF", "F", "FC|FT", "C|T", "CP|TP", "P", "PO", "O")
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8", "I1": "O9", "I2": "O10"}
# An electrode's name, with an optional "EEG" before it and an optional reference after it.
_CHANNEL_NAME = re.compile(
    r"(?:EEG[ _-]*)?([A-Z]+(?:Z|\d+))\.*(?:[ :_-]+(?:REF|LE|RE|AVG?|AR|CAR|[AM][12]|A1A2))?"
)


@dataclass(frozen=True, eq=False)
class Montage:
    """The channels that have a position, and their directions (n, 3)."""

    channels: list[int]
    directions: np.ndarray

    @property
    def points(self) -> np.ndarray:
        """The azimuthal equidistant projection (n, 2), in which the equator is the unit circle."""
        x, y, z = self.directions.T
        radius, azimuth = np.arccos(z.clip(-1, 1)) / (np.pi / 2), np.arctan2(y, x)
        return np.column_stack([radius * np.cos(azimuth), radius * np.sin(azimuth)])

    def interpolation(self, points: np.ndarray) -> np.ndarray:
        """The matrix (m, n) from values at the electrodes to values at projected points (m, 2).

        It is a spline with the kernel -r, which passes through every value and, unlike smoother
        splines, hardly overshoots between and beyond the electrodes.
        """
        electrode_points, count = self.points, len(self.channels)

        def basis(positions: np.ndarray) -> np.ndarray:
            distances = np.linalg.norm(positions[:, None] - electrode_points, axis=2)
            return np.column_stack([-distances, np.ones(len(positions))])

        system = np.vstack([basis(electrode_points), [*np.ones(count), 0]])
        return basis(points) @ np.linalg.pinv(system)[:, :count]


def montage_of(data: Dataset) -> Montage | None:
    """The positions that the file gives, or else the standard ones. None if too few are known."""
    names = data.channel_names if data.is_signal else ()
    file_positions = {
        i: data.electrodes[name] for i, name in enumerate(names) if name in data.electrodes
    }
    if len(file_positions) >= MIN_ELECTRODES:
        directions = _directions(np.array(list(file_positions.values())))
        if np.isfinite(directions).all():
            return Montage(list(file_positions), directions)
    standard_positions = {
        i: position
        for i, name in enumerate(names)
        if (position := standard_position(name)) is not None
    }
    # Names such as C1 to C32 or F1 to F4 are mere numbering, as on BioSemi's large caps. So the
    # standard names must come from several rows, and make up at least a third of the channels.
    rows = {re.sub(r"\d", "", names[i]) for i in standard_positions}
    if len(standard_positions) < max(MIN_ELECTRODES, len(names) / 3) or len(rows) < 2:
        return None
    return Montage(list(standard_positions), np.array(list(standard_positions.values())))


def standard_position(channel_name: str) -> np.ndarray | None:
    """The direction of an electrode of the 10-20 or 10-10 system, or None for any other name.

    The name may carry a reference, as in "EEG Fp1-REF". A bipolar channel has no single position.
    The construction is that of Oostenveld and Praamstra (2001), Clin. Neurophysiol. 112, 713.
    """
    match = _CHANNEL_NAME.fullmatch(channel_name.strip().upper())
    name = _OLD_NAMES.get(match[1], match[1]) if match else ""
    if name in ("NZ", "IZ"):
        return _direction(5 * _STEP, 0 if name == "NZ" else np.pi)
    parts = re.fullmatch(r"([A-Z]+?)(Z|[1-9]|10)", name)
    row = next((i for i, row in enumerate(_ROWS) if parts and re.fullmatch(row, parts[1])), None)
    if parts is None or row is None:
        return None
    midline = _direction((4 - row) * _STEP, 0)
    if parts[2] == "Z":
        return midline
    # Odd numbers are on the left. Numbers 7 and 8 (column 4) lie on the equator, where the rows are
    # 18° apart, and 9 and 10 (column 5) lie one step below it.
    column, side = (int(parts[2]) + 1) // 2, -1 if int(parts[2]) % 2 else 1
    azimuth = side * (row + 1) * np.pi / 10
    if column == 5:
        return _direction(5 * _STEP, azimuth)
    equator = _direction(4 * _STEP, azimuth)
    if row in (0, len(_ROWS) - 1):  # Fp1, Fp2, O1 and O2 are already on the equator.
        return equator if column == 1 else None
    return _along_row(midline, equator, column / 4)


def _direction(polar_angle: float, azimuth: float) -> np.ndarray:
    horizontal = np.sin(polar_angle)
    return np.array(
        [horizontal * np.sin(azimuth), horizontal * np.cos(azimuth), np.cos(polar_angle)]
    )


def _along_row(midline: np.ndarray, end: np.ndarray, fraction: float) -> np.ndarray:
    """A point on the circle through a row's middle and both its ends, part of the way to `end`."""
    normal = np.cross(end - midline, end * [-1, 1, 1] - midline)
    centre = normal * (normal @ midline) / (normal @ normal)
    first, last = midline - centre, end - centre
    angle = np.arccos(first @ last / (first @ first))
    weights = np.sin([(1 - fraction) * angle, fraction * angle]) / np.sin(angle)
    return centre + weights[0] * first + weights[1] * last


def _directions(positions: np.ndarray) -> np.ndarray:
    """Unit vectors from the centre of the sphere that fits the positions best.

    Digitisers put the origin between the ears, some centimetres below that centre.
    """
    design = np.column_stack([2 * positions, np.ones(len(positions))])
    solution, _, rank, _ = np.linalg.lstsq(design, (positions**2).sum(1), rcond=None)
    # A few electrodes in one plane or one patch do not determine a sphere. The fitted centre then
    # lies too near the scalp, and the file's own origin is used instead.
    is_plausible = np.linalg.norm(solution[:3]) < 0.6 * np.linalg.norm(positions, axis=1).mean()
    centred = positions - solution[:3] if rank == 4 and is_plausible else positions
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(lengths > 0, lengths, np.nan)
