"""Adapts a jointly fitted model to one subject's frame or echo times and channel means."""

from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.methods.joint.channels import Channels, channels_of, interpolate_curves
from bss_gui.methods.joint.pool import channel_offsets
from bss_gui.methods.joint.profile import align_bolus_arrival, profile_of
from bss_gui.methods.models.affine import AffineModel
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.even import spread_positions

EXTRAPOLATION_SAMPLES = 20_000
# The ridge penalty, relative to the mean energy of a source. A much weaker source has too little
# signal to extrapolate from, so its signature repeats its nearest known value.
RIDGE = 1e-3


def adapt_model(
    model: Model, fitted_channels: Channels, data: Dataset, foreground: np.ndarray | None
) -> Model:
    """Convert a model from the channels that it was fitted on to those of `data`."""
    subject_channels = channels_of(data)
    if model.gives_abundances and model.mixing is not None:
        profile = profile_of(data, foreground)
        subject_channels = align_bolus_arrival(profile, model.mixing, fitted_channels).channels
    if fitted_channels.is_same_as(subject_channels):
        return _centred(model, data, foreground) if isinstance(model, AffineModel) else model
    covered = fitted_channels.cover(subject_channels)
    if covered.sum() <= model.n_sources or not isinstance(model, NonNegativeModel | AffineModel):
        raise BssError(
            f"It has {channels_of(data)}, so the signatures of the study, which are for "
            f"{fitted_channels}, cannot be used on it. Check that it is the same kind of scan, or "
            "separate it alone."
        )
    mixing = interpolate_curves(model.mixing, fitted_channels, subject_channels)
    if isinstance(model, AffineModel):
        return _centred(model, data, foreground).with_mixing(mixing * covered[:, None])
    if (model.mixing >= 0).all():
        mixing = np.maximum(mixing, 0)
    weights = model.weights
    if weights is not None:
        limits = weights.min(), weights.max()
        weights = interpolate_curves(weights, fitted_channels, subject_channels).clip(*limits)
    model = replace(model, mixing=mixing, weights=weights)
    return model if covered.all() else _extrapolate_signatures(model, covered, data, foreground)


def _centred(model: AffineModel, data: Dataset, foreground: np.ndarray | None) -> AffineModel:
    return replace(model, unmixing=replace(model.unmixing, mean=channel_offsets(data, foreground)))


def _extrapolate_signatures(
    model: NonNegativeModel, covered: np.ndarray, data: Dataset, foreground: np.ndarray | None
) -> NonNegativeModel:
    """Estimate the signatures at the channels that the study does not cover, by ridge regression.

    The abundances come from the covered channels, and are regressed on the subject's other ones.
    """
    positions = spread_positions(foreground, data.n_samples, EXTRAPOLATION_SAMPLES)
    values = data.samples(positions, float)
    values = values[:, np.isfinite(values).all(0)]
    sources = model.with_mixing(model.mixing * covered[:, None]).apply(values).astype(float)
    gram, mixing = sources @ sources.T, model.mixing.copy()
    ridge = (RIDGE * np.trace(gram) / len(gram) or 1) * np.eye(len(gram))
    residual = values[~covered] - mixing[~covered] @ sources
    mixing[~covered] += np.linalg.solve(gram + ridge, sources @ residual.T).T
    return model.with_mixing(np.maximum(mixing, model.mixing.min(initial=0)))
