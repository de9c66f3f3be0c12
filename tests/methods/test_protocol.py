"""What the separation step gives a method, and what it reports of the fit."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import ndimage

import bss_gui
from bss_gui import BssError, Dataset
from bss_gui.core.fit import Fit
from bss_gui.core.prepared import Prepared
from bss_gui.methods.default import default_method
from bss_gui.methods.method import Method
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.report.wording import methods_paragraph
from bss_gui.workflow.separation import adjust, separate_prepared, with_candidate
from bss_gui.workflow.signatures import known_signatures
from tests.methods.camns.mixtures import GRID, blobs, mixed

SETTINGS = {"n_sources": None, "denoise": False, "seed": 0}


@dataclass(frozen=True)
class NoSettings:
    pass


class Smoothing(Method):
    """A method that learns from example voxels, and whose maps depend on their neighbours."""

    settings, models, known_signatures_as = NoSettings, (NonNegativeModel,), "examples"

    def fit(self, problem):
        curves = [problem.data.values[:, voxels].mean(1) for voxels in problem.examples]
        return self.assess(problem, NonNegativeModel(np.transpose(curves)))

    def assess(self, problem, model, candidate=None):
        return Fit(model=model, summary="", spectrum=np.ones(1))

    def compute_maps(self, problem, model):
        return ndimage.uniform_filter(super().compute_maps(problem, model), (1, 5, 5))


def test_a_method_can_take_example_voxels_and_compute_its_own_maps(rng, monkeypatch):
    monkeypatch.setitem(METHODS, "smoothing", Smoothing())
    sources = blobs(rng, 2)
    inputs = Prepared.as_loaded(Dataset(mixed(rng, sources)))
    known = known_signatures([sources[0] > 2 * sources[1], sources[1] > 2 * sources[0]])
    result = separate_prepared(inputs, "smoothing", SETTINGS, known=known)
    voxelwise = result.fit.model.apply(inputs.data.samples(slice(None))).reshape(2, *GRID)
    expected = ndimage.uniform_filter(voxelwise, (1, 5, 5))
    np.testing.assert_allclose(result.sources, expected, atol=1e-4)
    np.testing.assert_array_equal(adjust(result, result.fit.model).sources, result.sources)
    with pytest.raises(BssError, match="needs a region"):
        separate_prepared(inputs, "smoothing", SETTINGS, known=known_signatures(np.ones(10)))


@pytest.mark.parametrize("noise", ["photon", "unequal units"])
@pytest.mark.parametrize("method", ["camns", "nmf", "ica", "mcca"])
def test_weighting_is_reported_only_if_the_fit_used_it(rng, method, noise):
    if noise == "photon":
        values = rng.poisson(100 * mixed(rng, blobs(rng, 2), noise=0))
    else:
        values = mixed(rng, blobs(rng, 2)) * np.repeat([1, 1000], 5)[:, None, None]
    result = bss_gui.separate(values, method, n_sources=2)
    assert result.corrections.weights is not None
    is_used = method in ("camns", "nmf")
    for each in (result, adjust(result, result.fit.model)):
        paragraph = methods_paragraph(each)
        assert ("were weighted" in paragraph) == is_used
        assert ("noise variance" in paragraph) == (is_used and noise == "photon")
        assert any("weighted" in check.finding for check in each.checks) == is_used


@pytest.mark.parametrize(("example", "method"), [("perfusion", "camns"), ("saturating", None)])
def test_candidates_are_identified_by_key_and_not_by_name(example, method):
    result = bss_gui.separate(bss_gui.example(example), method)
    fit = result.fit
    assert len({each.key for each in fit.candidates}) == len(fit.candidates) > 1
    assert fit.candidate is fit.candidates[fit.chosen]
    renamed = tuple(replace(each, name="Same name") for each in fit.candidates)
    other = with_candidate(replace(result, fit=replace(fit, candidates=renamed)), 1)
    assert other.fit.candidate is renamed[1]
    assert adjust(other, other.fit.model, fit=other.fit).fit.candidate is None


@pytest.mark.parametrize("offset", [0, 0.2])
def test_nmf_refuses_negative_data(rng, offset):
    with pytest.raises(BssError, match="NMF needs non-negative data"):
        bss_gui.separate(offset - mixed(rng, blobs(rng, 2), noise=0), "nmf", n_sources=2)


@pytest.mark.parametrize(
    ("unit", "method"),
    [("SUV", "camns"), ("keV", "camns"), ("V", "kernel-mcca"), ("uV", "kernel-mcca")],
)
def test_only_volts_mark_a_signal_as_an_electrical_recording(rng, unit, method):
    values = rng.random((5, 3)) @ np.abs(rng.standard_normal((3, 4000))) + 5
    assert default_method(Dataset(values, sample_rate=10, channel_units=(unit,) * 5)) == method
