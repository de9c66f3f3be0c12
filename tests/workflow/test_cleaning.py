import numpy as np
import pytest

import bss_gui
from bss_gui import BssError, Dataset, separate
from bss_gui.core.sample_axis import Event
from bss_gui.methods.scoring import correlations
from bss_gui.workflow.cleaning import save_cleaned, without_sources, write_cleaned
from tests.methods.mcca.mixes import linear, resonators, saturated


@pytest.fixture
def sources(rng):
    return resonators(rng, 3)


@pytest.fixture
def data(sources):
    values = linear(sources, 4) * np.array([[1], [30], [1], [2]]) + 5
    return Dataset(values, sample_rate=250, events=(Event(1, 0, "flash"),))


@pytest.mark.parametrize("settings", [{}, {"equalise_gains": True}, {"leave_out": [3]}])
def test_a_source_goes_and_the_rest_stays_in_its_own_units(data, sources, settings):
    result = separate(data, "mcca", **settings)
    cleaned = without_sources(result, correlations(sources[:1], result.sources).argmax())
    expected = linear(sources * [[0], [1], [1]], 4) * np.array([[1], [30], [1], [2]]) + 5
    if "leave_out" in settings:
        expected[2] = data.values[2]
    assert ((cleaned.values - expected).std(1) < 0.08 * data.values.std(1)).all()
    assert (np.abs(cleaned.values.mean(1) - 5) < 0.02 * data.values.std(1)).all()
    assert (cleaned.events, cleaned.sample_rate) == (data.events, 250)


def test_removing_nothing_gives_back_the_input_with_its_gaps_and_what_no_source_explains(data):
    data.stored[1, 70] = np.nan
    result = separate(data, "mcca", n_sources=2, equalise_gains=True)
    np.testing.assert_array_equal(without_sources(result, []).values, data.values)


def test_a_gap_in_one_channel_does_not_leave_the_others_uncleaned(data, sources):
    data.stored[1, 1000:2000] = np.nan
    result = separate(data, "mcca")
    cleaned = without_sources(result, correlations(sources[:1], result.sources).argmax()).values
    assert np.isnan(cleaned[1, 1000:2000]).all()
    error = (cleaned - linear(sources * [[0], [1], [1]], 4))[0, 1000:2000]
    assert error.std() < 0.1 * data.values[0].std()


def test_the_cleaned_recording_is_filtered_as_the_separated_one_was(data):
    result = separate(data, "mcca", high_pass=0.5, equalise_gains=True)
    np.testing.assert_array_equal(without_sources(result, []).values, data.values)
    assert without_sources(result, [0]).values.mean(1) == pytest.approx(0, abs=0.5)
    cleaned = without_sources(result, [], keep_filters=True)
    assert cleaned.values.mean(1) == pytest.approx(0, abs=0.1)
    assert cleaned.values.std(1) == pytest.approx(data.values.std(1), rel=0.1)


@pytest.mark.parametrize("settings", [{}, {"dark_level": 0.01}, {"baseline_frames": 1}])
def test_images_lose_a_map_times_its_signature(tmp_path, settings):
    data = bss_gui.example("perfusion")
    result = separate(data, n_sources=3, **settings)
    taken = np.multiply.outer(result.mixing[:, 1], result.sources[1])
    expected = data.values - settings.get("dark_level", 0) - taken
    np.testing.assert_allclose(without_sources(result, [1]).values, expected, atol=1e-3)
    np.testing.assert_array_equal(without_sources(result, []).values, data.values)
    (path,) = save_cleaned(result, [1], tmp_path / "a.nii.gz")
    assert bss_gui.load(path).n_channels == data.n_channels


def test_a_nonlinear_model_is_refused_unless_nothing_is_removed(rng):
    mixtures = saturated(resonators(rng))
    result = separate(mixtures, "kernel-mcca")
    np.testing.assert_array_equal(without_sources(result, []).values, mixtures)
    with pytest.raises(BssError, match="cannot be inverted"):
        without_sources(result, [0])


@pytest.mark.parametrize("wrong", [[3], [-1], [0.5], "Source 4", [True], None])
def test_sources_that_are_not_there_are_refused(data, wrong):
    with pytest.raises(BssError, match="from 0 to 2"):
        without_sources(separate(data, "mcca"), wrong)


def test_no_file_is_replaced_unasked_and_the_input_never(data, tmp_path):
    path = save_cleaned(separate(data, "mcca"), [], tmp_path / "a.edf")[0]
    result = separate(path, "mcca")
    with pytest.raises(BssError, match="part of the input"):
        save_cleaned(result, [0], path, overwrite=True)
    (tmp_path / "b_events.tsv").write_text("mine")
    with pytest.raises(BssError, match=r"b_events\.tsv already exists"):
        save_cleaned(result, [0], tmp_path / "b.csv")
    with pytest.raises(BssError, match=r"\.edf, \.bdf, \.csv, \.wav"):
        save_cleaned(result, [0], tmp_path / "b.txt")


@pytest.mark.parametrize("format, name", [(None, "cleaned.edf"), ("wav", "cleaned.wav")])
def test_an_export_gets_the_recording_in_its_format(data, tmp_path, format, name):
    write_cleaned(separate(data, "mcca"), [0], tmp_path, format)
    assert bss_gui.load(tmp_path / name).stored.shape == data.stored.shape
