"""Converts between MNE-Python's `Raw` recordings and datasets. MNE is an optional dependency."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.sample_axis import Event
from bss_gui.io.auxiliary_channels import (
    AuxiliaryChannel,
    auxiliary_channels,
    trigger_events,
    with_auxiliary,
    with_events,
)

HEADER_KEY = "mne"  # The key of the `RawMetadata` in `Origin.header`.
# MNE stores SI units. In these conventional units the sensor types have similar magnitudes, and
# the values fit the short numeric fields of an EDF header. Each has its factor from the SI unit.
_UNITS = {
    **dict.fromkeys(("eeg", "seeg", "ecog", "dbs", "eog", "ecg", "emg"), ("µV", 1e6)),
    **dict.fromkeys(("mag", "ref_meg"), ("fT", 1e15)),
    **dict.fromkeys(("hbo", "hbr"), ("µM", 1e6)),
    "grad": ("fT/cm", 1e13),
}
_NO_UNIT = ("", 1.0)
# The factor to volts. The two spellings of µV use the micro sign and the Greek letter.
_VOLTS = {"V": 1.0, "mV": 1e-3, "µV": 1e-6, "μV": 1e-6, "uV": 1e-6, "nV": 1e-9}


@dataclass(frozen=True, eq=False)
class RawMetadata:
    """Copies of the parts of a `Raw` that a dataset has no place for."""

    info: Any
    annotations: Any
    first_sample: int


def is_mne_object(value: object) -> bool:
    """Whether the value is an MNE container of channels, such as `Raw`, `Epochs` or `Evoked`."""
    mne = sys.modules.get("mne")
    return mne is not None and isinstance(getattr(value, "info", None), mne.Info)


def from_raw(raw: Any) -> Dataset:
    """A dataset of the good data channels. The other channels are attached as auxiliary ones."""
    import mne

    if not isinstance(raw, mne.io.BaseRaw):
        raise BssError(
            f"MNE {type(raw).__name__} objects cannot be separated. Pass the continuous Raw."
        )
    names, types, rate = raw.ch_names, raw.get_channel_types(), float(raw.info["sfreq"])
    units, factors = zip(*(_UNITS.get(kind, _NO_UNIT) for kind in types), strict=True)
    values = raw.get_data() * np.array(factors)[:, None]
    mixtures = _mixture_channels(raw)
    positions = {names[i]: raw.info["chs"][i]["loc"][:3] for i in mixtures if types[i] == "eeg"}
    metadata = RawMetadata(raw.info.copy(), raw.annotations.copy(), raw.first_samp)
    data = Dataset(
        values[mixtures],
        sample_rate=rate,
        channel_names=tuple(names[i] for i in mixtures),
        channel_units=tuple(units[i] for i in mixtures),
        name="Raw",
        origin=Origin(
            files=tuple(filter(None, raw.filenames)), format="MNE", header={HEADER_KEY: metadata}
        ),
        # MNE's head coordinates have the same axes. An unknown position is zero or NaN.
        electrodes={n: tuple(p.tolist()) for n, p in positions.items() if np.abs(p).sum() > 0},
    )
    # The onsets of annotations count from the start of the acquisition, even after cropping.
    events = [
        Event(float(a["onset"] - raw.first_time), float(a["duration"]), str(a["description"]))
        for a in raw.annotations
    ]
    for i in sorted(set(range(len(names))) - set(mixtures)):
        reason = "marked as bad" if names[i] in raw.info["bads"] else f"of type {types[i]}"
        data = with_auxiliary(data, AuxiliaryChannel(names[i], units[i], values[i].copy()), reason)
        if types[i] == "stim":
            prefix = f"{names[i]}/" if types.count("stim") > 1 else ""
            events += trigger_events(values[i], rate, prefix=prefix)
    return with_events(data, events)


def _mixture_channels(raw: Any) -> list[int]:
    """The good channels of MNE's data types, such as EEG, or if there are none, of any but stim."""
    types = raw.get_channel_types()
    try:
        wanted = set(raw.get_channel_types(only_data_chs=True)) - {"ref_meg"}
    except ValueError:  # MNE raises this for a recording of only ECG or miscellaneous channels.
        wanted = set()
    wanted, bads = wanted or set(types) - {"stim"}, raw.info["bads"]
    kept = [i for i, name in enumerate(raw.ch_names) if types[i] in wanted and name not in bads]
    if not kept:
        raise BssError('Every channel is a trigger or is listed in raw.info["bads"].')
    return kept


def good_samples(data: Dataset) -> np.ndarray | None:
    """A mask of the samples outside a `Raw`'s "bad" annotations, or None if all are good."""
    if HEADER_KEY not in data.origin.header:
        return None
    good = np.ones(data.grid, bool)
    for event in data.events:
        if event.label.lower().startswith("bad"):
            times = event.onset, event.onset + event.duration
            start, stop = (max(round(data.sample_axis.sample_at(time)), 0) for time in times)
            good[start:stop] = False
    if not good.any():
        raise BssError("The whole recording is annotated as bad. Choose samples with fit_mask.")
    return None if good.all() else good


def to_raw(data: Dataset) -> Any:
    """A `RawArray` of the dataset and its auxiliary channels."""
    try:
        import mne
    except ImportError:
        raise BssError('This needs MNE-Python. Run: pip install "bss-gui[mne]"') from None
    if not (data.is_signal and data.sample_rate):
        raise BssError("Only signals with a sampling rate can be converted to an MNE Raw.")
    units = data.channel_units or ("",) * data.n_channels
    channels = [
        *map(AuxiliaryChannel, data.channel_names, units, data.read(dtype=float)),
        *(channel for channel in auxiliary_channels(data) if channel.relative_rate == 1),
    ]
    with mne.use_log_level("warning"):
        if metadata := data.origin.header.get(HEADER_KEY):
            return _restored_raw(channels, metadata)
        return _new_raw(channels, data)


def _restored_raw(channels: list[AuxiliaryChannel], metadata: RawMetadata) -> Any:
    """The recording that the dataset came from, in its own channel order, with new values."""
    import mne

    by_name = {channel.name: channel.values for channel in channels}
    present = [i for i, name in enumerate(metadata.info.ch_names) if name in by_name]
    info = mne.pick_info(metadata.info, present)
    values = np.array([by_name[name] for name in info.ch_names])
    values /= [[_UNITS.get(kind, _NO_UNIT)[1]] for kind in info.get_channel_types()]
    raw = mne.io.RawArray(values, info, metadata.first_sample)
    annotations = metadata.annotations.copy()
    if annotations.orig_time is None:  # `set_annotations` adds the first sample's time to these.
        annotations.onset -= raw.first_time
    return raw.set_annotations(annotations, on_missing="ignore")


def _new_raw(channels: list[AuxiliaryChannel], data: Dataset) -> Any:
    """Voltages become EEG channels, as in MNE's own EDF reader, and the rest miscellaneous ones."""
    import mne

    types = ["eeg" if channel.unit in _VOLTS else "misc" for channel in channels]
    info = mne.create_info([channel.name for channel in channels], data.sample_rate, types)
    values = [c.values[: data.n_samples] * _VOLTS.get(c.unit, 1.0) for c in channels]
    events = [replace(event, onset=event.onset - data.start_time) for event in data.events]
    annotations = mne.Annotations(
        [e.onset for e in events], [e.duration for e in events], [e.label for e in events]
    )
    return mne.io.RawArray(np.array(values), info).set_annotations(annotations)
