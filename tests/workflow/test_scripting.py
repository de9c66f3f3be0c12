"""What scripts pass by habit or by mistake."""

import numpy as np
import pytest

import bss_gui
from bss_gui import BssError, Dataset
from tests.workflow import studies


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: bss_gui.separate([x[0], x[1, :1]]), "differ in size"),
        (lambda x: bss_gui.separate(Dataset(x, channel_names=("a",))), "one name"),
        (lambda x: bss_gui.separate(Dataset(x[:, 0], affine=np.eye(4))), "affine"),
        (lambda x: bss_gui.load([]), "No file"),
        (lambda x: bss_gui.load(None), "No file"),
    ],
)
def test_mistakes_get_a_message(call, message):
    with pytest.raises(BssError, match=message):
        call(studies.mixtures())


def test_masked_values_are_missing_values():
    values = studies.mixtures()
    values[2, 0, 15, 5:9] = -9999
    masked = np.ma.masked_equal(values, -9999)
    np.testing.assert_array_equal(
        bss_gui.separate(masked, n_sources=3).sources,
        bss_gui.separate(masked.filled(np.nan), n_sources=3).sources,
    )


def test_paths_stand_for_data_and_masks(tmp_path):
    scan = studies.write_scan(tmp_path / "scan.nii")
    mask = studies.write_nifti(tmp_path / "left.nii", studies.left_half())
    result = bss_gui.separate(str(scan), n_sources=3, mask=mask)
    expected = bss_gui.separate(bss_gui.load(scan), n_sources=3, mask=studies.left_half())
    np.testing.assert_array_equal(result.sources, expected.sources)
    assert len(repr(result)) < 100
    maps, *_ = bss_gui.export(result, tmp_path / "one", sources=2)
    np.testing.assert_array_equal(studies.read_nifti(maps), result.sources[1:2])
    batch = [scan, tmp_path / "one", tmp_path / "all"]
    for mistake in ({"format": "nii"}, {"fix": True}):
        with pytest.raises(BssError, match="There is no"):
            bss_gui.run_batch(*batch, **mistake)
    (outcome,) = bss_gui.run_batch(*batch, mask=mask, channel_times="0:5:35")
    assert outcome.status == "done"
    assert bss_gui.read_recipe(tmp_path / "all" / "scan").sources.axis.values[-1] == 35
