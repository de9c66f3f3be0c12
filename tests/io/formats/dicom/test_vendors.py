"""What only the vendors' own tags tell."""

import numpy as np
import pytest
from pydicom import uid

from bss_gui.core.errors import BssError
from tests.io.formats.dicom import scanner
from tests.io.formats.dicom.scanner import image, item, read, save, volumes, write_series

DIRECTIONS = ([0, 0, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0], [0, 1, 0], [0, 0, 0])
B_VALUES = (0, 900, 900, 0, 400, 900)  # The last is the trace.


def block(group, number, creator, **elements):
    """Private elements, given as x0C=("IS", 5), in the block with this number."""
    tags = [(group << 16 | number << 8 | int(key[1:], 16), *rest) for key, rest in elements.items()]
    return [(group << 16 | number, "LO", creator), *tags]


def siemens(b, v, number):
    return block(0x19, number, "SIEMENS MR HEADER", x0C=("IS", b), x0E=("FD", v))


def ge(b, v, number):
    vector = {key: ("DS", part) for key, part in zip(("xBB", "xBC", "xBD"), v, strict=True)}
    b_value = block(0x43, number, "GEMS_PARM_01", x39=("IS", [b, 8, 0, 0]))
    return b_value + block(0x19, number, "GEMS_ACQU_01", **vector)


def philips(b, v, number):
    vector = {key: ("FL", part) for key, part in zip(("xB0", "xB1", "xB2"), v, strict=True)}
    b_value = block(0x2001, number, "Philips Imaging DD 001", x03=("FL", b))
    return b_value + block(0x2005, number, "Philips MR Imaging DD 001", **vector)


@pytest.mark.parametrize("number", [0x10, 0x13, 0xE1])
@pytest.mark.parametrize("vendor", [siemens, philips])
def test_diffusion_keeps_its_order_and_loses_its_trace(tmp_path, vendor, number):
    values = volumes(channels=6)
    write_series(
        tmp_path,
        values,
        lambda c, z: {"private": vendor(B_VALUES[c], DIRECTIONS[c], number)},
        syntax=uid.ImplicitVRLittleEndian,
    )
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values[:5])
    assert data.axis.values == B_VALUES[:5] and data.origin.skipped_components == ("derived",)
    assert data.acquisition.channels[2].direction == (0, 0, 1)
    np.testing.assert_array_equal(read(tmp_path, component="derived").stored, values[5:])


def test_ge_gives_its_shells_by_the_length_of_their_vectors(tmp_path):
    vectors = ([0, 0, 0], [1, 0, 0], [0, 0.5, 0], [0, 0, 0])
    write_series(tmp_path, volumes(4), lambda c, z: {"private": ge(2000, vectors[c], 0x11)})
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, volumes(4))
    assert data.axis.values == (0, 2000, 500, 0)
    assert data.acquisition.channels[2].direction == (0, 1, 0)


def test_philips_numbers_its_volumes_where_instances_are_scrambled(tmp_path, rng):
    values, instances = volumes(channels=5, slices=3), rng.permutation(15).reshape(5, 3) + 1

    def tags(c, z):
        order = block(0x2005, 0x15, "Philips MR Imaging DD 006", x96=("IS", c + 1))
        private = philips(B_VALUES[c], DIRECTIONS[c], 0x10) + order
        return {"private": private, "InstanceNumber": int(instances[c, z])}

    write_series(tmp_path, values, tags)
    np.testing.assert_array_equal(read(tmp_path).stored, values)


def test_a_series_for_each_b_value_is_one_set(tmp_path):
    values = volumes()
    for c, b in enumerate((0, 50, 800)):
        kind = ["DERIVED", "PRIMARY", "DIFFUSION", "TRACEW"] if b else ["ORIGINAL", "PRIMARY", "M"]
        name = {"SequenceName": f"*ep_b{b}{'t' * bool(b)}", "AcquisitionTime": f"10000{c}"}
        write_series(tmp_path, values[c : c + 1], series=5 - c, ImageType=kind, **name)
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert (data.axis.kind, data.axis.values) == ("b_value", (0, 50, 800))


def test_a_series_for_each_direction_is_one_set(tmp_path):
    values = volumes(channels=5)
    for c in range(5):
        private = siemens(B_VALUES[c], DIRECTIONS[c], 0x10)
        write_series(tmp_path, values[c : c + 1], series=c + 1, private=private)
    np.testing.assert_array_equal(read(tmp_path).stored, values)


def test_label_and_control_are_never_mixed(tmp_path):
    values = volumes(channels=4)

    def tags(c, z, marked=True):
        label = block(
            0x2005, 0x14, "Philips MR Imaging DD 005", x29=("CS", ("CONTROL", "LABEL")[c % 2])
        )
        numbers = {"TemporalPositionIdentifier": c // 2 + 1, "InstanceNumber": 4 * z + (c ^ z) + 1}
        return {"private": label * marked, "SeriesDescription": "pCASL", **numbers}

    write_series(tmp_path / "kept", values, tags)
    data = read(tmp_path / "kept")
    np.testing.assert_array_equal(data.stored, values)
    assert data.acquisition.values("role") == ("control", "label") * 2
    write_series(tmp_path / "removed", values, lambda c, z: tags(c, z, marked=False))
    with pytest.raises(BssError, match="label with control"):
        read(tmp_path / "removed")


def test_echoes_that_only_a_count_tells_apart(tmp_path):
    values, scrambled = volumes(slices=3), np.array([[1, 9, 4], [5, 2, 3], [6, 8, 7]])

    def tags(c, z):
        return {"InstanceNumber": int(scrambled[c, z]), "EchoTime": 12}

    def counted(c, z):
        return tags(c, z) | {
            "private": block(0x19, 0x10, "GEMS_ACQU_01", xA2=("SL", 3 * z + c + 1))
        }

    write_series(tmp_path / "kept", values, counted)
    np.testing.assert_array_equal(read(tmp_path / "kept").stored, values)
    write_series(tmp_path / "removed", values, tags)
    with pytest.raises(BssError, match="mix echoes"):
        read(tmp_path / "removed")


@pytest.mark.parametrize(("name", "variant"), [("fiesta", "balanced"), ("efgre3d", None)])
def test_a_balanced_sequence_is_recognised_by_its_ge_name(tmp_path, name, variant):
    write_series(tmp_path, volumes(), private=block(0x19, 0x10, "GEMS_ACQU_01", x9C=("LO", name)))
    assert read(tmp_path).acquisition.constant("variant") == variant


def test_a_mean_that_was_appended_is_no_frame(tmp_path):
    values = volumes(channels=4)
    kinds = [["ORIGINAL", "PRIMARY"]] * 3 + [["DERIVED", "SECONDARY"]]
    write_series(tmp_path, values, lambda c, z: {"ImageType": kinds[c], "TriggerTime": 900 * c})
    np.testing.assert_array_equal(read(tmp_path).stored, values[:3])


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_united_imaging_tiles_are_slices(tmp_path, syntax):
    values = volumes(channels=2, slices=5)
    for c, volume in enumerate(values):
        sheet = np.block([list(volume[:3]), [*volume[3:], 0 * volume[0]]])
        places = [
            item(ImagePositionPatient=scanner.position(4 * z), AcquisitionTime=f"10000{2 * c}")
            for z in range(5)
        ]
        private = block(0x65, 0x10, "Image Private Header", x51=("SQ", places))
        tags = {"ImageType": ["ORIGINAL", "PRIMARY", "M", "VFRAME"], "ImagePositionPatient": None}
        save(image(sheet, private=private, **tags), tmp_path / f"{9 - c}", syntax)
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert data.axis.values == (0, 2) and data.spacing == (4, 2, 1.5)
