"""Every way of storing pixels gives the same numbers."""

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from bss_gui.core.errors import BssError
from tests.io.formats.dicom.scanner import image, read, save, volumes

ENCODERS = {
    uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=16),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(a, 0, codecformat="j2k"),
}
FRAMES = (volumes(2, 1, 32, 40)[:, 0] - 2000).astype(np.int16)


def compressed(syntax, cut=None):
    dataset = image(FRAMES, NumberOfFrames=2)
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    else:
        streams = [bytes(ENCODERS[syntax](frame.view(np.uint16)))[:cut] for frame in FRAMES]
        dataset.PixelData = encapsulate(streams, fragments_per_frame=2)
    return dataset


@pytest.mark.parametrize("syntax", [*ENCODERS, uid.RLELossless], ids=lambda syntax: syntax.keyword)
def test_compressed_pixels_are_exact_or_refused(tmp_path, syntax):
    path = save(compressed(syntax), tmp_path / "a", syntax)
    np.testing.assert_array_equal(read(tmp_path).stored[:, 0], FRAMES, strict=True)
    whole = path.read_bytes()
    for lost in (100, 2000, 4000):
        path.write_bytes(whole[:-lost])
        with pytest.raises(BssError, match="truncated"):
            read(tmp_path)


@pytest.mark.parametrize("syntax", [*ENCODERS, uid.RLELossless], ids=lambda syntax: syntax.keyword)
def test_a_corrupted_stream_does_not_end_the_program(tmp_path, rng, syntax):
    path = save(compressed(syntax), tmp_path / "a", syntax)
    whole, refused = path.read_bytes(), 0
    start = whole.index(b"\xe0\x7f\x10\0")
    for place in range(start + 12, start + 100):
        path.write_bytes(whole[:place] + bytes([rng.integers(256)]) + whole[place + 1 :])
        try:
            assert read(tmp_path).grid == (1, 32, 40)
        except BssError:
            refused += 1
    assert refused


def test_a_jpeg_stream_that_ends_early_is_not_filled_in(tmp_path):
    save(compressed(uid.JPEGLosslessSV1, cut=500), tmp_path / "a", uid.JPEGLosslessSV1)
    with pytest.raises(BssError, match="damaged"):
        read(tmp_path)


def test_unknown_compression_is_named(tmp_path):
    save(compressed(uid.JPEGLSLossless), tmp_path / "a", uid.MPEG2MPML)
    with pytest.raises(BssError, match="MPEG2"):
        read(tmp_path)


@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian],
)
def test_plain_pixels(tmp_path, syntax):
    stored = FRAMES.astype("<i2" if syntax.is_little_endian else ">i2")
    save(image(stored, NumberOfFrames=2), tmp_path / "a", syntax)
    np.testing.assert_array_equal(read(tmp_path).stored[:, 0], FRAMES, strict=True)


def test_a_file_without_preamble(tmp_path):
    dataset = image(FRAMES[0])
    del dataset.file_meta
    dataset.save_as(tmp_path / "a", implicit_vr=True)
    np.testing.assert_array_equal(read(tmp_path).stored[0, 0], FRAMES[0])


def test_bits_above_those_stored_are_ignored(tmp_path):
    save(image(FRAMES[0] & 0x0FFF | 0x4000, BitsStored=12, HighBit=11), tmp_path / "a")
    np.testing.assert_array_equal(read(tmp_path).stored[0, 0], FRAMES[0])
