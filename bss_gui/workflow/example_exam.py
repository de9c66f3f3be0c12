"""A synthetic head exam with a tumour, as it would come off the scanner.

Each contrast has its own grid, head position, bias field and noise. The anatomy is a function of
position, so every contrast is rendered directly on its own grid.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.interpolation import linear_sampler, sample_separably

# The intensity of each tissue in T1w, T1w with gadolinium, T2w and FLAIR.
TISSUE_INTENSITIES = {
    "Cerebrospinal fluid": (170, 180, 1000, 90),
    "Grey matter": (500, 530, 500, 560),
    "White matter": (700, 710, 340, 420),
    "Oedema": (440, 450, 730, 920),
    "Enhancing rim": (460, 1080, 600, 720),
    "Necrotic core": (290, 300, 880, 520),
    "Scalp": (900, 950, 520, 660),
}
NOISE = 14
BRAIN_RADII_MM = 60, 84, 67  # Along the slice, row and column axes, like all the positions here.
TEXTURE_STEP_MM = 2
TEXTURE_SHAPE = 80, 112, 96
MAX_SHIFT_MM = 3.5
MAX_ROTATION_DEGREES = 3.5
# Slices run from inferior to superior, rows from anterior to posterior, columns from right to left.
_TO_RAS = np.array([[0, 0, -1, 0], [0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]], float)


@dataclass(frozen=True)
class _Protocol:
    name: str
    shape: tuple[int, int, int]
    spacing: tuple[float, float, float]
    tilt_degrees: float  # The angulation of the slices about the left-right axis.


_PROTOCOLS = (
    _Protocol("T1w", (32, 136, 114), (3, 1.5, 1.5), 0),
    _Protocol("T1w with gadolinium", (36, 128, 108), (3, 1.6, 1.6), 0),
    _Protocol("T2w", (28, 158, 132), (4, 1.3, 1.3), 4),
    _Protocol("FLAIR", (26, 120, 102), (4.4, 1.7, 1.7), -3),
)


@dataclass(frozen=True, eq=False)
class ExampleContrast:
    """One scan of the example exam.

    Attributes:
        name: The contrast's usual name, such as "FLAIR".
        values: Magnitude intensities in float32, (slices, rows, columns).
        affine: The 4 × 4 matrix from those indices to RAS millimetres in the scanner.
        motion: The true result of registration to the first contrast. It is the 4 × 4 matrix that
            takes a point in the first scan to the same anatomical point in this one.
    """

    name: str
    values: np.ndarray
    affine: np.ndarray
    motion: np.ndarray


@dataclass(frozen=True, eq=False)
class ExampleExam:
    """The scans, and the true fractions (tissues, slices, rows, columns) on the first grid."""

    contrasts: tuple[ExampleContrast, ...]
    tissue_fractions: np.ndarray
    tissue_names: tuple[str, ...]


def make_example_exam(seed: int = 0) -> ExampleExam:
    """Simulate T1w, T1w with gadolinium, T2w and FLAIR scans. Each seed gives another subject."""
    rng = np.random.default_rng(seed)
    head = _Head(rng)
    intensities = np.array(list(TISSUE_INTENSITIES.values()), np.float32).T
    contrasts: list[ExampleContrast] = []
    for protocol, signature in zip(_PROTOCOLS, intensities, strict=True):
        affine = _grid_affine(protocol)
        motion = _random_motion(rng) if contrasts else np.eye(4)
        positions = _voxel_positions(protocol.shape, np.linalg.solve(motion @ _TO_RAS, affine))
        fractions = head.tissue_fractions(positions)
        if not contrasts:
            truth = fractions
        signal = np.tensordot(signature, fractions, 1) * _bias_field(positions, rng)
        real, imaginary = NOISE * rng.standard_normal((2, *protocol.shape), np.float32)
        values = _length(signal + real, imaginary)
        contrasts.append(ExampleContrast(protocol.name, values, affine, motion))
    return ExampleExam(tuple(contrasts), truth, tuple(TISSUE_INTENSITIES))


class _Head:
    """One subject's anatomy, in millimetres from the centre of the brain."""

    def __init__(self, rng: np.random.Generator) -> None:
        noise = rng.standard_normal(TEXTURE_SHAPE, np.float32)
        # A difference of Gaussians has one dominant wavelength, so its zero set winds like sulci.
        voxels = [np.arange(size) for size in TEXTURE_SHAPE]
        fine, coarse = (sample_separably(noise, voxels, np.full(3, sigma)) for sigma in (2.8, 3.6))
        self._texture = linear_sampler((fine - coarse) / (fine - coarse).std(), np.zeros(3))
        self._tumour_centre = (
            rng.uniform((8, -32, 27), (16, 32, 31)) * [1, 1, rng.choice([-1, 1])]
        ).tolist()

    def tissue_fractions(self, positions: np.ndarray) -> np.ndarray:
        """Return the fractions (tissues, ...) at positions (3, ...). Air and bone have none."""
        z, y, x = positions
        size = np.array(TEXTURE_SHAPE, np.float32).reshape(3, 1, 1, 1)
        texture = self._texture((positions / TEXTURE_STEP_MM + size / 2).clip(0, size - 1))
        height, length, width = BRAIN_RADII_MM
        # The head narrows towards the forehead.
        depth = width * (1 - _length(z / height, y / length, x / (width + 0.07 * y)))

        to_sulcus = 3.5 * np.abs(texture) + 0.5 * np.maximum(depth - 12, 0) + 0.3
        to_fissure = np.abs(x) + np.maximum(30 - _length(1.2 * z, 0.85 * y), 0)
        to_surface = np.minimum(np.minimum(to_sulcus, to_fissure), depth - 1.5)
        to_ventricle = 6 * (
            _length((z - 6 + y * y / 90) / 10, y / 33, (np.abs(x) - 6 - y * y / 80) / 5.5) - 1
        )
        to_nucleus = 9 * (_length((z + 9) / 11, (y + 2) / 17, (np.abs(x) - 19) / 9) - 1)
        intracranial = _step(depth)
        brain = _step(np.minimum(to_surface - 0.7, to_ventricle))
        white = _step(np.minimum(np.minimum(to_surface - 3.8, to_nucleus), to_ventricle))
        scalp = _step(np.minimum(-5 - depth, depth + 10))

        to_tumour = _length(
            *(along - centre for along, centre in zip(positions, self._tumour_centre, strict=True))
        )
        core = _step(9.5 + 1.2 * texture - to_tumour)
        tumour = _step(14.5 + 0.8 * texture - to_tumour)
        # Oedema spreads through white matter further than through the cortex.
        oedema = brain * _step((21 + 7 * white + 1.5 * texture - to_tumour) / 2)
        spared = 1 - oedema / np.maximum(brain, 1e-6)
        around = [intracranial - brain, (brain - white) * spared, white * spared, oedema]
        return np.maximum(
            [*(each * (1 - tumour) for each in around), tumour - core, core, scalp], 0
        )


def _step(distance: np.ndarray) -> np.ndarray:
    """Rise from 0 to 1 across a boundary, over the 2 mm in which voxels hold both tissues."""
    return (distance / 2 + 0.5).clip(0, 1)


def _length(*components: np.ndarray) -> np.ndarray:
    return np.sqrt(sum(component * component for component in components))


def _rigid_matrix(degrees: np.ndarray, shift: np.ndarray) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    matrix = np.eye(4)
    matrix[:3] = np.c_[Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift]
    return matrix


def _random_motion(rng: np.random.Generator) -> np.ndarray:
    degrees, shift = rng.uniform(0.3, 1, (2, 3)) * rng.choice([-1, 1], (2, 3))
    return _rigid_matrix(MAX_ROTATION_DEGREES * degrees, MAX_SHIFT_MM * shift)


def _grid_affine(protocol: _Protocol) -> np.ndarray:
    centred = np.diag([*protocol.spacing, 1.0])
    centred[:3, 3] = -(np.array(protocol.shape) - 1) / 2 * protocol.spacing
    return _rigid_matrix(np.array([protocol.tilt_degrees, 0, 0]), np.zeros(3)) @ _TO_RAS @ centred


def _voxel_positions(shape: tuple[int, ...], matrix: np.ndarray) -> np.ndarray:
    matrix = matrix[:3].astype(np.float32)
    positions = np.tensordot(matrix[:, :3], np.indices(shape, np.float32), 1)
    return positions + matrix[:, 3].reshape(3, 1, 1, 1)


def _bias_field(positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Make a field that varies by about 20% across the brain, and is brighter near the coils."""
    scaled = positions / max(BRAIN_RADII_MM)
    direction = rng.standard_normal(3, np.float32)
    slope = np.tensordot(0.22 * direction / np.linalg.norm(direction), scaled, 1)
    return np.exp(slope + rng.uniform(0, 0.15) * (scaled * scaled).sum(0))
