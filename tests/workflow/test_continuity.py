from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from bss_gui.core.display import Style
from bss_gui.workflow.continuity import carried_styles, next_run, run_title
from bss_gui.workflow.workspace import Run, Workspace


@pytest.fixture(scope="module")
def result():
    return bss_gui.separate(bss_gui.example("perfusion"), "camns", n_sources=3)


def named(result):
    labels = {"names": ("Body", "Rim", "Core"), "colours": ("#111111", "#222222", "#333333")}
    return Workspace(result.data, runs=(Run(1, replace(result, **labels), (2,)),), current=1)


def test_sources_keep_their_place_name_colour_and_hiding(result):
    workspace = named(result)
    run = next_run(workspace, result.reordered([2, 0, 1]))
    assert (run.number, run.hidden) == (2, (2,))
    assert run.result.names == workspace.run.result.names
    assert run.result.colours == workspace.run.result.colours
    np.testing.assert_array_equal(run.result.sources, result.sources)
    np.testing.assert_array_equal(run.result.mixing, result.mixing)


def test_limits_and_colour_maps_follow_a_source_to_the_next_run(result):
    workspace, style = named(result), Style((1, 2), 1.5, "magma")
    run = next_run(workspace, result.reordered([2, 0, 1]))
    styles = carried_styles(workspace, run, {"run/1/source/1": style})
    assert styles == {"run/1/source/1": style, "run/2/source/1": style}
    corrections = replace(result.corrections, gains=np.ones(24))
    rescaled = replace(result, inputs=replace(result.inputs, corrections=corrections))
    styles = carried_styles(workspace, next_run(workspace, rescaled), {"run/1/source/1": style})
    assert styles["run/2/source/1"] == Style(colour_map="magma")


def test_a_new_source_takes_nothing_over_and_a_lost_one_comes_back(result, rng):
    sources = result.sources.copy()
    sources[2] = rng.random(sources[2].shape)
    workspace = named(result)
    second = next_run(workspace, replace(result, sources=sources))
    assert (second.result.names, second.hidden) == (("Body", "Rim", "Source 1"), ())
    assert len({*second.result.colours, "#333333"}) == 4
    third = next_run(replace(workspace, runs=(*workspace.runs, second), current=2), result)
    assert (third.result.names[2], third.hidden) == ("Core", (2,))


def test_a_known_signature_names_its_source_whatever_it_was_called(result):
    fit = replace(result.fit, known_sources=(0,))
    held = replace(result, fit=fit, names=("Core", "Source 2", "Source 3"))
    assert next_run(named(result), held).result.names == ("Core", "Rim", "Source 1")


def test_runs_that_differ_have_different_titles(result):
    mask = result.sources[0] > 0
    changes = [{}, *({"inputs": replace(result.inputs, mask=m)} for m in (mask, ~mask))]
    changes += [{"adjusted": True}, {"fit_mask": mask}]
    changes += [
        {"settings": {**result.settings, **new}} for new in ({"seed": 4}, {"denoise": True})
    ]
    runs = [Run(1, replace(result, **change)) for change in changes]
    titles = [run_title(run, runs) for run in runs]
    assert titles[0] == "1. CAMNS, 3 sources"
    assert len(set(titles)) == len(runs)


def test_a_mark_for_removal_follows_its_source_and_no_other(result, rng):
    workspace = Workspace(result.data, runs=(Run(1, result, removed=(2,)),), current=1)
    run = next_run(workspace, result.reordered([2, 0, 1]))
    np.testing.assert_array_equal(run.result.sources[list(run.removed)], result.sources[[2]])
    sources = result.sources.copy()
    sources[2] = rng.random(sources[2].shape)
    assert next_run(workspace, replace(result, sources=sources)).removed == ()
