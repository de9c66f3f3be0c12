"""Settling what a request leaves open: channels, constants, baseline, artery and delay."""

from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Prepared
from bss_gui.core.result import Result
from bss_gui.core.words import first_few
from bss_gui.methods.quantities.baseline import (
    FEWEST_FOR_NOISE,
    baseline_length,
    baseline_levels,
    onset_frame,
    shared_noise,
    unsteady_frames,
)
from bss_gui.methods.quantities.bolus_tracking import common_shape
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS, channels_for
from bss_gui.methods.quantities.estimates import variation
from bss_gui.methods.quantities.inversion import is_look_locker
from bss_gui.methods.quantities.uptake import common_sign
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.workflow.measure.artery import with_artery
from bss_gui.workflow.measure.assumptions import constants_for, takes_b1
from bss_gui.workflow.measure.fitters import contrast_for, fitter_for, kinetics_for
from bss_gui.workflow.measure.measurement import MeasureSetup
from bss_gui.workflow.measure.request import MeasureRequest

SAMPLE_VALUES = 200_000
LIVELIEST = 0.03  # The share of the voxels that change most, which see the bolus first.
SHARED_CURVES, DELAY_FRAMES = 150, 200
FEWEST_FOR_SIGN = 10  # Fewer curves than this may be unrelated, as in a table.
SLOW_FRAMES = 7.5  # Seconds. Frames further apart miss the first pass.


def check_request(request: MeasureRequest, data: Dataset) -> None:
    """Raise a BssError if the model or its constants cannot suit the data. No value is read."""
    kind = channels_for(request.model, data.acquisition)[0]
    for role, given in {"T1": request.t10_map, "B1": request.b1_map}.items():
        if given is not None and given.shape != data.grid:
            raise BssError(f"The {role} map is {given.shape}, but one channel is {data.grid}.")
    if request.b1_map is not None and not takes_b1(request, kind):
        raise BssError("A B1 map corrects flip angles, and this model uses none. Leave it out.")
    constants_for(request, data.acquisition)


def outline(request: MeasureRequest, inputs: Prepared) -> MeasureSetup:
    """Choose the channels and take the constants that the user and the files give."""
    data, kept, corrections = inputs.data, inputs.kept_channels, inputs.corrections
    check_request(request, inputs.corrected)
    blank = _blank_channels(inputs, bool(request.constants.get("is_concentration")))
    usable = [channel for channel in kept if channel not in blank]
    acquisition = data.acquisition.with_channels(usable)
    try:
        kind, rows = channels_for(request.model, acquisition)
    except BssError as error:
        raise BssError(f"{_blank_finding(blank)} {error}") from None
    values = np.array([getattr(acquisition.channels[row], kind) for row in rows], float)
    if kind == "time":
        values -= min(data.acquisition.values(kind) or ())
    setup = MeasureSetup(
        request=request,
        constants=constants_for(request, acquisition),
        axis_kind=kind,
        channels=tuple(usable[row] for row in rows),
        axis_values=tuple(values.tolist()),
        kept_channels=tuple(kept),
        corrections=Corrections(
            motion=corrections.motion,
            dark_levels=corrections.dark_levels,
            filter_sections=corrections.filter_sections,
        ),
        mask=inputs.mask,
    )
    return replace(setup, checks=_cautions(setup, blank))


def _blank_channels(inputs: Prepared, is_concentration: bool) -> list[int]:
    """The kept channels in which every value is zero or missing, as after a failed acquisition."""
    data = inputs.data
    # Zero is an ordinary value for a concentration before the bolus, and in a table of curves.
    zero_is_blank = not (is_concentration or data.is_signal)

    def has_signal(values: np.ndarray) -> np.ndarray:
        return np.isfinite(values) & ((values != 0) | (not zero_is_blank))

    # A small sample clears almost every channel, so that few have to be read in full.
    cleared = has_signal(data.samples(spread_positions(None, data.n_samples, 100))).any(1)
    blank = [i for i in inputs.kept_channels if not (cleared[i] or has_signal(data.read(i)).any())]
    return blank if len(blank) < len(inputs.kept_channels) else []


def _blank_finding(blank: list[int]) -> str:
    listed = first_few([channel + 1 for channel in blank])
    return f"Channels in which every value is zero or missing were left out of the fit: {listed}."


def settled(setup: MeasureSetup, frames: Dataset, result: Result | None) -> MeasureSetup:
    """The outline, completed from an even sample of the curves."""
    count = int(np.clip(SAMPLE_VALUES // frames.n_channels, 300, 4000))
    positions = spread_positions(setup.mask, frames.n_samples, count)
    curves = frames.samples(positions, float)[setup.rows]
    whole = np.isfinite(curves).all(0)
    if not whole.any():
        raise BssError("Every voxel misses a value. Leave out the channels that are empty.")
    curves, positions = curves[:, whole], positions[whole]
    if skipped := _spoilt_channels(setup, curves.mean(1)):
        setup, curves = _without_first(setup, skipped), curves[skipped:]
    if setup.axis_kind == "inversion_time" and setup.constants.look_locker is None:
        found = is_look_locker(np.array(setup.axis_values), curves)
        setup = replace(setup, constants=replace(setup.constants, look_locker=found))
    if setup.axis_kind != "time":
        return _with_noise(setup, frames, curves, positions)
    if len(curves) < FEWEST_FOR_NOISE:
        setup = replace(setup, noise=shared_noise(curves))
    liveliest = np.argsort(-variation(curves), kind="stable")
    lively = curves[:, liveliest[: max(int(LIVELIEST * len(liveliest)), 1)]]
    means = curves.mean(1), lively.mean(1)
    setup = _with_baseline(setup, min(map(baseline_length, means)))
    if not SIGNAL_MODELS[setup.request.model].contrast:
        sign = common_sign(lively, setup.constants.baseline_frames or 1)
        setup = replace(setup, bolus_sign=sign * (lively.shape[1] >= FEWEST_FOR_SIGN))
    else:
        setup = with_artery(setup, frames, result, min(map(onset_frame, means)))
        half = liveliest[: len(liveliest) // 2 + 1]
        some = half[:: len(half) // SHARED_CURVES + 1]
        setup = _with_shared_constants(setup, curves[:, some], positions[some])
    return setup


def _spoilt_channels(setup: MeasureSetup, mean: np.ndarray) -> int:
    if setup.axis_kind == "echo_time":  # Stimulated echoes lift all but the first.
        return int(len(mean) > 3 and mean[0] < mean[1] > mean[2])
    is_open = setup.constants.baseline_frames is None and not setup.constants.is_concentration
    return unsteady_frames(mean) if setup.axis_kind == "time" and is_open else 0


def _without_first(setup: MeasureSetup, count: int) -> MeasureSetup:
    finding = (
        "The first echo is weaker than the second, and was left out."
        if setup.axis_kind == "echo_time"
        else f"The signal settles after frame {count}, so the fit starts there."
    )
    return replace(
        setup,
        channels=setup.channels[count:],
        axis_values=setup.axis_values[count:],
        checks=(*setup.checks, Check("Channels", "note", finding)),
    )


def _with_noise(
    setup: MeasureSetup, frames: Dataset, curves: np.ndarray, positions: np.ndarray
) -> MeasureSetup:
    """From the residuals. Fits that have none keep the noise of the air."""
    with np.errstate(all="ignore"):
        found = fitter_for(setup, frames.acquisition).fit(curves, setup.local(positions))
    if found.scatter is None or not (usable := found.scatter[curves.any(0)]).size:
        return setup
    return replace(setup, noise=float(np.median(usable)))


def _with_baseline(setup: MeasureSetup, counted: int) -> MeasureSetup:
    frames = len(setup.channels)
    count = setup.constants.baseline_frames or min(counted, frames - 2)
    if count > frames - 2:
        raise BssError(
            f"A baseline of {count} frames leaves too few of the {frames} after it. Count "
            "only the frames before the contrast agent arrives."
        )
    return replace(setup, constants=replace(setup.constants, baseline_frames=count))


def _with_shared_constants(
    setup: MeasureSetup, curves: np.ndarray, positions: np.ndarray
) -> MeasureSetup:
    """The delay, or the shape of the transit times, that is fitted once for the whole scan."""
    constants, is_dsc = setup.constants, setup.request.model == "dsc"
    with np.errstate(all="ignore"):
        if contrast := contrast_for(setup.request.model, constants, constants.t10):
            level = baseline_levels(curves, constants.baseline_frames or 1)[0]
            curves = contrast.concentration(curves / level, setup.local(positions))
        curves = curves[:, np.isfinite(curves).all(0)]
        if is_dsc and constants.transit_shape is None and setup.input_function:
            shape = common_shape(np.array(setup.axis_values), setup.input_function, curves)
            constants = replace(constants, transit_shape=shape)
        elif not is_dsc and constants.delay is None and not constants.fit_delay:
            some = slice(None, None, len(curves) // DELAY_FRAMES + 1)
            fitter = kinetics_for(replace(setup, axis_values=setup.axis_values[some]), None)
            constants = replace(constants, delay=fitter.common_delay(curves[some]))
    return replace(setup, constants=constants)


def _cautions(setup: MeasureSetup, blank: list[int]) -> tuple[Check, ...]:
    request, checks = setup.request, []
    if blank:
        checks.append(Check("Channels", "note", _blank_finding(blank)))
    if others := sorted(set(setup.kept_channels) - {*setup.channels, *blank}):
        listed = first_few([channel + 1 for channel in others])
        finding = f"Channels that differ in a second way were left out: {listed}."
        checks.append(Check("Channels", "note", finding))
    if setup.axis_kind == "flip_angle" and request.b1_map is None:
        finding = "There is no B1 map. A flip angle that is 10% off makes T1 about 20% off."
        checks.append(Check("B1", "note", finding, "Give a B1 map, above all at 3 T."))
    step = float(np.median(np.diff(setup.axis_values)))
    if SIGNAL_MODELS[request.model].contrast == "t1" and step > SLOW_FRAMES:
        finding = f"Frames {step:.3g} s apart miss the first pass, so Ktrans may be 20 to 50% off."
        checks.append(Check("Frames", "note", finding))
    return tuple(checks)
