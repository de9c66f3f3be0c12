"""What holds for every method, with no code of its own outside its module."""

from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.methods.registry import METHODS
from bss_gui.methods.scoring import correlation_score
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.workspace import Run, Workspace

UNMIXING = [name for name, method in METHODS.items() if not method.gives_memberships]
only_unmixing = pytest.mark.parametrize("result", UNMIXING, indirect=True)


@pytest.fixture(scope="module", params=METHODS)
def result(request):
    pictures = bss_gui.example("pictures")
    data = bss_gui.Dataset(pictures.stored[:, ::3, ::3], truth=pictures.truth[:, ::3, ::3])
    return bss_gui.separate(data, request.param, n_sources=3)


@only_unmixing
def test_it_finds_overlaid_pictures(result):
    assert correlation_score(result.data.truth, result.sources) > 0.75


def test_it_exports_reports_repeats_and_reopens(result, tmp_path):
    bss_gui.export(result, tmp_path)
    bss_gui.write_report(result, tmp_path / "report.html")
    assert METHODS[result.method].citations[0][:20] in (tmp_path / "report.html").read_text("utf-8")
    np.testing.assert_array_equal(bss_gui.run_recipe(tmp_path, result.data).sources, result.sources)
    save_project(Workspace(result.data, runs=(Run(1, result),), current=1), tmp_path / "a.bssproj")
    opened = bss_gui.open_project(tmp_path / "a.bssproj").run.result
    np.testing.assert_array_equal(opened.sources, result.sources)
    assert opened.checks == result.checks


def test_its_model_needs_no_method(result):
    applied = bss_gui.separate(result.data, model=result.fit.model)
    np.testing.assert_allclose(applied.sources, result.sources, atol=1e-4)


@only_unmixing
def test_its_model_reorders_and_rebuilds(result):
    samples, model = result.prepared.samples(slice(500), float), result.fit.model
    sources = model.apply(samples)
    np.testing.assert_allclose(
        model.with_sources([2, 0, 1]).apply(samples), sources[[2, 0, 1]], atol=1e-4
    )
    if model.mixing is not None:
        np.testing.assert_allclose(model.rebuild(sources), samples, atol=0.05)


def test_a_model_of_another_kind_is_refused_with_the_methods_that_take_it():
    tones = bss_gui.example("saturating")
    model = bss_gui.separate(tones, "mcca").fit.model
    with pytest.raises(BssError, match="choose kernel-mcca or mcca or ica"):
        bss_gui.separate(tones, "camns", model=model)


@pytest.mark.parametrize("method", ["nmf", "ica"])
def test_second_opinions_count_the_sources_and_leave_out_the_air(method):
    data = bss_gui.example("perfusion")
    found = bss_gui.separate(replace(data, stored=data.stored[:, ::2, ::2]), method)
    assert len(found.sources) == 3
    assert 0.4 < found.fit.foreground.mean() < 0.7
