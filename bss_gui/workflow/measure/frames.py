"""The channels that are fitted, with those of a run's corrections that keep the signal's units."""

import numpy as np

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Preparation
from bss_gui.core.result import Result
from bss_gui.methods.preparation.steps import prepare
from bss_gui.workflow.measure.measurement import MeasureSetup


def frames_for(setup: MeasureSetup, data: Dataset, result: Result | None) -> Dataset:
    """The kept channels with the setup's corrections: the run's own, if it has just those."""
    if result and result.corrections.keeps_units and _is_prepared_as(result, setup):
        return result.prepared
    left_out = tuple(i + 1 for i in range(data.n_channels) if i not in setup.kept_channels)
    return prepare(data, Preparation(leave_out=left_out), setup.corrections).corrected


def in_signal_units(corrections: Corrections) -> Corrections:
    return Corrections(
        motion=corrections.motion,
        dark_levels=corrections.dark_levels,
        filter_sections=corrections.filter_sections,
    )


def _is_prepared_as(result: Result, setup: MeasureSetup) -> bool:
    def arrays(c: Corrections) -> tuple[np.ndarray | None, ...]:
        return c.motion.displacements if c.motion else None, c.dark_levels, c.filter_sections

    pairs = zip(arrays(result.corrections), arrays(setup.corrections), strict=True)
    return tuple(result.kept_channels) == setup.kept_channels and all(
        np.array_equal(np.asarray(one), np.asarray(other)) for one, other in pairs
    )
