import numpy as np
import pytest
import soundfile

from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.formats import audio

TONES = 0.5 * np.sin(np.outer([0.05, 0.13], np.arange(20_000)))


def read(path):
    return audio.read(path, LoadOptions())


@pytest.mark.parametrize(
    ("name", "subtype", "error"),
    [
        ("é 1.wav", "PCM_U8", 1e-2),
        ("a.wav", "PCM_16", 1e-4),
        ("a.WAV", "PCM_24", 1e-6),
        ("a.wav", "PCM_32", 1e-8),
        ("a.wav", "FLOAT", 1e-7),
        ("a.flac", "PCM_16", 1e-4),
        ("a.ogg", "VORBIS", 0.1),
    ],
)
def test_tracks_are_channels_at_full_scale(tmp_path, name, subtype, error):
    soundfile.write(tmp_path / name, TONES.T, 16_000, subtype)
    data = read(tmp_path / name)
    np.testing.assert_allclose(data.values, TONES, atol=error)
    assert data.sample_rate == 16_000
    assert not data.origin.notes


def test_floats_beyond_full_scale_are_kept(tmp_path):
    soundfile.write(tmp_path / "a.wav", 100 * TONES.T, 8000, "DOUBLE")
    np.testing.assert_array_equal(read(tmp_path / "a.wav").values, 100 * TONES)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg"])
@pytest.mark.parametrize("share", [0.0005, 0.5, 0.9])
def test_a_file_that_is_cut_short_says_so(tmp_path, rng, name, share):
    path = tmp_path / name
    soundfile.write(path, rng.uniform(-0.5, 0.5, (40_000, 2)), 16_000)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    try:
        assert "truncated" in " ".join(read(path).origin.notes)
    except BssError as error:
        assert name in str(error)
