"""Known signatures, from each place that they can come from."""

import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.methods.scoring import correlation_score
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.workspace import Run, Workspace
from tests.methods.camns.mixtures import bands, blobs, mixed

CURVES = bands(10, 3)
SOURCES = blobs(np.random.default_rng(0), 3, (48, 48), 2)
VALUES = mixed(np.random.default_rng(1), SOURCES, noise=0.02)


@pytest.mark.parametrize(
    "how", [{}, {"way": "pure-regions"}, {"method": "nmf"}, {"n_sources": 3, "way": "soft-faces"}]
)
def test_one_is_held_and_the_rest_are_found(how):
    result = bss_gui.separate(VALUES, signatures=40 * CURVES[:, [2]], **how)
    np.testing.assert_allclose(result.mixing[:, 0], CURVES[:, 2], rtol=1e-12)
    assert (len(result.sources), result.fit.known_sources) == (3, (0,))
    assert correlation_score(SOURCES, result.sources) > 0.97


def test_they_settle_what_the_data_leaves_open(rng):
    sources = SOURCES + np.array([3, 0, 0])[:, None, None]  # The first is nowhere absent.
    values = mixed(rng, sources, noise=0.01)
    blind, told = (
        bss_gui.separate(values, signatures=known, dark_level=0) for known in (None, CURVES[:, 1:])
    )
    assert correlation_score(sources, blind.sources) < 0.97
    assert correlation_score(sources, told.sources) > 0.995
    assert [each.topic for each in told.checks if each.level == "warning"] == []


def test_one_that_the_data_lacks_gets_an_empty_map():
    result = bss_gui.separate(VALUES, signatures=np.eye(10)[:, 4])
    assert len(result.sources) == 4 and result.sources[0].mean() < 0.05 * result.sources[1].mean()
    assert correlation_score(SOURCES, result.sources) > 0.97


def test_from_a_run_and_from_its_file(tmp_path):
    earlier = bss_gui.separate(VALUES)
    bss_gui.export(earlier, tmp_path)
    for given in (earlier, tmp_path / "mixing.csv"):
        result = bss_gui.separate(VALUES[:, ::-1], signatures=given, leave_out=[2])
        kept = np.delete(earlier.mixing, 1, axis=0)
        np.testing.assert_allclose(result.mixing, kept / kept.max(0))
        assert result.repeatability is None


def test_from_a_region_whose_name_it_takes():
    region = Region("Artery", "#ff0000", SOURCES[1] > 20 * SOURCES[[0, 2]].sum(0) + 0.5)
    result = bss_gui.separate(VALUES, signatures=[region])
    assert result.names == ("Artery", "Source 2", "Source 3")
    np.testing.assert_allclose(result.mixing[:, 0], CURVES[:, 1], atol=0.02)


def test_projects_and_recipes_keep_them(tmp_path):
    result = bss_gui.separate(VALUES, signatures=CURVES[:, 2]).reordered([1, 0, 2])
    save_project(Workspace(result.data, runs=(Run(1, result),), current=1), tmp_path / "a.bssproj")
    assert bss_gui.open_project(tmp_path / "a.bssproj").run.result.fit.known_sources == (1,)
    bss_gui.export(result, tmp_path / "out")
    other = bss_gui.run_recipe(tmp_path / "out", VALUES[:, 5:])
    np.testing.assert_allclose(other.mixing[:, 1], CURVES[:, 2], rtol=1e-12)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"signatures": CURVES.T}, "has 3 values, and the data has 10"),
        ({"signatures": CURVES[:, [0, 0]]}, "a copy or a mixture"),
        ({"signatures": CURVES * np.nan}, "a number for every channel"),
        ({"signatures": {"a": 1}}, "must be numbers"),
        ({"signatures": CURVES, "n_sources": 2}, "3 known signatures"),
        ({"signatures": CURVES, "method": "ica"}, "CAMNS, NMF or tissue maps"),
        ({"signatures": Region("A", "#ff0000", np.ones((3, 3), bool))}, "another grid"),
    ],
)
def test_what_cannot_be_held_is_refused(given, words):
    with pytest.raises(BssError, match=words):
        bss_gui.separate(VALUES, **given)
