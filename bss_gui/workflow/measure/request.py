"""What the user asks to have measured. A recipe keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bss_gui.core.settings import build, refuse_unknown
from bss_gui.methods.quantities.catalogue import model_named
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.input_function import InputFunction

CURVE_SUFFIXES = (".csv", ".tsv", ".txt")  # An artery in any other file is a mask.
ArteryOrigin = Literal["sources", "parker", "region", "curve"]


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasureRequest:
    model: str
    constants: Mapping[str, Any] = field(default_factory=dict)  # Those that the user gave.
    t10_map: np.ndarray | None = None  # Milliseconds, on the grid.
    b1_map: np.ndarray | None = None  # The true flip angle over the nominal one.
    artery: ArteryOrigin = "sources"
    artery_name: str = ""  # Of the region, by which it is found again in other data.
    artery_voxels: np.ndarray | None = None  # Of the region: boolean, on the grid.
    artery_curve: InputFunction | None = None

    def __post_init__(self) -> None:
        model_named(self.model)
        refuse_unknown(self.constants, [Constants])
        build(Constants, self.constants)
