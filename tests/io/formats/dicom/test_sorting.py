"""Channels come out in order, named, on the right axis, with comparable values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from scipy.spatial.transform import Rotation

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.errors import BssError
from tests.io.formats.dicom import scanner
from tests.io.formats.dicom.scanner import echoes, item, read, save, volumes, write_series

NUMBERINGS = {
    "repeat per echo": lambda c, z: z + 1,
    "run time-first": lambda c, z: 3 * z + c + 1,
    "run backwards": lambda c, z: 6 - 2 * c - z,
}


@pytest.mark.parametrize("numbering", NUMBERINGS.values(), ids=NUMBERINGS)
def test_instance_numbers_do_not_decide(tmp_path, numbering):
    values = volumes()
    write_series(tmp_path, values, lambda c, z: echoes(c, z) | {"InstanceNumber": numbering(c, z)})
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values, strict=True)
    assert data.axis == ChannelAxis("echo_time", (10, 20, 30))
    assert data.channel_names == ("TE 10 ms", "TE 20 ms", "TE 30 ms")
    assert data.slopes is None and not data.origin.notes and not data.origin.choices


STEPS = (0, 50, 800)
AXES = {
    "flip": ("flip_angle", lambda v: {"FlipAngle": v, "EchoTime": 2 + v / 10_000}),
    "TI, which TR follows": (
        "inversion_time",
        lambda v: {"InversionTime": v, "RepetitionTime": v + 9},
    ),
    "TR": ("repetition_time", lambda v: {"RepetitionTime": v}),
    "b": ("b_value", lambda v: {"DiffusionBValue": v}),
    "Siemens b": ("b_value", lambda v: {"private": [(0x0019100C, "IS", v)]}),
    "GE b": ("b_value", lambda v: {"private": [(0x00431039, "IS", [10**9 + v, 8, 0, 0])]}),
    "Philips b": ("b_value", lambda v: {"private": [(0x20011003, "FL", v)]}),
}


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize(("kind", "tags"), AXES.values(), ids=AXES)
def test_the_tag_that_varies_is_the_axis(tmp_path, kind, tags, syntax):
    values = volumes()
    write_series(tmp_path, values[::-1], lambda c, z: tags(STEPS[2 - c]), syntax=syntax)
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert data.axis == ChannelAxis(kind, STEPS)


def test_diffusion_directions_match_across_slices(tmp_path):
    values, directions = volumes(), ([0, 0, 0], [0, 1, 0], [1, 0, 0])

    def tags(c, z):
        numbering = {"InstanceNumber": 3 * z + (3 - c if z else c + 1)}
        b_value = {"DiffusionBValue": 1000 * (c > 0)}
        return {"DiffusionGradientOrientation": directions[c], **b_value, **numbering}

    write_series(tmp_path, values, tags)
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert data.axis == ChannelAxis("b_value", (0, 1000, 1000))
    assert len(set(data.channel_names)) == 3


MIDNIGHT = ("235958", "000000.5", "000008")
CLOCKS = {
    "trigger only": lambda c: {"TriggerTime": (0, 2500, 10_000)[c], "AcquisitionTime": "120000"},
    "midnight, no date": lambda c: {"AcquisitionTime": MIDNIGHT[c]},
    "midnight, one date": lambda c: {"AcquisitionTime": MIDNIGHT[c], "AcquisitionDate": "20200101"},
    "midnight, two dates": lambda c: {
        "AcquisitionDateTime": ("20191231", "20200101")[c > 0] + MIDNIGHT[c]
    },
    "gated": lambda c: {
        "AcquisitionTime": ("101010", "101012.5", "101020")[c],
        "TriggerTime": (305, 300, 302)[c],
        "RepetitionTime": (900, 850, 800)[c],
    },
}


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_true_uneven_times(tmp_path, clock):
    values = volumes()
    write_series(tmp_path, values[::-1], lambda c, z: clock(2 - c))
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert data.axis == ChannelAxis("time", (0, 2.5, 10))


def test_repeats_that_no_tag_tells_apart_are_channels(tmp_path):
    values = volumes(channels=11)
    write_series(tmp_path, values)
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert data.axis is None
    assert "instance numbers" in data.origin.notes[0]


def test_echoes_and_times_together_have_no_single_axis(tmp_path):
    values = volumes(channels=4)
    write_series(
        tmp_path, values, lambda c, z: {"EchoTime": 5 + c // 2, "TriggerTime": 3000 * (c % 2)}
    )
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert data.axis is None
    assert data.channel_names[1:3] == ("TE 5 ms, 3 s", "TE 6 ms, 0 s")


def test_dixon_images_are_named(tmp_path):
    values = volumes(channels=2)
    write_series(tmp_path, values, lambda c, z: {"ImageType": ["DERIVED", "PRIMARY", "WF"[c]]})
    data = read(tmp_path)
    assert data.channel_names == ("Fat", "Water")
    np.testing.assert_array_equal(data.stored, values[::-1])


MARKS = {
    "image type": lambda part: {"ImageType": ["ORIGINAL", "PRIMARY", "MPRI"[part]]},
    "GE": lambda part: {
        "ImageType": ["ORIGINAL", "PRIMARY", "OTHER"],
        "private": [(0x00430010, "LO", "GEMS_PARM_01"), (0x0043102F, "SS", part)],
    },
}


@pytest.mark.parametrize("mark", MARKS.values(), ids=MARKS)
def test_magnitude_is_opened_and_phase_is_offered(tmp_path, mark):
    values = volumes(channels=4)
    write_series(tmp_path, values, lambda c, z: echoes(c // 2, z) | mark(1 - c % 2))
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values[1::2])
    (choice,) = data.origin.offers
    assert (choice.option, choice.chosen) == ("component", "magnitude")
    assert [alternative.value for alternative in choice.alternatives] == [
        "magnitude",
        "phase",
        "all",
    ]
    assert data.origin.skipped_components == ("phase",) and not data.origin.choices
    np.testing.assert_array_equal(read(tmp_path, component="phase").stored, values[::2])
    with pytest.raises(BssError, match="no real images"):
        read(tmp_path, component="real")


@pytest.mark.parametrize("mark", MARKS.values(), ids=MARKS)
def test_real_and_imaginary_give_their_magnitude(tmp_path, mark):
    values = volumes(channels=4)
    write_series(
        tmp_path, values, lambda c, z: echoes(c // 2, z) | mark(2 + c % 2), RescaleIntercept=-2048
    )
    data, signed = read(tmp_path), values - 2048.0
    np.testing.assert_allclose(data.values, np.hypot(signed[::2], signed[1::2]), rtol=1e-6)
    assert any("computed" in note for note in data.origin.notes)
    np.testing.assert_array_equal(read(tmp_path, component="imaginary").values, signed[1::2])


def test_another_makers_private_tag_is_not_taken_for_ges(tmp_path):
    private = [(0x00430010, "LO", "SOMEONE ELSE"), (0x0043102F, "SS", 1)]
    write_series(tmp_path, volumes(), echoes, private=private)
    assert not read(tmp_path).origin.notes


def test_each_image_keeps_its_own_slope(tmp_path):
    values, slopes = volumes(), np.arange(1, 7).reshape(3, 2) / 2
    write_series(
        tmp_path,
        values,
        lambda c, z: echoes(c, z) | {"RescaleSlope": slopes[c, z], "RescaleIntercept": -c},
    )
    data = read(tmp_path)
    assert data.stored.dtype == np.uint16
    expected = values * slopes[..., None, None] - np.arange(3)[:, None, None, None]
    np.testing.assert_array_equal(data.values, expected)
    assert "slope" in data.origin.notes[0]


def test_philips_series_become_comparable(tmp_path):
    truth = volumes(channels=2) // 8
    for c, (scale, slope) in enumerate([(2, 1.7), (8, 0.3)]):
        private = [(0x20050010, "LO", "Philips MR Imaging DD 001"), (0x2005100E, "FL", scale)]
        tags = {"FlipAngle": 5 + 10 * c, "RescaleSlope": slope, "private": private}
        write_series(tmp_path, truth[c : c + 1] * scale, series=c + 1, **tags)
    data = read(tmp_path)
    np.testing.assert_allclose(data.values, truth, rtol=1e-6)
    assert "Philips" in data.origin.notes[0]


def test_enhanced_frames_in_any_order_with_shared_and_own_slopes(tmp_path, rng):
    values = volumes()

    def groups(c, z):
        own = {"PixelValueTransformationSequence": [item(RescaleSlope=5)]} if c == 2 else {}
        return {"MREchoSequence": [item(EffectiveEchoTime=4.0 + c)], **own}

    save(scanner.enhanced(values, groups, rng.permutation(6)), tmp_path / "all")
    data = read(tmp_path)
    np.testing.assert_array_equal(data.values, values * np.reshape([2, 2, 5], (3, 1, 1, 1)))
    assert data.axis == ChannelAxis("echo_time", (4, 5, 6))
    assert data.spacing == (4, 2, 1.5)


@pytest.mark.parametrize("direction", [1, -1])
def test_mosaic_tiles_are_slices_in_their_places(tmp_path, direction):
    values = volumes(channels=2, slices=5)
    for c, volume in enumerate(values):
        save(scanner.mosaic(volume, direction, AcquisitionTime=f"10000{c}"), tmp_path / f"{9 - c}")
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values[:, ::direction])
    first_tile = 0 if direction == 1 else 4
    np.testing.assert_allclose(data.affine @ [first_tile, 0, 0, 1], [-10, 20, 30, 1])
    np.testing.assert_allclose(data.affine[:3, 0], [4, 0, 0])


def test_mosaic_without_its_siemens_header(tmp_path):
    volume = volumes(slices=3)[0]
    save(scanner.mosaic(volume, private=[(0x0019100A, "US", 3)]), tmp_path / "a")
    assert "mirrored" in read(tmp_path).origin.notes[0]
    save(scanner.mosaic(volume, private=[]), tmp_path / "a")
    with pytest.raises(BssError, match="mosaic"):
        read(tmp_path)


@given(seed=st.integers(0, 10**6), slices=st.integers(1, 3))
def test_a_bright_voxel_keeps_its_place_on_oblique_grids(tmp_path_factory, seed, slices):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("oblique")
    along, down, _ = Rotation.random(rng=rng).as_matrix()
    orientation, spacing = (*along, *down), rng.uniform(0.3, 4, 2).round(3)
    values = np.zeros((2, slices, 4, 5), np.uint16)
    z, row, column = rng.integers(values.shape[1:])
    values[1, z, row, column] = 999
    write_series(folder, values, echoes, orientation=orientation, PixelSpacing=list(spacing))
    data = read(folder)
    corner = np.array(scanner.position(4 * z, orientation), float)
    lps = corner + row * spacing[0] * down + column * spacing[1] * along
    (found,) = np.argwhere(data.values[1] == 999)
    np.testing.assert_allclose((data.affine @ [*found, 1])[:3], lps * [-1, -1, 1], atol=1e-4)
    # A single slice keeps its plane and its thickness.
    step = np.cross(along, down) * (4 if slices > 1 else 3)
    np.testing.assert_allclose(data.affine[:3, 0], step * [-1, -1, 1], atol=1e-4)


def test_images_without_geometry_are_channels_of_unknown_orientation(tmp_path):
    values = volumes(slices=1)
    missing = dict.fromkeys(["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"])
    write_series(tmp_path, values, **missing)
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert not data.oriented


def test_frames_of_an_old_multi_frame_image(tmp_path):
    values = volumes(slices=1)[:, 0]
    save(scanner.image(values, NumberOfFrames=3, FrameTime=500), tmp_path / "a")
    assert read(tmp_path).axis == ChannelAxis("time", (0, 0.5, 1))
    save(scanner.image(values, NumberOfFrames=3, SliceVector=[1, 2, 3]), tmp_path / "a")
    np.testing.assert_array_equal(read(tmp_path).stored, values[None])
