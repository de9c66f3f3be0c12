"""Registration and bias correction as steps of the preparation."""

from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.corrections import RegistrationOutcome
from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Preparation
from bss_gui.core.resampling import resample
from bss_gui.methods.exam import is_exam
from bss_gui.methods.preparation.description import correction_sentences
from bss_gui.methods.preparation.steps import prepare
from bss_gui.workflow.storage.project import open_project, save_project
from bss_gui.workflow.workspace import Workspace
from tests.methods.preparation.test_bias_field import phantom, random_fields

GRID = (1, 96, 96)


def as_exam(values, names=("T1w", "T2w", "PDw", "FLAIR", "DWI")):
    acquisition = replace(Acquisition.from_columns(contrast=names), is_series=False)
    return Dataset(values, affine=np.eye(4), channel_names=names, acquisition=acquisition)


@pytest.fixture(scope="module")
def example():
    return prepare(bss_gui.example("exam"), Preparation())


@pytest.fixture(scope="module")
def clean():
    return phantom(GRID[1:])[0][:, None].astype("f4")


def test_the_example_comes_to_match_its_true_tissues(example):
    def residual(data):
        inside = (data.truth.sum(0) > 0.5) & np.isfinite(data.values).all(0)
        values = data.values[:, inside].T
        return np.sqrt(np.linalg.lstsq(data.truth[:, inside].T, values)[1] / len(values))

    assert (residual(example.corrected) < 0.5 * residual(example.data)).all()
    assert "registered rigidly to T1w" in " ".join(correction_sentences(example))


def test_a_contrast_is_interpolated_once_from_its_own_grid(example):
    data, settings = example.data, Preparation(correct_bias=False)
    prepared = prepare(data, settings, replace(example.corrections, bias_fields=None))
    native, found = data.native_image(2), example.corrections.registration.channels[2]
    once = resample(native.values, native.affine, data.grid, data.affine, transform=found.transform)
    np.testing.assert_array_equal(prepared.corrected.values[2], once)
    assert replace(data, stored=2 * data.stored).native_image(2) is None


def test_the_reference_may_be_left_out(example):
    prepared = prepare(example.data, Preparation(leave_out=(1,), correct_bias=False))
    found, expected = (each.corrections.registration.channels[-1] for each in (prepared, example))
    np.testing.assert_array_equal(found.transform, expected.transform)


def test_a_reopened_project_repeats_the_preparation(example, tmp_path):
    save_project(Workspace(example.data, prepared=example), tmp_path / "exam.bssproj")
    project = open_project(tmp_path / "exam.bssproj")
    again = prepare(project.data, Preparation(), project.inputs.corrections)
    np.testing.assert_array_equal(again.corrected.values, example.corrected.values)


def test_aligned_and_uniform_contrasts_are_unchanged(clean):
    data = as_exam(clean)
    assert prepare(data, Preparation()).corrected is data


def test_both_steps_can_be_turned_off(example):
    settings = Preparation(register=False, correct_bias=False, correct_motion=False)
    assert prepare(example.data, settings).corrected is example.data


def test_a_failed_registration_is_a_warning(clean, rng):
    values = clean.copy()
    values[1] = values[1].max() * rng.random(GRID)
    done = prepare(as_exam(values), Preparation()).corrections
    assert done.registration.channels[1].outcome is RegistrationOutcome.FAILED
    (warning,) = (check for check in done.checks if check.level == "warning")
    assert warning.finding.startswith("T2w could not") and warning.remedy == {"leave_out": (2,)}


def test_a_quantitative_map_keeps_its_values(clean):
    data = as_exam(np.float32(clean * random_fields(GRID)), ("T1w", "ADC", "PDw", "FLAIR", "DWI"))
    corrected = prepare(data, Preparation(register=False)).corrected.values
    assert (corrected == data.values).all((1, 2, 3)).tolist() == [False, True, False, False, False]


def test_a_series_is_corrected_only_on_request_and_keeps_its_curves(clean):
    axis = ChannelAxis("echo_time", (10, 20, 30, 40, 50))
    data = Dataset(clean * random_fields(GRID)[0], affine=np.eye(4), axis=axis)
    assert prepare(data, Preparation(correct_motion=False)).corrected is data
    corrected = prepare(data, Preparation(correct_motion=False, correct_bias=True)).corrected
    ratios = corrected.values / data.values
    assert np.ptp(ratios, axis=0).max() < 1e-5 and np.ptp(ratios) > 0.2


def test_one_sequence_at_several_settings_is_left_as_measured():
    head = bss_gui.example("head")
    assert not is_exam(head) and prepare(head, Preparation()).corrected is head


def test_unlabelled_contrasts_are_told_from_a_series_by_their_values(example):
    def unlabelled(values):
        return Dataset(values, affine=example.data.affine)

    t2 = np.tensordot([2000, 100, 70, 200, 120, 400, 60], example.data.truth, 1) + 1
    echoes = np.array([example.data.truth.sum(0) * np.exp(-te / t2) for te in (10, 40, 70, 100)])
    noise = np.random.default_rng(0).random(echoes.shape)
    assert is_exam(unlabelled(example.data.values))
    assert not is_exam(unlabelled(echoes)) and not is_exam(unlabelled(1 + 0.1 * noise))
    assert not is_exam(Dataset(example.data.values))
