"""Matching DICOM frames across slice positions to form volumes, and ordering the volumes."""

from collections.abc import Sequence
from dataclasses import replace

from bss_gui.core.acquisition import ScanParameters
from bss_gui.io.channels.axis import order_of, value_of, varied_parameters
from bss_gui.io.channels.roles import component_of
from bss_gui.io.channels.timing import elapsed_times
from bss_gui.io.formats.dicom.frames import Frame


def timed_parameters(frames: Sequence[Frame]) -> list[ScanParameters]:
    """The scan parameters of the frames at one slice position, with their times if known."""
    # A diffusion scan whose b-values were removed still has clock times, but is not a time series.
    lacks_b_values = all("DIFFUSION" in f.image_type and not f.parameters.b_value for f in frames)
    times = None if lacks_b_values else _elapsed_seconds(frames)
    if not times:
        return [frame.parameters for frame in frames]
    return [replace(f.parameters, time=time) for f, time in zip(frames, times, strict=True)]


def match_volumes(slices: Sequence[Sequence[Frame]]) -> list[list[Frame]]:
    """Sort the frames of each slice so that those of one volume have the same index.

    Scan parameters have priority over acquisition order, because the numbering of frames often
    differs between slices.
    """
    varied_kinds = varied_parameters(timed_parameters(slices[0]))

    def sort(frames: Sequence[Frame]) -> list[Frame]:
        def sort_key(index: int) -> tuple:
            frame, parameters = frames[index], frames[index].parameters
            image_kind = parameters.role, parameters.contrast or "", parameters.direction or ()
            settings = [value_of(parameters, kind) for kind in varied_kinds]
            return image_kind, settings, frame.counters.echo, keys[index]

        keys = _acquisition_keys(frames)
        return [frames[index] for index in sorted(range(len(frames)), key=sort_key)]

    return [sort(frames) for frames in slices]


def channel_order(first_frames: Sequence[Frame]) -> list[int]:
    """The order of the volumes as channels, given the first frame of each volume.

    Magnitude images come first. Volumes are sorted by the parameter that varies between them, such
    as echo time, and then by acquisition order.
    """
    keys = _acquisition_keys(first_frames)
    acquired = sorted(range(len(first_frames)), key=keys.__getitem__)
    order = [acquired[i] for i in order_of(timed_parameters([first_frames[i] for i in acquired]))]
    return sorted(order, key=lambda i: component_of(first_frames[i].parameters.role) != "magnitude")


def only_instances_differ(frames: Sequence[Frame]) -> bool:
    """Whether some of the frames can be told apart only by their instance numbers."""
    tags = {(f.parameters, f.diffusion_order, f.counters, f.clock, f.trigger) for f in frames}
    return len(tags) < len(frames)


def _elapsed_seconds(frames: Sequence[Frame]) -> list[float] | None:
    clocks, triggers = [f.clock for f in frames], [f.trigger for f in frames]
    return elapsed_times([frame.parameters for frame in frames], clocks, triggers)


def _acquisition_keys(frames: Sequence[Frame]) -> list[tuple]:
    """A key for each frame that sorts the frames in the order of acquisition."""
    times = _elapsed_seconds(frames) or [0.0] * len(frames)
    instances = [(frame.file.instance or 0, frame.number) for frame in frames]
    return [
        (f.diffusion_order, time, f.counters, f.clock or 0, f.trigger or 0, *instance)
        for f, time, instance in zip(frames, times, instances, strict=True)
    ]
