"""Matching the frames at one position with those at the next, and putting the volumes in order."""

from collections.abc import Sequence
from dataclasses import replace

from bss_gui.core.acquisition import ScanParameters
from bss_gui.io.channels.axis import order_of, value_of, varied
from bss_gui.io.channels.roles import component_of
from bss_gui.io.channels.timing import elapsed
from bss_gui.io.formats.dicom.frames import Frame


def timed(frames: Sequence[Frame]) -> list[ScanParameters]:
    """The parameters of frames at one position, with their times if a tag gives them."""
    # Without its b-values a diffusion scan still has clock times, but they are not what changes.
    is_bare = all("DIFFUSION" in f.image_type and not f.parameters.b_value for f in frames)
    times = None if is_bare else _seconds(frames)
    pairs = zip(frames, times or (), strict=False)
    return [replace(f.parameters, time=t) for f, t in pairs] or [f.parameters for f in frames]


def volumes_of(slices: Sequence[Sequence[Frame]]) -> list[list[Frame]]:
    """The frames of each slice, sorted so that those of one volume have the same index.

    What a frame is counts before when it came, since numbering often differs between slices.
    """
    kinds = varied(timed(slices[0]))

    def sort(frames: Sequence[Frame]) -> list[Frame]:
        def rank(index: int) -> tuple:
            frame, parameters = frames[index], frames[index].parameters
            what = parameters.role, parameters.contrast or "", parameters.direction or ()
            settings = [value_of(parameters, kind) for kind in kinds]
            return what, settings, frame.counters.echo, moments[index]

        moments = _moments(frames)
        return [frames[index] for index in sorted(range(len(frames)), key=rank)]

    return [sort(frames) for frames in slices]


def in_order(firsts: Sequence[Frame]) -> list[int]:
    """The indices of volumes, given by their first frames, as the channels should run."""
    moments = _moments(firsts)
    acquired = sorted(range(len(firsts)), key=moments.__getitem__)
    order = [acquired[index] for index in order_of(timed([firsts[index] for index in acquired]))]
    return sorted(
        order, key=lambda index: component_of(firsts[index].parameters.role) != "magnitude"
    )


def only_instances_differ(frames: Sequence[Frame]) -> bool:
    tags = {(f.parameters, f.diffusion_order, f.counters, f.clock, f.trigger) for f in frames}
    return len(tags) < len(frames)


def _seconds(frames: Sequence[Frame]) -> list[float] | None:
    clocks, triggers = [f.clock for f in frames], [f.trigger for f in frames]
    return elapsed([frame.parameters for frame in frames], clocks, triggers)


def _moments(frames: Sequence[Frame]) -> list[tuple]:
    """Keys that sort frames as they were acquired."""
    times = _seconds(frames) or [0.0] * len(frames)
    return [
        (
            f.diffusion_order,
            time,
            f.counters,
            f.clock or 0,
            f.trigger or 0,
            f.file.instance or 0,
            f.place,
        )
        for f, time in zip(frames, times, strict=True)
    ]
