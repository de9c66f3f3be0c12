"""A project: a workspace without its data and maps, which are read and solved again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.display import Display
from bss_gui.core.fit import Fit
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.measure.measurement import MeasureSetup
from bss_gui.workflow.regions.classes import Classes
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.signatures import KnownSignature
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    FLAG,
    KEYWORDS,
    TEXT,
    WHOLE,
    listed,
    optional,
    record,
)
from bss_gui.workflow.storage.project_data import SavedData
from bss_gui.workflow.storage.schema.corrections import CORRECTIONS
from bss_gui.workflow.storage.schema.data import DATA
from bss_gui.workflow.storage.schema.display import DISPLAY
from bss_gui.workflow.storage.schema.figures import FIGURE
from bss_gui.workflow.storage.schema.fits import CHECK, FIT
from bss_gui.workflow.storage.schema.measurements import MEASURE_SETUP
from bss_gui.workflow.storage.schema.regions import CLASSES, REGION, VOXEL_SIZE
from bss_gui.workflow.storage.schema.signatures import KNOWN_SIGNATURE


@dataclass(frozen=True, eq=False)
class SavedResult:
    method: str
    settings: Mapping[str, Any]
    names: tuple[str, ...]
    colours: tuple[str, ...]
    adjusted: bool
    checks: tuple[Check, ...]
    mask: np.ndarray | None
    fit_mask: np.ndarray | None
    fit: Fit
    corrections: Corrections | None  # Format 1 kept none, so they are sought again.


@dataclass(frozen=True, eq=False)
class SavedRun:
    number: int
    hidden: tuple[int, ...]
    result: SavedResult
    removed: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class SavedWorkspace:
    data: SavedData
    method: str
    settings: Mapping[str, Any]
    mask: np.ndarray | None
    regions: tuple[Region, ...]
    fit_range: tuple[int, int] | None
    runs: tuple[SavedRun, ...]
    current: int | None
    reference: np.ndarray | None
    signatures: tuple[KnownSignature, ...] = ()
    measurements: tuple[MeasureSetup, ...] = ()
    classes: Classes | None = None
    voxel_size: tuple[float, ...] | None = None
    figure: FigureLayout | None = None
    display: Display = field(default_factory=Display)


_RESULT = record(
    SavedResult,
    method=TEXT,
    settings=KEYWORDS,
    names=listed(TEXT),
    colours=listed(TEXT),
    adjusted=FLAG,
    checks=listed(CHECK),
    mask=optional(ARRAY),
    fit_mask=optional(ARRAY),
    fit=FIT,
    corrections=optional(CORRECTIONS),
)
PROJECT = record(
    SavedWorkspace,
    data=DATA,
    method=TEXT,
    settings=KEYWORDS,
    mask=optional(ARRAY),
    regions=listed(REGION),
    fit_range=optional(listed(WHOLE)),
    runs=listed(
        record(SavedRun, number=WHOLE, hidden=listed(WHOLE), result=_RESULT, removed=listed(WHOLE))
    ),
    current=optional(WHOLE),
    reference=optional(ARRAY),
    signatures=listed(KNOWN_SIGNATURE),
    measurements=listed(MEASURE_SETUP),
    classes=optional(CLASSES),
    voxel_size=VOXEL_SIZE,
    figure=optional(FIGURE),
    display=DISPLAY,
)
