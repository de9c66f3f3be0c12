"""Turn a request into a `MeasureSetup`: the channels, the mask and the constants of a scan.

`frames` is the prepared data, which has only the kept channels, after any corrections.
"""

from dataclasses import replace

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import truncated_list
from bss_gui.core.prepared import Prepared
from bss_gui.core.progress import tracked
from bss_gui.core.result import Result
from bss_gui.methods.quantities.catalogue import channels_for
from bss_gui.methods.quantities.dynamic import bolus_arrival_frame
from bss_gui.methods.quantities.estimates import SIGNIFICANCE_SDS
from bss_gui.methods.quantities.signal_model import REVISION
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.sampling.foreground import automatic_mask
from bss_gui.workflow.measure.aif import with_aif
from bss_gui.workflow.measure.measurement import MeasureSetup
from bss_gui.workflow.measure.request import SEQUENCE_PARAMETERS, MeasureRequest, constants_for

# The constants that all voxels share are estimated from a sample of about this many values.
SAMPLE_VALUES, MIN_SAMPLE_VOXELS, MAX_SAMPLE_VOXELS = 200_000, 300, 4000
BACKGROUND_SAMPLE_VOXELS = 2000
MAX_ROUNDING_ERROR = 1e-3  # Slices whose parameters differ by a smaller fraction share one fitter.
# The median of the background of a magnitude image, in standard deviations of the noise.
RAYLEIGH_MEDIAN = 1.177


def initial_setup(request: MeasureRequest, inputs: Prepared) -> MeasureSetup:
    """Choose the channels to fit, and take the constants that the user and the files give."""
    data, kept = inputs.data, inputs.kept_channels
    blank = _blank_channels(inputs, request.options.constants.is_concentration)
    usable = [channel for channel in kept if channel not in blank]
    acquisition = data.acquisition.with_channels(usable)
    checks = _left_out_note("in which every value is zero or missing", blank)
    try:
        model, rows = channels_for(request.model, acquisition)
    except BssError as error:
        raise BssError(" ".join([*(check.finding for check in checks), str(error)])) from None
    channels = tuple(usable[row] for row in rows)
    unfitted = sorted(set(usable) - set(channels))
    checks += _left_out_note("that differ in a second acquisition parameter", unfitted)
    axis = np.array([getattr(acquisition.channels[row], model.axis_kind) for row in rows], float)
    constants = constants_for(request, acquisition)
    if model.axis_kind == "time" and (times := data.acquisition.values("time")):
        axis -= min(times)
        if constants.baseline_frames:
            # The user's count includes any blank frames, so it would now reach into the bolus.
            baseline = sorted(kept, key=times.__getitem__)[: constants.baseline_frames]
            count = constants.baseline_frames - len(set(baseline) & set(blank))
            constants = replace(constants, baseline_frames=max(count, 1))
    setup = MeasureSetup(
        request=request,
        constants=constants,
        axis_kind=model.axis_kind,
        channels=channels,
        axis_values=tuple(axis.tolist()),
        kept_channels=tuple(kept),
        mask=inputs.mask,
        revision=REVISION,
    )
    setup = _with_parameter_tables(setup, acquisition.with_channels(rows), data)
    return replace(setup, checks=(*checks, *model.checks(setup.context(data))))


def _with_parameter_tables(
    setup: MeasureSetup, acquisition: Acquisition, data: Dataset
) -> MeasureSetup:
    """Record the parameters in use that the files give for each channel or slice separately."""
    in_use = {setup.axis_kind, *setup.model.keywords_in_use(setup.context(data))}
    # This maps the name of each constant to the field of `ScanParameters` that gives it.
    fields = {name: name for name in (setup.axis_kind, *SEQUENCE_PARAMETERS) if name in in_use}
    if "saturation_delay" in fields:
        is_spin_echo = acquisition.constant("sequence") == "spin echo"
        # A spin echo without a preparation pulse recovers for one TR after each excitation.
        has_pulse = acquisition.constant("inversion_time") or not is_spin_echo
        fields["saturation_delay"] = "inversion_time" if has_pulse else "repetition_time"
    tables = {}
    for name, field in fields.items():
        is_axis = name == setup.axis_kind
        if not is_axis and setup.request.constants.get(name) is not None:
            continue
        by_slice = np.array(acquisition.slice_values(field, data.grid[0]) or [(0,)], float)
        if not np.allclose(by_slice, by_slice[0], rtol=MAX_ROUNDING_ERROR):
            tables[name] = by_slice
        elif not is_axis and len(set(values := acquisition.values(field) or ())) > 1:
            tables[name] = np.array([values], float)
    if setup.axis_kind in tables:
        setup = replace(setup, axis_values=tuple(tables[setup.axis_kind].mean(0).tolist()))
    return replace(setup, parameter_tables=tables)


def with_foreground_mask(setup: MeasureSetup, frames: Dataset) -> MeasureSetup:
    """Mask out the background, and estimate the noise from it unless the scan is dynamic."""
    mask = automatic_mask(frames)
    if not mask.any():
        return setup
    if setup.axis_kind == "time" or mask.all():
        return replace(setup, mask=mask)
    positions = spread_positions(~mask, frames.n_samples, BACKGROUND_SAMPLE_VOXELS)
    background = frames.samples(positions, float)[setup.rows]
    background = np.abs(background[:, np.isfinite(background).all(0)])
    noise = float(np.median(background, axis=1).min()) / RAYLEIGH_MEDIAN if background.size else 0.0
    if noise:
        # The automatic mask follows the mean signal, so it misses tissue that is bright in only a
        # few channels, such as tissue with a short T2.
        mask |= _bright_in_any_channel(frames, setup.rows, SIGNIFICANCE_SDS * noise)
    return replace(setup, mask=mask, noise=noise)


def calibrate(setup: MeasureSetup, frames: Dataset, result: Result | None) -> MeasureSetup:
    """Estimate the noise, the baseline, the AIF and whatever else the model needs from the data.

    `result` is needed only if the arterial input function (AIF) is to be found among its sources.
    """
    model = setup.model
    positions, curves = _sample_curves(setup, frames)
    count, finding = model.count_unusable_leading_channels(setup.context(frames), curves.mean(1))
    if count:
        curves = curves[count:]
        setup = setup.without_leading_channels(count)
        setup = replace(setup, checks=(*setup.checks, Check("Channels", "note", finding)))
    context, voxels = setup.context(frames), setup.voxel_parameters(positions)
    if setup.axis_kind in setup.parameter_tables:
        # The slices differ in their axis values, so only the one with the most samples is used.
        slices = np.unravel_index(positions, frames.grid)[0]
        largest = int(np.bincount(slices).argmax())
        context = replace(context, axis=np.array(setup.in_slice(largest).axis_values))
        curves, voxels = curves[:, slices == largest], voxels.take(slices == largest)
    # The sample may include background voxels, whose fits overflow and are then ignored.
    with np.errstate(all="ignore"):
        setup = setup.with_calibration(model.calibrate(context, curves, voxels))
        if model.contrast is None:
            return setup
        setup = with_aif(setup, model.contrast, frames, result, bolus_arrival_frame(curves))
        context = model.calibrate_with_aif(setup.context(frames), curves, voxels)
    return setup.with_calibration(context)


def _blank_channels(inputs: Prepared, is_concentration: bool) -> list[int]:
    """The kept channels in which every value is zero or missing, as after a failed acquisition."""
    data = inputs.data
    # Zero is an ordinary value for a concentration before the bolus, and in a table of curves.
    zero_is_valid = is_concentration or data.is_signal

    def has_signal(values: np.ndarray) -> bool:
        return bool((np.isfinite(values) & ((values != 0) | zero_is_valid)).any())

    # A small sample finds signal in almost every channel, so that few have to be read in full.
    sample = data.samples(spread_positions(None, data.n_samples, 100))
    suspects = [i for i in inputs.kept_channels if not has_signal(sample[i])]
    blank = [i for i in suspects if not has_signal(data.read(i))]
    return blank if len(blank) < len(inputs.kept_channels) else []


def _left_out_note(description: str, channels: list[int]) -> list[Check]:
    if not channels:
        return []
    numbers = truncated_list([channel + 1 for channel in channels])
    return [Check("Channels", "note", f"Channels {description} were left out: {numbers}.")]


def _bright_in_any_channel(frames: Dataset, rows: np.ndarray, threshold: float) -> np.ndarray:
    """Where most of a voxel's 3 × 3 neighbourhood exceeds the threshold in any of these rows."""
    from scipy import ndimage

    # With 9 for a bright voxel, the mean over a neighbourhood is its number of bright voxels.
    bright = np.empty(frames.grid, np.uint8)
    for chunk in tracked(list(frames.chunks()), "Finding the foreground"):
        bright.reshape(-1)[chunk] = 9 * (frames.samples(chunk)[rows].max(0) > threshold)
    return ndimage.uniform_filter(bright, 3, axes=(-2, -1)) > 4


def _sample_curves(setup: MeasureSetup, frames: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """An even sample of the complete voxels in the mask: flat positions, and (channels, n)."""
    count = int(np.clip(SAMPLE_VALUES // frames.n_channels, MIN_SAMPLE_VOXELS, MAX_SAMPLE_VOXELS))
    positions = spread_positions(setup.mask, frames.n_samples, count)
    curves = frames.samples(positions, float)[setup.rows]
    complete = np.isfinite(curves).all(0)
    if not complete.any():
        raise BssError("Every voxel has a missing value. Leave out the channels that are empty.")
    return positions[complete], curves[:, complete]
