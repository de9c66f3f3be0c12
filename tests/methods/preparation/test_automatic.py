from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Preparation
from bss_gui.methods.preparation.description import methods_sentences, steps_taken
from bss_gui.methods.preparation.steps import prepare
from tests.methods.preparation.series import data_and_corrections

pytestmark = pytest.mark.filterwarnings("error")


def done(data, **settings):
    data = data if isinstance(data, Dataset) else Dataset(data)
    return prepare(data, Preparation(**settings)).corrections


def dyes(rng, channels=6):
    """Three sparse dyes without noise, peaking near 1."""
    fields = ndimage.gaussian_filter(rng.normal(size=(3, 160, 160)), (0, 5, 5))
    sources = np.maximum(fields / fields.std() - 0.3, 0) / 2.5
    spectra = np.exp(-((np.linspace(0, 1, channels)[:, None] - [0.1, 0.5, 0.9]) ** 2) / 0.15)
    return np.tensordot(spectra, sources, 1)


def noisy(rng, values, deviation):
    return values + deviation * rng.normal(size=values.shape)


@pytest.mark.parametrize("channels", [3, 6])
def test_each_channels_offset_is_found_whatever_the_order_scale_and_border(rng, channels):
    offsets = rng.uniform(50, 400, channels)
    values = noisy(rng, 300 * dyes(rng, channels) + offsets[:, None, None], 2)
    np.testing.assert_allclose(done(values).dark_levels, offsets, atol=1)
    changed = np.pad(values[::-1] * 1e-6, [(0, 0), (0, 0), (41, 0)])
    np.testing.assert_allclose(done(changed).dark_levels[::-1] * 1e6, offsets, atol=1)
    assert done(values, dark_level=0.0).dark_levels is None
    assert set(done(values, dark_level=7.0).dark_levels) == {7}


def test_one_cameras_offset_is_one_number_and_spares_blank_padding(rng):
    values = np.pad(noisy(rng, 300 * dyes(rng) + 200, 2), [(0, 0), (0, 0), (0, 40)])
    data = Dataset(values.round().astype(np.uint16))
    prepared, found = data_and_corrections(prepare(data, Preparation()))
    (level,) = set(found.dark_levels)
    assert not prepared.values[..., 160:].any()
    np.testing.assert_allclose(prepared.values[..., :160], values[..., :160] - level, atol=0.51)
    assert np.array_equal(prepare(data, Preparation(), found).normalised.values, prepared.values)


@pytest.mark.parametrize("coils", [1, 4, 16])
def test_the_noise_floor_of_magnitude_images_is_no_offset(rng, coils):
    parts = rng.normal(size=(2 * coils, 6, 160, 160))
    parts[0] += 300 * dyes(rng)
    assert steps_taken(done(np.linalg.norm(parts, axis=0))) == []


def test_an_even_image_is_not_subtracted_from_itself(rng):
    assert done(noisy(rng, np.full((4, 160, 160), 500.0), 3)).dark_levels is None


@pytest.mark.parametrize(("brightness", "level"), [(15, "note"), (150, "warning")])
def test_a_glow_is_told_from_an_offset_by_its_noise(rng, brightness, level):
    clean, floor = 300 * dyes(rng), brightness * np.linspace(1, 2.5, 6)[:, None, None]
    (glow,) = (c for c in done(rng.poisson(clean + floor)).checks if c.topic == "Dark level")
    assert (glow.level, glow.remedy) == (level, {"dark_level": 0})
    offset = done(noisy(rng, rng.poisson(clean) + floor, 2))
    assert offset.dark_levels is not None
    (taken,) = (check for check in offset.checks if check.level != "good")
    assert "offset" in taken.finding
    assert (taken.level, taken.remedy) == ("note", {"dark_level": 0})


def test_a_textured_background_is_no_offset(rng):
    texture = ndimage.gaussian_filter(rng.normal(size=(160, 160)), 2)
    assert done(noisy(rng, 300 * dyes(rng) + 200 + 200 * texture, 1)).dark_levels is None


@pytest.mark.parametrize("kind", ["time", "echo_time"])
def test_an_even_background_in_a_scan_or_a_time_series_is_signal(rng, kind):
    data = Dataset(noisy(rng, 300 * dyes(rng) + 200, 2))
    assert done(data).dark_levels is not None
    assert done(replace(data, stored=data.stored[:, None], affine=np.eye(4))).dark_levels is None
    assert done(replace(data, axis=ChannelAxis(kind, (1, 2, 3, 4, 5, 6)))).dark_levels is None


def test_unequal_units_are_weighted_and_left_in_the_data(rng):
    units = np.array([1, 300, 0.02, 5, 1, 40])
    data = Dataset(noisy(rng, dyes(rng), 0.02) * units[:, None, None])
    prepared, found = data_and_corrections(prepare(data, Preparation()))
    assert prepared is data
    evened = found.weights * units
    np.testing.assert_allclose(evened / evened.mean(), 1, rtol=0.1)
    assert done(data, equalise_gains=False).weights is None
    assert done(data, equalise_gains=True).weights is None


def test_the_bands_of_a_spectrum_are_not_in_unequal_units(rng):
    sensitivity = np.logspace(0, 1.5, 40)[:, None, None]
    assert done(noisy(rng, dyes(rng, 40), 0.02) * sensitivity).weights is None


def test_a_decay_is_not_in_unequal_units(rng):
    decay = np.exp(-0.8 * np.arange(6))[:, None, None]
    assert done(noisy(rng, dyes(rng) * decay, 0.002)).weights is None


@pytest.mark.parametrize("photons", [10, 300])
def test_photon_noise_is_told_from_even_noise(rng, photons):
    clean = photons * dyes(rng)
    counts, even = rng.poisson(clean), noisy(rng, clean, (photons / 4) ** 0.5)
    assert done(counts).photon_noise
    assert done(counts * 1e-5).photon_noise
    assert not done(even).photon_noise
    assert done(even, photon_noise=True).photon_noise
    assert steps_taken(done(counts, photon_noise=False)) == []


def test_signals_are_never_prepared_unasked(rng):
    values = noisy(rng, 300 * dyes(rng) + 200, 2) * np.logspace(0, 3, 6)[:, None, None]
    assert steps_taken(done(values.reshape(6, -1))) == []


def test_an_offset_is_no_source_and_the_methods_paragraph_says_why(rng):
    result = bss_gui.separate(noisy(rng, 300 * dyes(rng) + 200, 2), leave_out=[2])
    assert len(result.sources) == 3
    left_out, dark = methods_sentences(result)
    assert left_out == "1 channel was left out."
    assert dark.startswith(("A dark level of 199.", "A dark level of 200"))
    assert "Dark level" in [check.topic for check in result.checks]


def test_filters_are_applied_named_and_repeated(rng):
    seconds = np.arange(4000) / 500
    wanted = np.sin(2 * np.pi * np.outer([7, 11], seconds))
    data = Dataset(wanted + 5 + np.sin(2 * np.pi * 50 * seconds), sample_rate=500)
    result = bss_gui.separate(data, "mcca", high_pass=1, notch=50)
    assert np.abs(result.prepared.values - wanted)[:, 1000:-1000].max() < 0.02
    assert "at 1 Hz; notch at 50 Hz" in methods_sentences(result)[0]
    again, _ = data_and_corrections(prepare(data, Preparation(), result.corrections))
    assert np.array_equal(again.values, result.prepared.values)
