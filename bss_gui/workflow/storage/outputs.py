"""The saved forms of prepared data and of measurements, which are not stored field by field."""

from collections.abc import Hashable, Mapping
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

    def restore(self, data: Dataset, shared: dict[Hashable, Dataset]) -> Prepared:
        """Rebuild the prepared data.

        Entries that differ only in their mask had one corrected dataset, and must have one again.
        `shared` collects the datasets of a project for that purpose.
        """
        from bss_gui.methods.preparation.steps import normalise

        check_masks([self.mask], data.grid)
        # An array that was saved once is read as one object, so its identity can serve as a key.
        key = self.settings.leave_out, id(self.stored), id(self.slopes), id(self.intercepts)
        if key not in shared:
            shared[key] = self._corrected(data)
        normalised_key = key, id(self.corrections.gains), self.corrections.baseline_frames
        if normalised_key not in shared:
            # This only applies the saved gains and subtracts a mean, so it is not worth storing.
            shared[normalised_key] = normalise(shared[key], self.corrections)
        return Prepared(
            data=data,
            corrected=shared[key],
            normalised=shared[normalised_key],
            settings=self.settings,
            corrections=self.corrections,
            mask=self.mask,
        )

    def _corrected(self, data: Dataset) -> Dataset:
        channels = self.settings.kept_channels(data.n_channels)
        kept = data if len(channels) == data.n_channels else data.with_channels(channels)
        stored = kept.stored if self.stored is None else self.stored
        if stored.shape != kept.stored.shape:
            raise ValueError("the corrected data is not on the grid")
        is_same = map(_same_array, (kept.slopes, kept.intercepts), (self.slopes, self.intercepts))
        if self.stored is None and all(is_same):
            return kept
        return replace(kept, stored=stored, slopes=self.slopes, intercepts=self.intercepts)


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedMeasurement:
    setup: MeasureSetup
    inputs: Prepared
    maps: Mapping[str, np.ndarray]
    blanks: Mapping[str, tuple[tuple[int, int], ...]]  # For each map: (reason, voxel count) pairs.
    sources: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, measurement: Measurement) -> Self:
        return cls(
            setup=measurement.setup,
            inputs=measurement.inputs,
            maps=measurement.maps,
            blanks={name: tuple(counts.items()) for name, counts in measurement.blanks.items()},
            sources=measurement.sources,
        )

    def restore(self) -> Measurement:
        from bss_gui.workflow.measure.maps import restore_measurement

        blanks = {
            name: {Blank(reason): count for reason, count in pairs}
            for name, pairs in self.blanks.items()
        }
        measurement = restore_measurement(self.setup, self.inputs, self.maps, blanks, self.sources)
        if measurement.quantities.keys() != self.maps.keys():
            raise ValueError("the maps are not those of the signal model")
        return measurement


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
