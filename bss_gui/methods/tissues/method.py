"""Tissue classification as a separation method, whose sources are class memberships.

The fitting code is imported on first use, to keep it out of the program's start-up time.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import MIN_REPRODUCIBILITY, Candidate, Fit, Repeatability
from bss_gui.core.model import Model
from bss_gui.core.parallel import one_blas_thread
from bss_gui.core.settings import build, setting
from bss_gui.methods.assessment.reproducibility import TOPIC
from bss_gui.methods.method import Method, Problem
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.tissues.description import describe_tissues
from bss_gui.methods.tissues.images import MaskedImages
from bss_gui.methods.tissues.model import DEFAULT_MAX_COUNT, MAX_COUNT, TissueModel

SPECTRUM_SAMPLES = 10_000  # The singular values are only plotted, so a sample is enough.


@dataclass(frozen=True)
class TissueSettings:
    max_tissues: int = setting(
        DEFAULT_MAX_COUNT,
        "Most tissues",
        "The largest number of tissues to find when the number of sources is automatic.",
        low=2,
        high=MAX_COUNT,
    )


# The last unsupervised fit of each dataset, with the problem that it solved. Each click that adds
# an example starts from this fit, and would be several times slower if it had to be repeated.
_unsupervised_fits: WeakKeyDictionary[Dataset, tuple[tuple[object, ...], TissueModel]] = (
    WeakKeyDictionary()
)


class Tissues(Method):
    label = "Tissue maps"
    help = (
        "For an exam of different MRI contrasts. Each map gives the probability that a voxel "
        "belongs to one tissue, and there can be more tissues than contrasts."
    )
    description = "a consensus [2] of Gaussian mixture models [1] of the voxels' intensities"
    citations = (
        "G. J. McLachlan and D. Peel. Finite Mixture Models. Wiley, 2000.",
        "A. Strehl and J. Ghosh. Cluster ensembles: a knowledge reuse framework for combining "
        "multiple partitions. Journal of Machine Learning Research 3, 583–617, 2002.",
    )
    scaling = "Each signature is the tissue's mean intensity in each channel."
    maps_description = (
        "The maps are class memberships, which sum to 1 in each voxel, and not linear abundances."
    )
    models = (TissueModel,)
    settings = TissueSettings
    known_signatures_as = "examples"
    libraries = (
        "bss_gui.methods.tissues.fitting",
        "scipy.sparse",
        "scipy.spatial",
        "scipy.optimize",
    )

    def fit(self, problem: Problem) -> Fit:
        return self.separate(problem)[0]

    def assess(self, problem: Problem, model: Model, candidate: Candidate | None = None) -> Fit:
        return self.separate(problem, model)[0]

    def compute_maps(self, problem: Problem, model: Model) -> np.ndarray:
        assert isinstance(model, TissueModel)
        return model.memberships(problem.data.values, problem.mask, problem.data.spacing)

    def for_other_data(self, model: Model) -> Model:
        assert isinstance(model, TissueModel)
        return model.for_other_subjects()

    def without_marks(self, model: Model) -> Model:
        assert isinstance(model, TissueModel)
        return model.without_marks()

    @one_blas_thread()
    def separate(self, problem: Problem, model: Model | None = None) -> tuple[Fit, np.ndarray]:
        """The maps are a by-product of the fit, so both are computed together."""
        data = problem.data
        if data.is_signal:
            raise BssError("Tissue maps need images, and these are signals. Choose CAMNS or MCCA.")
        if model is None:
            fitted, maps = _fit(problem)
            return _describe(problem, fitted, maps, _reproducibility(fitted)), maps
        assert isinstance(model, TissueModel)
        if problem.examples:
            model, maps = _add_examples(problem, model, max_count=None)
        else:
            maps = self.compute_maps(problem, model)
        # The model may come from another scan, whose intensities say nothing about this one.
        images = MaskedImages.from_arrays(data.values, problem.mask, data.spacing)
        model = model.with_intensities(images, maps, problem.fit_mask)
        return _describe(problem, model, maps, None), maps


def _fit(problem: Problem) -> tuple[TissueModel, np.ndarray]:
    from bss_gui.methods.tissues.fitting import fit_tissues

    data, mask, values = problem.data, problem.mask, problem.data.values
    limit = build(TissueSettings, problem.settings).max_tissues
    masks = (None if each is None else each.tobytes() for each in (mask, problem.fit_mask))
    key = (problem.n_sources, limit, problem.seed, *map(hash, masks))
    earlier_key, model = _unsupervised_fits.get(data, ((), None))
    if model is None or key != earlier_key or not problem.examples:
        model, maps = fit_tissues(
            values,
            mask,
            data.spacing,
            fit_mask=problem.fit_mask,
            count=problem.n_sources,
            max_count=limit,
            shared_gain=bool(data.acquisition.is_series),
            seed=problem.seed,
        )
        _unsupervised_fits[data] = key, model
        if not problem.examples:
            return model, maps
    return _add_examples(problem, model, max_count=problem.n_sources or limit)


def _add_examples(
    problem: Problem, model: TissueModel, max_count: int | None
) -> tuple[TissueModel, np.ndarray]:
    from bss_gui.methods.tissues.examples import add_examples

    return add_examples(
        model,
        problem.data.values,
        problem.mask,
        problem.data.spacing,
        examples=problem.examples,
        counter_examples=problem.counter_examples or None,
        max_count=max_count,
    )


def _describe(
    problem: Problem,
    model: TissueModel,
    maps: np.ndarray,
    reproducibility: Repeatability | None,
) -> Fit:
    data, foreground = problem.data, np.asarray(maps.any(0))
    samples = data.samples(spread_positions(foreground, data.n_samples, SPECTRUM_SAMPLES), float)
    spectrum = np.linalg.svd(np.nan_to_num(samples), compute_uv=False)
    n_examples = len(problem.examples)
    description = f"{n_examples} of the tissues were learned from marked voxels."
    return Fit(
        model=model,
        summary=f"{model.n_sources} tissues",
        description=description if n_examples else "",
        spectrum=spectrum / (spectrum[0] or 1),
        foreground=foreground,
        checks=(reproducibility.check,) if reproducibility else (),
        repeatability=reproducibility,
        known_sources=tuple(range(n_examples)),
        source_descriptions=tuple(describe_tissues(model, data.channel_names)),
    )


def _reproducibility(model: TissueModel) -> Repeatability:
    correlations = model.reproducibility
    unstable = tuple(np.flatnonzero(correlations < MIN_REPRODUCIBILITY).tolist())
    if not unstable:
        finding = (
            "Every tissue is reproducible: two independent halves of the fit give maps that "
            f"correlate at {np.floor(100 * correlations.min()) / 100:.2f} or more."
        )
        return Repeatability(None, None, Check(TOPIC, "good", finding), correlations)
    listed = ", ".join(f"{source_name(i)} ({correlations[i]:.2f})" for i in unstable)
    finding = (
        f"Two independent halves of the fit correlate at less than {MIN_REPRODUCIBILITY} on these "
        f"tissues, so their maps could change in another fit: {listed}."
    )
    advice = (
        "If one of them matters to you, click in a few more typical parts of it with Add tissue in "
        "the Regions tab."
    )
    return Repeatability(
        None, None, Check(TOPIC, "warning", finding, advice, unstable), correlations
    )
