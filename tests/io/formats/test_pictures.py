"""PNG, JPEG, BMP and TIFF."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import bss_gui
from bss_gui import BssError
from tests.io.samples import choice_of, save_picture


@pytest.fixture
def grey(rng):
    return rng.integers(0, 256, (6, 7), np.uint8)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(suffix, mode) for suffix in (".png", ".tif") for mode in ("L", "LA", "RGB", "RGBA")]
    + [(".bmp", "RGB"), (".png", "P"), (".bmp", "P")],
)
def test_grey_is_one_channel_however_it_was_saved(tmp_path, grey, suffix, mode):
    Image.fromarray(grey).convert(mode).save(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(bss_gui.load(tmp_path / f"a{suffix}").stored, [grey])


@pytest.mark.parametrize("planes", [1, 3, 4])
def test_all_16_bits_are_kept(tmp_path, rng, planes):
    pixels = rng.integers(0, 65536, (6, 7, planes), np.uint16)
    pixels[..., 3:] = 65535
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    tifffile.imwrite(tmp_path / "a.tif", pixels.squeeze())
    for name in ("a.png", "a.tif"):
        data = bss_gui.load(tmp_path / name)
        np.testing.assert_array_equal(data.stored, np.moveaxis(pixels, 2, 0)[:3])
        assert planes == 1 or data.channel_names == ("Red", "Green", "Blue")


def test_a_palette_tiff_gives_its_raw_values(tmp_path, grey, rng):
    colours = rng.integers(0, 65536, (3, 256), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", grey, photometric="palette", colormap=colours)
    np.testing.assert_array_equal(bss_gui.load(tmp_path / "a.tif").stored, [grey])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_rotated_pictures_come_upright(tmp_path, grey, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save_picture(tmp_path / f"a{suffix}", grey, exif=exif)
    with path.open("rb") as file, Image.open(file) as picture:
        expected = np.asarray(ImageOps.exif_transpose(picture))
    np.testing.assert_array_equal(bss_gui.load(path).stored, [expected])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_false_colour_files_are_one_channel_each(tmp_path, rng, suffix):
    dyes = rng.integers(0, 256, (3, 6, 7), np.uint8)
    for i, tint in enumerate(np.uint8([[0, 0, 1], [0, 1, 0], [1, 0, 1]])):
        save_picture(tmp_path / f"dye{i}{suffix}", dyes[i, ..., None] * tint)
    np.testing.assert_array_equal(bss_gui.load(tmp_path).values, dyes)


@pytest.mark.parametrize("options", [{}, {"contiguous": True}, {"metadata": None}])
def test_a_tiff_written_page_by_page_is_one_stack(tmp_path, rng, options):
    stack = rng.random((4, 6, 7), np.float32)
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for page in stack:
            writer.write(page, **options)
    np.testing.assert_array_equal(bss_gui.load(tmp_path / "a.tif").stored, stack)


def test_an_imagej_hyperstack_keeps_its_sizes_and_times(tmp_path, rng):
    frames = rng.random((4, 2, 6, 7), np.float32)
    metadata = {"axes": "TZYX", "unit": "um", "spacing": 3, "finterval": 2.5}
    tifffile.imwrite(tmp_path / "a.tif", frames, imagej=True, resolution=(2, 4), metadata=metadata)
    data = bss_gui.load(tmp_path / "a.tif")
    np.testing.assert_array_equal(data.stored, frames)
    assert data.spacing == pytest.approx((0.003, 0.00025, 0.0005))
    assert data.axis.values == (0, 2.5, 5, 7.5) and not data.origin.choices


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_ome_keeps_names_wavelengths_and_sizes(tmp_path, rng, compression):
    slices = rng.random((5, 2, 6, 7), np.float32)
    metadata = {
        "axes": "ZCYX",
        "Channel": {"Name": ["DAPI", "GFP"], "EmissionWavelength": [461, 509]},
        "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3, "PhysicalSizeZ": 500, "PhysicalSizeZUnit": "nm",
    }  # fmt: skip
    tifffile.imwrite(tmp_path / "a.ome.tif", slices, metadata=metadata, compression=compression)
    data = bss_gui.load(tmp_path / "a.ome.tif")
    np.testing.assert_array_equal(data.stored, slices.swapaxes(0, 1))
    assert data.channel_names == ("DAPI", "GFP") and data.axis.values == (461, 509)
    assert data.spacing == pytest.approx((0.0005, 0.0003, 0.0002))


def test_ome_that_spans_files_is_read_once_and_must_be_whole(tmp_path, rng):
    stack = rng.integers(0, 256, (2, 6, 7), np.uint8)
    planes = "".join(
        f'<TiffData FirstC="{i}" IFD="0" PlaneCount="1"><UUID FileName="c{i}.ome.tif">urn:uuid:{i}'
        "</UUID></TiffData>"
        for i in range(2)
    )
    for i, page in enumerate(stack):
        text = (
            f'<?xml version="1.0"?><OME xmlns="urn:ome" UUID="urn:uuid:{i}"><Image><Pixels '
            'DimensionOrder="XYCZT" Type="uint8" SizeX="7" SizeY="6" SizeC="2" SizeZ="1" '
            f'SizeT="1">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(tmp_path / f"c{i}.ome.tif", page, description=text, metadata=None)
    for source in (tmp_path, tmp_path / "c1.ome.tif", list(tmp_path.iterdir())):
        data = bss_gui.load(source)
        np.testing.assert_array_equal(data.stored, stack)
        assert len(data.origin.files) == 2 and not data.origin.choices
    (tmp_path / "c1.ome.tif").unlink()
    with pytest.raises(BssError, match="missing"):
        bss_gui.load(tmp_path)


def test_both_time_and_channels_are_a_choice(tmp_path, rng):
    frames = rng.random((4, 2, 6, 7), np.float32)
    tifffile.imwrite(tmp_path / "a.tif", frames, imagej=True, metadata={"axes": "TCYX"})
    data = bss_gui.load(tmp_path / "a.tif")
    assert data.n_channels == 2 and choice_of(data, "channel_axis").chosen == 1
    np.testing.assert_array_equal(bss_gui.load(tmp_path / "a.tif", channel_axis=0).stored, frames)


def test_unlike_images_in_one_tiff_are_a_choice(tmp_path, rng):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(rng.random((2, 3, 5)))
        writer.write(rng.random((5, 6, 7)))
    assert choice_of(bss_gui.load(tmp_path / "a.tif"), "variable").chosen == "image 2"
    assert bss_gui.load(tmp_path / "a.tif", variable="image 1").n_channels == 2


@pytest.mark.parametrize(("image", "millimetres"), [("image 1", 0.1), ("image 2", 0.01)])
def test_each_image_in_a_tiff_has_its_own_pixel_size(tmp_path, rng, image, millimetres):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for shape, per_cm in (((2, 8, 9), 100), ((5, 16, 17), 1000)):
            writer.write(
                rng.random(shape), resolution=(per_cm, per_cm), resolutionunit="CENTIMETER"
            )
    data = bss_gui.load(tmp_path / "a.tif", variable=image)
    assert data.spacing == pytest.approx((millimetres, millimetres))


def test_a_stack_for_each_channel_gives_volumes_and_says_it_is_a_guess(tmp_path, rng):
    volumes = rng.random((2, 5, 6, 7), np.float32)
    for i, volume in enumerate(volumes):
        tifffile.imwrite(tmp_path / f"C{i}-cells.tif", volume)
    data = bss_gui.load(tmp_path)
    np.testing.assert_array_equal(data.stored, volumes)
    assert choice_of(data, "series").chosen == ("C0-cells.tif", "C1-cells.tif")
    assert bss_gui.load(tmp_path, series="C1-cells.tif").stored.shape == (5, 6, 7)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("shape", "axis"), [((24, 30, 6), 2), ((24, 30, 4), 2), ((4, 24, 30), 0), ((6, 3, 24, 30), 0)]
)
def test_a_bare_array_that_tifffile_wrote_keeps_all_its_channels(tmp_path, rng, shape, axis):
    array = rng.random(shape, np.float32)
    tifffile.imwrite(tmp_path / "a.tif", array)
    values = bss_gui.load(tmp_path / "a.tif").values
    np.testing.assert_array_equal(values, np.moveaxis(array, axis, 0))
