"""The preparation step that registers the contrasts of an exam to its reference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Registration, RegistrationOutcome
from bss_gui.core.dataset import Dataset, NativeImage
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.core.resampling import resample
from bss_gui.methods.exam import is_exam
from bss_gui.methods.preparation.description import describe_registration

TOPIC = "Registration"


def estimate_registration(
    data: Dataset, kept: Sequence[int], requested: bool | None
) -> Registration | None:
    """Register the kept channels, or return None if the step is off or does not apply.

    The reference stays the same even if it is left out, because masks are drawn on its grid.
    """
    if requested and data.is_signal:
        raise BssError("Registration is for images, and this is a signal. Separate without it.")
    if not (requested or (requested is None and is_exam(data))):
        return None
    from bss_gui.methods.preparation.rigid_registration import register_contrasts

    order = list(dict.fromkeys([data.reference_channel, *kept]))
    images = [_source_image(data, channel) for channel in order]
    results = register_contrasts(
        [image.values for image in images], [image.affine for image in images]
    )
    return Registration(
        reference=data.reference_channel,
        channels=tuple(results[order.index(channel)] for channel in kept),
    )


def apply_registration(data: Dataset, registration: Registration) -> Dataset:
    """Interpolate each moved channel once, from its own grid. `data` has the kept channels."""
    moved = [
        (channel, result.transform)
        for channel, result in enumerate(registration.channels)
        if result.outcome is RegistrationOutcome.MOVED
    ]
    if not moved:
        return data
    stored = np.array(data.read(dtype=np.float32))
    for channel, transform in tracked(moved, "Resampling the contrasts"):
        image = _source_image(data, channel)
        stored[channel] = resample(
            image.values, image.affine, (1, *data.grid)[-3:], _affine(data), transform=transform
        ).reshape(data.grid)
    return replace(data, stored=stored, slopes=None, intercepts=None, native_images=())


def registration_checks(
    registration: Registration, data: Dataset, kept: Sequence[int]
) -> tuple[Check, ...]:
    """A warning for each contrast that failed, and a summary of the others."""
    reference = data.channel_names[registration.reference]
    checks, moved = [], []
    for channel, result in zip(kept, registration.channels, strict=True):
        name = data.channel_names[channel]
        if result.outcome is RegistrationOutcome.MOVED:
            moved.append(f"{name} was {describe_registration(result, data)}")
        elif result.outcome is RegistrationOutcome.FAILED:
            left_out = tuple(i + 1 for i in range(data.n_channels) if i == channel or i not in kept)
            checks.append(
                Check(
                    TOPIC,
                    "warning",
                    f"{name} could not be registered to {reference}, so it stays where its file "
                    f"places it. {result.reason}",
                    f"Look at the alignment. If it is wrong, leave {name} out.",
                    remedy={"leave_out": left_out} if len(kept) > 2 else {},
                )
            )
    if moved:
        finding = f"To match {reference}, {'; '.join(moved)}."
        checks.append(Check(TOPIC, "good", finding))
    elif not checks:
        checks.append(Check(TOPIC, "good", f"The contrasts were already aligned with {reference}."))
    return tuple(checks)


def _source_image(data: Dataset, channel: int) -> NativeImage:
    """The channel as a volume that has not been interpolated yet."""
    if native := data.native_image(channel):
        return native
    values = data.read(channel, dtype=np.float32)
    return NativeImage(values.reshape((1, *data.grid)[-3:]), _affine(data))


def _affine(data: Dataset) -> np.ndarray:
    if data.affine is not None:
        return data.affine
    spacing = data.spacing or (1.0,) * len(data.grid)
    return np.diag([*(spacing[0], *spacing)[-3:], 1.0])
