import numpy as np
import pytest

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError, Cancelled
from bss_gui.methods.classes import fitting, model
from bss_gui.workflow.regions.classes import clusters_by

CONTRASTS = np.array([[60, 100, 140, 110, 180], [150, 90, 60, 160, 120.0]])


def tissues(grid=(6, 48, 48), lesion=True):
    """Three slabs, and a small lesion with a core: more tissues than contrasts."""
    slices, rows, columns = np.indices(grid)
    truth = 3 * columns // grid[2]
    distance = np.hypot(np.hypot(rows - 20, columns - 24), 2 * (slices - 3))
    return np.select([distance < 4 * lesion, distance < 7 * lesion], [4, 3], truth)


def scan(truth, noise=8, seed=0):
    return CONTRASTS[:, truth] + np.random.default_rng(seed).normal(0, noise, (2, *truth.shape))


def labels_of(values, count=12):
    return bss_gui.classify(values, count, mask=np.ones(values.shape[1:], bool)).labels


def overlaps(labels, truth):
    """Each tissue's Dice with its best class."""
    table = np.histogram2d(truth.ravel(), labels.ravel(), [range(6), range(14)])[0]
    return (2 * table / np.maximum(table.sum(0) + table.sum(1, keepdims=True), 1)).max(1)


def test_five_tissues_in_two_contrasts_give_five_classes_and_noise_gives_none():
    labels = labels_of(scan(truth := tissues()))
    assert labels.max() == 5
    assert overlaps(labels, truth).min() > 0.97


def test_neighbours_mend_what_noise_breaks():
    values = scan(truth := tissues(lesion=False), noise=22)
    nearest = np.linalg.norm(values[:, None] - CONTRASTS[:, :3, None, None, None], axis=0).argmin(0)
    assert overlaps(nearest, truth)[:3].min() < 0.85
    assert overlaps(labels_of(values, 3), truth)[:3].min() > 0.97


def test_units_and_the_order_of_channels_do_not_matter():
    values = scan(tissues())
    labels = labels_of(values)
    np.testing.assert_array_equal(labels_of(values), labels)
    assert (labels_of(values[::-1] * [[[[1e-6]]], [[[4e4]]]]) == labels).mean() > 0.999


def test_tiles_leave_no_seams_and_a_thinned_fit_finds_the_lesion(monkeypatch):
    values = scan(truth := tissues((16, 48, 48)), noise=12)
    whole = labels_of(values, 8)
    monkeypatch.setattr(model, "TILE", (5, 20, 20))
    assert (labels_of(values, 8) == whole).mean() > 0.9995
    monkeypatch.setattr(fitting, "FIT_VOXELS", 5000)
    assert overlaps(labels_of(values), truth).min() > 0.85


def test_gaps_a_hot_voxel_and_dead_channels_harm_nothing():
    values = scan(truth := tissues())
    values[0, 0, :5], values[1, 1, 1, 1] = np.nan, 1e12
    dead = np.ones_like(values) * [[[[7]]], [[[np.nan]]]]
    labels = labels_of(np.concatenate([values, dead]))
    assert not labels[0, :5].any() and labels[1:].all()
    assert overlaps(labels, truth).min() > 0.95


def test_a_class_keeps_its_meaning_on_a_subject_with_other_gains_and_no_lesion():
    classes = bss_gui.classify(scan(truth := tissues()), mask=truth >= 0)
    healthy = tissues((4, 40, 60), lesion=False)
    other = Dataset(scan(healthy, seed=1) * [[[[3]]], [[[0.2]]]])
    clusters = clusters_by(classes.model, other, healthy >= 0, {})
    expected = np.array([np.bincount(classes.labels[truth == i]).argmax() for i in range(3)])
    assert (clusters == expected[healthy]).mean() > 0.99


def test_the_classes_do_not_depend_on_the_count_of_sources_and_leave_out_air():
    data = bss_gui.example("perfusion")
    two, three = (bss_gui.classify(bss_gui.separate(data, n_sources=n), 4).labels for n in (2, 3))
    np.testing.assert_array_equal(two, three)
    assert two[0, 0] == 0 and two[80, 80] > 0


def test_one_channel_and_an_image_without_noise():
    truth = tissues()
    assert overlaps(labels_of(CONTRASTS[1:, truth]), truth).min() == 1


@pytest.mark.parametrize(
    ("values", "options", "complaint"),
    [
        (np.eye(3, 500), {}, "need images"),
        (scan(tissues()), {"n_classes": 1}, "from 2 to 32"),
        (scan(tissues()), {"mask": np.ones((3, 3), bool)}, "mask is 3 × 3"),
        (scan(tissues()), {"mask": tissues() > 9}, "too few voxels"),
        (np.ones((2, 20, 20)), {"mask": np.ones((20, 20), bool)}, "all alike"),
    ],
)
def test_bad_input_is_explained(values, options, complaint):
    with pytest.raises(BssError, match=complaint):
        bss_gui.classify(values, **options)


def test_it_can_be_cancelled():
    def cancel(share, step):
        if share > 0.4:
            raise Cancelled

    with pytest.raises(Cancelled):
        bss_gui.classify(scan(tissues()), progress=cancel)
