"""The study's model at one subject's own frame or echo times, and about its own mean."""

from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.methods.joint.channels import Channels, channels_of, resampled
from bss_gui.methods.joint.pool import own_mean
from bss_gui.methods.joint.profile import aligned, profile_of
from bss_gui.methods.models.affine import AffineModel
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.even import spread_positions

EXTENSION_SAMPLES = 20_000
RIDGE = 1e-3  # A source with less than about this share of the energy keeps its last value.


def model_for(model: Model, old: Channels, data: Dataset, where: np.ndarray | None) -> Model:
    """The model at the channels of the data, whose subject lies in `where`."""
    new = channels_of(data)
    if model.gives_amounts and model.mixing is not None:
        new = aligned(profile_of(data, where), model.mixing, old).channels
    if old.are(new):
        return _centred(model, data, where) if isinstance(model, AffineModel) else model
    covered = old.cover(new)
    if covered.sum() <= model.n_sources or not isinstance(model, NonNegativeModel | AffineModel):
        raise BssError(
            f"It has {channels_of(data)}, so the signatures of the study, which are for {old}, "
            "cannot be used on it. Check that it is the same kind of scan, or separate it alone."
        )
    mixing = resampled(model.mixing, old, new)
    if isinstance(model, AffineModel):
        return _centred(model, data, where).with_mixing(mixing * covered[:, None])
    if (model.mixing >= 0).all():
        mixing = np.maximum(mixing, 0)
    weights = model.weights
    if weights is not None:
        weights = resampled(weights, old, new).clip(weights.min(), weights.max())
    model = replace(model, mixing=mixing, weights=weights)
    return model if covered.all() else _extended(model, covered, data, where)


def _centred(model: AffineModel, data: Dataset, where: np.ndarray | None) -> AffineModel:
    return replace(model, unmixing=replace(model.unmixing, mean=own_mean(data, where)))


def _extended(
    model: NonNegativeModel, covered: np.ndarray, data: Dataset, where: np.ndarray | None
) -> NonNegativeModel:
    """Where a subject's scan goes on longer than the study's, its own data gives the signatures."""
    values = data.samples(spread_positions(where, data.n_samples, EXTENSION_SAMPLES), float)
    values = values[:, np.isfinite(values).all(0)]
    sources = model.with_mixing(model.mixing * covered[:, None]).apply(values).astype(float)
    gram, mixing = sources @ sources.T, model.mixing.copy()
    ridge = (RIDGE * np.trace(gram) / len(gram) or 1) * np.eye(len(gram))
    unexplained = values[~covered] - mixing[~covered] @ sources
    mixing[~covered] += np.linalg.solve(gram + ridge, sources @ unexplained.T).T
    return model.with_mixing(np.maximum(mixing, model.mixing.min(initial=0)))
