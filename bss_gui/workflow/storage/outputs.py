"""The saved forms of prepared data and of measurements, which are not stored field by field."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.methods.quantities.estimates import Blank
from bss_gui.workflow.measure.measurement import Measurement, MeasureSetup
from bss_gui.workflow.storage.validation import check_masks

_is_unchanged: WeakKeyDictionary[Prepared, bool] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedPrepared:
    """The corrected values are stored, because resampling and filtering are slow and may change."""

    settings: Preparation
    corrections: Corrections
    mask: np.ndarray | None
    stored: np.ndarray | None  # (kept channels, *grid). None if they are the values as loaded.
    slopes: np.ndarray | None
    intercepts: np.ndarray | None

    @classmethod
    def of(cls, prepared: Prepared) -> Self:
        corrected = prepared.corrected
        return cls(
            settings=prepared.settings,
            corrections=prepared.corrections,
            mask=prepared.mask,
            stored=None if _has_loaded_values(prepared) else corrected.stored,
            slopes=corrected.slopes,
            intercepts=corrected.intercepts,
        )

    def restore(self, data: Dataset) -> Prepared:
        from bss_gui.methods.preparation.steps import normalise

        check_masks([self.mask], data.grid)
        kept = self.settings.kept_channels(data.n_channels)
        corrected = data if len(kept) == data.n_channels else data.with_channels(kept)
        stored = corrected.stored if self.stored is None else self.stored
        if stored.shape != corrected.stored.shape:
            raise ValueError("the corrected data is not on the grid")
        own = corrected.stored, corrected.slopes, corrected.intercepts
        if not all(map(_same_array, own, (stored, self.slopes, self.intercepts))):
            corrected = replace(
                corrected, stored=stored, slopes=self.slopes, intercepts=self.intercepts
            )
        return Prepared(
            data=data,
            corrected=corrected,
            # This only applies the saved gains and subtracts a mean, so it is not worth storing.
            normalised=normalise(corrected, self.corrections),
            settings=self.settings,
            corrections=self.corrections,
            mask=self.mask,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedMeasurement:
    setup: MeasureSetup
    inputs: Prepared
    maps: Mapping[str, np.ndarray]
    blanks: Mapping[str, tuple[tuple[int, int], ...]]  # For each map: (reason, voxel count) pairs.
    sources: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, found: Measurement) -> Self:
        return cls(
            setup=found.setup,
            inputs=found.inputs,
            maps=found.maps,
            blanks={name: tuple(counts.items()) for name, counts in found.blanks.items()},
            sources=found.sources,
        )

    def restore(self) -> Measurement:
        from bss_gui.workflow.measure.maps import restore_measurement

        blanks = {
            name: {Blank(reason): count for reason, count in pairs}
            for name, pairs in self.blanks.items()
        }
        found = restore_measurement(self.setup, self.inputs, self.maps, blanks, self.sources)
        if found.quantities.keys() != self.maps.keys():
            raise ValueError("the maps are not those of the signal model")
        return found


def _has_loaded_values(prepared: Prepared) -> bool:
    """Whether the corrections changed no stored value. It is cached for the recovery copies."""
    loaded, corrected = prepared.data.stored, prepared.corrected.stored
    if prepared not in _is_unchanged:
        pairs = zip(prepared.kept_channels, corrected, strict=True)
        _is_unchanged[prepared] = corrected is loaded or (
            corrected.dtype == loaded.dtype
            and all(np.array_equal(loaded[i], values, equal_nan=True) for i, values in pairs)
        )
    return _is_unchanged[prepared]


def _same_array(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None or first is second:
        return first is second
    return first.dtype == second.dtype and np.array_equal(first, second)
