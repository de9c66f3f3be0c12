"""One number for each quantity of a source or region, with its uncertainty or why it is blank."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.result import Result
from bss_gui.methods.quantities.catalogue import models_for
from bss_gui.methods.quantities.estimates import QUALITY, TINY, Blank, Local, Quantity
from bss_gui.workflow.measure.doubts import mixture_doubt, separation_doubt
from bss_gui.workflow.measure.fitters import fitter_for
from bss_gui.workflow.measure.means import mean_curve, strongest, typical_local
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.planning import outline, settled
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.shares import shares_of

REPLICAS = 100


@dataclass(frozen=True)
class Number:
    value: float | None
    error: float | None = None  # One standard deviation, if the curve has points to spare.
    blank: str = ""  # Why there is no value.


@dataclass(frozen=True, eq=False)
class Numbers:
    """Those of one source, region or voxel."""

    name: str
    colour: str
    quantities: tuple[Quantity, ...]
    numbers: Mapping[str, Number]
    doubt: str = ""  # Why the values may be further off than their errors say.


def curve_numbers(
    measurement: Measurement, curve: np.ndarray, local: Local, name: str, colour: str = ""
) -> Numbers:
    """Errors are the spread of refits to the fitted curve, with noise as large as its residual."""
    found, quantities = measurement.estimate(curve[:, None], local), measurement.fitter.quantities
    errors = {}
    if not found.reasons[QUALITY][0]:
        with np.errstate(all="ignore"):
            fitted = found.curves()
        freedom = max(len(curve) - min(len(quantities), 4) - 1, 1)
        noise = np.linalg.norm(curve - fitted[:, 0]) / math.sqrt(freedom)
        replicas = fitted + noise * np.random.default_rng(0).normal(size=(len(curve), REPLICAS))
        refits = measurement.estimate(replicas, local.repeated(REPLICAS))
        if (solved := refits.reasons[QUALITY] == 0).sum() > 1:
            for key, values in refits.values.items():
                errors[key] = float(np.ptp(np.percentile(values[solved], [16, 84])) / 2)

    def number(key: str) -> Number:
        if reason := found.reasons[key][0]:
            return Number(None, blank=Blank(reason).reason)
        return Number(float(found.values[key][0]), errors.get(key))

    return Numbers(name, colour, quantities, {q.name: number(q.name) for q in quantities})


def source_numbers(result: Result, measurement: Measurement | None = None) -> list[Numbers]:
    """The fit of each source's signature. Without a measurement, the model that the scan suggests.

    Partial volumes add in signal, so this holds for a tissue that is pure in few voxels.
    """
    measurement = measurement or _implied(result)
    if measurement is None:
        return []
    curves, rows = _signatures(result, measurement), []
    quantities, artery = measurement.fitter.quantities, _artery_source(result, measurement)
    for i, (name, colour) in enumerate(zip(result.names, result.colours, strict=True)):
        if curves is None or i == artery:
            blank = Number(None, blank=(Blank.NO_CURVE if curves is None else Blank.ARTERY).reason)
            rows.append(Numbers(name, colour, quantities, {q.name: blank for q in quantities}))
            continue
        report_progress(i / len(result.names), "Measuring the sources")
        local = Local()
        if measurement.request.t10_map is not None or measurement.request.b1_map is not None:
            local = typical_local(measurement.setup, strongest(result.sources[i], 200))
        row = curve_numbers(measurement, curves[:, i], local, name, colour)
        if any(number.value is not None for number in row.numbers.values()):
            doubt = separation_doubt(result, i) or mixture_doubt(measurement, curves, i, local)
            row = replace(row, doubt=doubt)
        rows.append(row)
    return rows


def source_values(result: Result, measurement: Measurement) -> dict[str, np.ndarray]:
    rows = source_numbers(result, measurement)
    return {
        quantity.name: np.array([row.numbers[quantity.name].value for row in rows], float)
        for quantity in measurement.fitter.quantities
    }


def region_numbers(measurement: Measurement, regions: Sequence[Region]) -> list[Numbers]:
    """The fit of each region's mean curve, so that voxels too noisy for a number still count."""
    setup = measurement.setup
    return [
        curve_numbers(
            measurement,
            mean_curve(measurement.frames, region.voxels, setup.rows),
            typical_local(setup, np.flatnonzero(region.voxels)),
            region.name,
            region.colour,
        )
        for region in tracked(regions, "Measuring the regions")
    ]


def _implied(result: Result) -> Measurement | None:
    """A measurement without maps, by the scan's first model, if that lacks no constant."""
    models = models_for(result.inputs.corrected.acquisition)
    if not models or not result.fit.model.gives_amounts:
        return None
    try:
        setup = outline(
            MeasureRequest(model=models[0]), replace(result.inputs, mask=result.subject)
        )
        setup = settled(setup, result.inputs.corrected, result)
    except BssError:
        return None
    fitter = fitter_for(setup, result.data.acquisition)
    return Measurement(setup=setup, inputs=result.inputs, fitter=fitter)


def _signatures(result: Result, measurement: Measurement) -> np.ndarray | None:
    """(fitted channels, n) in the data's units, if the run can give that."""
    kept, channels, corrections = (
        result.kept_channels,
        measurement.setup.channels,
        result.corrections,
    )
    # Without its baseline, a curve in time still has its times. Any other has lost its shape.
    keeps_shape = measurement.setup.axis_kind == "time" or not corrections.baseline_frames
    is_signal = result.fit.model.gives_amounts and keeps_shape
    if result.mixing is None or not is_signal or not set(channels) <= set(kept):
        return None
    gains = 1 if corrections.gains is None else corrections.gains[:, None]
    return (result.mixing / gains)[[kept.index(channel) for channel in channels]]


def _artery_source(result: Result, measurement: Measurement) -> int | None:
    if measurement.artery_voxels is None or result.mixing is None:
        return None
    amounts = result.sources[:, measurement.artery_voxels].sum(1, keepdims=True)
    shares = shares_of(amounts, result.mixing)[:, 0]
    # An artery with no source of its own falls to a tissue's, which changes far less.
    curves = (
        result.mixing[:, shares.argmax()],
        mean_curve(result.prepared, measurement.artery_voxels),
    )
    own, blood = (np.ptp(curve) / (np.abs(curve).mean() + TINY) for curve in curves)
    return int(shares.argmax()) if shares.max() > 0.5 and own > 0.6 * blood else None
