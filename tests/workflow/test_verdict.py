import csv
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from scipy import ndimage, signal

import bss_gui
from bss_gui.cli import main
from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.methods.assessment.source_maps import check_maps
from bss_gui.workflow.separation import adjust
from tests.workflow.report.test_page import Page

MIXING = np.random.default_rng(1).random((10, 3))


def fields(seed=0, width=2.5):
    smooth = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(3, 72, 72)), (0, width, width)
    )
    return smooth / smooth.std()


def mixtures(mixing=MIXING, noise=0.02, seed=0):
    return np.random.default_rng(seed).normal(
        np.tensordot(mixing, np.maximum(fields(seed), 0), 1), noise
    )


@pytest.fixture(scope="module")
def result():
    found = bss_gui.separate(mixtures(), "camns", n_sources=3)
    assert found.verdict.state == "reliable"
    return found


def dragged(result, weights):
    mixing = result.mixing / result.mixing.sum(0)
    mixing[:, 0] = mixing @ weights
    return adjust(result, result.fit.model.with_mixing(mixing))


def with_warning(result, check):
    fit = replace(result.fit, checks=(*result.fit.checks, check))
    return replace(result, fit=fit, checks=(*result.checks, check))


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "weights", [(5, -2, -2), (0.2, 0.4, 0.4), (0.01, 0.99, 0), (1, 2, -2), (-1, 1, 1)]
)
def test_a_corner_dragged_somewhere_absurd_is_not_reliable_until_it_is_put_back(result, weights):
    absurd = dragged(result, weights)
    assert absurd.verdict.state != "reliable"
    assert adjust(absurd, result.fit.model).verdict.state == "reliable"


def test_a_small_drag_neither_raises_a_warning_nor_clears_one(result):
    assert dragged(result, (0.98, 0.01, 0.01)).verdict.state == "reliable"
    unstable = with_warning(result, Check("Reproducibility", "warning", "", sources=(1,)))
    once = dragged(unstable, (0.98, 0.01, 0.01))
    assert dragged(once, (0.98, 0.01, 0.01)).verdict.unreliable_sources == ("Source 2",)


def test_a_recipe_is_judged_on_the_data_that_it_is_applied_to(result, tmp_path):
    bss_gui.export(result, tmp_path)

    def state(mixing):
        data = Dataset(mixtures(mixing, seed=5))
        return bss_gui.run_recipe(tmp_path / "recipe.json", data, fixed=True).verdict.state

    assert state(MIXING) == "reliable"
    assert state(MIXING * [1, 1, 0]) == "reliable"
    assert state(MIXING[::-1]) == "unreliable"


def test_a_failed_registration_makes_the_result_unreliable_even_after_an_adjustment():
    failed = Corrections(checks=(Check("Registration", "warning", "It failed."),))
    found = bss_gui.separate(mixtures(), "camns", n_sources=3, corrections=failed)
    assert str(found.verdict) == "unreliable (registration)"
    assert adjust(found, found.fit.model).verdict == found.verdict


def test_noisy_maps_are_unreliable_unless_they_are_denoised(result):
    noisy = mixtures(noise=0.4)
    assert "Noise" in bss_gui.separate(noisy, model=result.fit.model).verdict.topics
    denoised = bss_gui.separate(noisy, model=result.fit.model, denoise=True)
    assert "Noise" not in denoised.verdict.topics


def test_a_source_that_hides_a_similar_one_is_named():
    mixing = MIXING.copy()
    mixing[:, 2] = mixing[:, 1] + 0.012 * (-1) ** np.arange(10)
    found = bss_gui.separate(mixtures(mixing, noise=0.04), "camns", n_sources=2)
    merged = np.corrcoef(found.mixing.T, mixing[:, 1])[-1, :2].argmax()
    assert found.verdict.unreliable_sources == (found.names[merged],)


def test_signals_that_are_still_mixed_are_found_by_their_coherence(rng):
    filters = [[1, -1.9 * np.cos(pole), 0.9025] for pole in (0.2, 0.6)]
    sources = np.array([signal.lfilter([1], a, rng.normal(size=6000)) for a in filters])
    data = np.array([[1, 0.6], [0.4, 1]]) @ (sources / sources.std(1, keepdims=True))
    found = bss_gui.separate(data, "mcca")
    assert found.verdict.state == "reliable"
    rotated = found.fit.model.with_mixing(found.mixing @ [[1, 1], [-1, 1]])
    assert "Coherence" in adjust(found, rotated).verdict.topics


def test_every_output_gives_the_same_verdict(result, tmp_path):
    partly = with_warning(result, Check("Overlap", "warning", "", sources=(1,)))
    partly = replace(partly, names=("Fat", "<Water>", "Blood"))
    assert "partly reliable: <Water> is unreliable" in repr(partly)
    assert "Partly reliable: <Water> is unreliable." in Page(partly, tmp_path).text
    bss_gui.export(partly, tmp_path / "out", sources=[2, 3])
    assert [list(row.values()) for row in rows(tmp_path / "out" / "verdict.csv")] == [
        ["<Water>", "unreliable", "Overlap", "partly reliable"],
        ["Blood", "reliable", "", "partly reliable"],
    ]


def test_tissue_maps_are_described_as_memberships_with_their_volumes(tmp_path, capsys, rng):
    labels = fields(width=5).argmax(0)
    values = rng.normal(np.array([[1, 2, 1.5], [2, 1, 1.1], [1.2, 1, 2]])[:, labels], 0.04)
    scan = nibabel.Nifti1Image(np.stack([values.T] * 2, 2), np.diag([1.0, 1, 5, 1]))
    nibabel.save(scan, tmp_path / "scan.nii")
    flags = ["--method", "tissues", "--sources", "3", "--report"]
    assert main(["separate", str(tmp_path / "scan.nii"), "--out", str(tmp_path / "o"), *flags]) == 0
    printed, report = capsys.readouterr().out, (tmp_path / "o" / "report.html").read_text("utf-8")
    tissues = rows(tmp_path / "o" / "tissues.csv")
    classes = nibabel.load(tmp_path / "o" / "sources.nii.gz").get_fdata().argmax(-1)
    volumes = [float(row["Volume (mL)"]) for row in tissues]
    assert volumes == pytest.approx(np.bincount(classes.ravel()) * 5 / 1000)
    assert "Verdict: reliable" in printed
    for text in (printed, report):
        assert "class memberships, not abundances" in text
        assert all(row["Contrast pattern"] in text for row in tissues)
        assert not any(word in text.lower() for word in ("polytope", "total variation", "denoise"))


def test_an_uncertain_tissue_is_named_and_one_that_a_subject_lacks_is_not():
    fit = bss_gui.separate(mixtures()[:3] + 1, "tissues", n_sources=3).fit
    maps = np.zeros((3, 72, 72))
    maps[:] = np.array([0.9, 0.08, 0.02])[:, None, None]
    maps[:, :3] = np.array([0.33, 0.37, 0.3])[:, None, None]

    def warned(is_given):
        checks = check_maps(Dataset(maps), fit, maps, is_given=is_given)
        return [check.sources for check in checks if check.level == "warning"]

    assert (warned(False), warned(True)) == ([(1, 2)], [(1,)])
    # A small, distinct tissue is not blamed for its faint membership everywhere else.
    maps[:, :3] = np.array([0.3, 0.68, 0.02])[:, None, None]
    assert warned(True) == []
