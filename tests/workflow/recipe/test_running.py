import hashlib
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.result import checks_of
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.registry import METHODS
from bss_gui.methods.scoring import correlations
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.recipe.file import recipe_text, record_plan
from bss_gui.workflow.storage import fingerprint
from bss_gui.workflow.subject import Subject
from tests.workflow import studies
from tests.workflow.studies import NAMES, SIGNATURES, left_half, mixtures, named_run


def with_model(recipe, model):
    sources = replace(recipe.sources, model=model)
    return replace(recipe, separation=replace(recipe.separation, sources=sources))


def saved(result, folder):
    (folder / "recipe.json").write_text(recipe_text(record_plan(result)))
    return folder / "recipe.json"


def warnings_of(result):
    return " ".join(check.finding for check in checks_of(result) if check.level == "warning")


@pytest.mark.parametrize("method", METHODS)
def test_a_recipe_repeats_a_run_exactly(method, tmp_path):
    needs_images = METHODS[method].gives_abundances or METHODS[method].gives_memberships
    data = Dataset(mixtures()) if needs_images else studies.tones()
    mask = left_half() if needs_images else np.arange(data.n_samples) > 300
    first = bss_gui.separate(data, method, mask=mask, seed=5)
    again = bss_gui.run_recipe(saved(first, tmp_path), data)
    np.testing.assert_array_equal(again.sources, first.sources)
    assert (again.checks, again.settings, again.adjusted) == (first.checks, first.settings, False)
    assert recipe_text(record_plan(again)) == recipe_text(record_plan(first))


def test_an_adjusted_run_repeats_with_its_names_masks_and_import_choices(tmp_path):
    scan = studies.write_scan(tmp_path / "scan.nii")
    data = bss_gui.load(scan, channel_order=range(8, 0, -1))
    first = named_run(data, mask=left_half(), dark_level=2)
    again = bss_gui.run_recipe(saved(first, tmp_path), scan)
    np.testing.assert_array_equal(again.sources, first.sources)
    assert (again.names, again.colours, again.adjusted) == (NAMES, studies.COLOURS, True)


def test_the_saved_model_wins_if_a_fit_comes_out_otherwise():
    data = Dataset(mixtures())
    recipe = record_plan(bss_gui.separate(data, n_sources=3))
    model = NonNegativeModel(recipe.sources.model.mixing + 0.01)
    again = bss_gui.run_recipe(with_model(recipe, model), data)
    np.testing.assert_array_equal(again.mixing, model.mixing)
    assert "saved model" in again.checks[0].finding


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_refitted_sources_take_the_order_and_names_of_the_recipe(order):
    recipe = record_plan(named_run(mixtures(), order))
    result = bss_gui.run_recipe(recipe, mixtures(1, SIGNATURES + 0.03))
    assert result.names == tuple(NAMES[i] for i in order)
    assert correlations(studies.true_maps(1)[list(order)], result.sources).diagonal().min() > 0.99
    assert not result.adjusted
    assert "match" not in warnings_of(result)


def test_a_source_unlike_the_recipes_is_flagged():
    other = SIGNATURES.copy()
    other[:, 2] = [0, 1, 0, 1, 0, 1, 0, 1]
    result = bss_gui.run_recipe(record_plan(named_run(mixtures())), mixtures(1, other))
    assert "close match for Middle." in warnings_of(result)


def test_signatures_are_matched_across_different_frame_times():
    def timed(seed, kept):
        axis = ChannelAxis("time", tuple((100 * studies.STEPS[kept]).tolist()))
        return Dataset(mixtures(seed)[kept], axis=axis)

    recipe = record_plan(named_run(timed(0, slice(None))))
    result = bss_gui.run_recipe(recipe, timed(1, slice(1, None)))
    assert result.names == NAMES
    assert correlations(studies.true_maps(1), result.sources).diagonal().min() > 0.99
    unknown_times = bss_gui.run_recipe(recipe, mixtures(1)[1:])
    assert unknown_times.names[0] == "Source 1"
    assert "could not be matched" in warnings_of(unknown_times)


@pytest.mark.parametrize("method", ["mcca", "kernel-mcca"])
def test_signals_are_matched_too(method):
    first = bss_gui.separate(studies.tones(), method)
    swapped = with_model(record_plan(first), first.fit.model.with_sources([1, 0]))
    data = studies.tones(1)
    refitted, fixed = (bss_gui.run_recipe(swapped, data, fixed=fixed) for fixed in (False, True))
    assert correlations(refitted.sources, fixed.sources).diagonal().min() > 0.95
    assert correlations(first.sources, swapped.sources.model.apply(first.data.values))[0, 1] > 0.999


def test_fixed_signatures_stay_and_warn_of_other_echo_times():
    echoes = ChannelAxis("echo_time", tuple(range(10, 90, 10)))
    recipe = record_plan(named_run(Dataset(mixtures(), axis=echoes)))
    same = bss_gui.run_recipe(recipe, Dataset(mixtures(1), axis=echoes), fixed=True)
    np.testing.assert_allclose(same.sources, studies.true_maps(1), atol=0.01)
    assert "Echo time" not in warnings_of(same)
    later = Dataset(mixtures(1), axis=ChannelAxis("echo_time", tuple(range(20, 180, 20))))
    assert "Echo time" in warnings_of(bss_gui.run_recipe(recipe, later, fixed=True))


def test_a_mask_reaches_another_scan_only_on_request():
    recipe = record_plan(named_run(mixtures(), mask=left_half()))
    result = bss_gui.run_recipe(recipe, mixtures(1))
    assert result.mask is None
    assert "mask was made for other data" in warnings_of(result)
    for keywords, mask in (
        ({"reuse_masks": True}, left_half()),
        ({"mask": ~left_half()}, ~left_half()),
    ):
        result = bss_gui.run_recipe(recipe, mixtures(1), **keywords)
        np.testing.assert_array_equal(result.sources.any(0), mask)
        assert "other data" not in warnings_of(result)


def test_a_recipe_names_no_folder_and_no_scanner_file(tmp_path):
    studies.write_scan(tmp_path / "Doe" / "Roe" / "scan.nii")
    studies.write_scan(tmp_path / "Doe" / "Poe" / "scan.nii", seed=1)
    first = named_run(bss_gui.load(tmp_path / "Doe", series="Roe/scan.nii"))
    text = recipe_text(record_plan(first))
    assert "scan.nii" not in text
    assert "Doe" not in text and "Roe" not in text
    again = bss_gui.run_recipe(saved(first, tmp_path), tmp_path / "Doe")
    np.testing.assert_array_equal(again.sources, first.sources)
    for format in ("DICOM", "PAR/REC"):
        origin = Origin(files=(tmp_path / "Doe_1.ima",), format=format)
        assert "Doe" not in recipe_text(
            record_plan(named_run(Dataset(mixtures(), name="Doe", origin=origin)))
        )


def test_the_hash_sees_every_value_and_is_worked_out_once(monkeypatch):
    monkeypatch.setattr(fingerprint, "BLOCK_BYTES", 1000)
    values, last_changed = mixtures(), mixtures()
    last_changed.flat[-1] += 1
    data = Dataset(values)
    others = Dataset(last_changed), Dataset(values, slopes=[2] * 8), Dataset(values.reshape(8, -1))
    assert len({fingerprint.hash_of(one) for one in (data, *others)}) == 4
    known = fingerprint.hash_of(Dataset(values.copy(), name="Renamed"))
    monkeypatch.delattr(hashlib, "sha256")
    assert fingerprint.hash_of(data) == known


def test_a_given_model_refuses_another_number_of_sources():
    model = NonNegativeModel(SIGNATURES)
    with pytest.raises(bss_gui.BssError, match="fix the number of sources"):
        bss_gui.separate(Dataset(mixtures()), model=model, n_sources=2)


@pytest.mark.parametrize(("n_sources", "hidden"), [(3, (1,)), (2, ())])
def test_a_source_stays_hidden_only_if_the_sources_correspond(n_sources, hidden):
    data = Dataset(mixtures())
    recipe = record_plan(bss_gui.separate(data, n_sources=3))
    recipe = replace(recipe, separation=replace(recipe.separation, hidden=(1,)))
    assert run_plan(recipe.with_options(n_sources=n_sources), Subject(data)).run.hidden == hidden
