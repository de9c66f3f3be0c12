"""Whatever is done in the window, its recipe gives equal outputs through every other interface."""

import os
import random
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import bss_gui
from bss_gui.cli import main
from bss_gui.core.display import Display
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.figure.panels import default_layout
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.recipe.loading import open_data
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import Threshold
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import as_workspace, workspace_for
from tests.workflow.batch.in_process import in_process

ECHOES = 10.0 * np.arange(1, 11)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """Three tissues at ten echo times. The subject moves during the later echoes."""
    rng = np.random.default_rng(0)
    texture = ndimage.gaussian_filter(rng.normal(size=(3, 48, 48)), (0, 3, 3))
    fractions = np.exp(60 * texture) / np.exp(60 * texture).sum(0)
    fractions *= np.hypot(*(np.indices((48, 48)) - 24)) < 19
    echoes = np.tensordot(1000 * np.exp(-ECHOES[:, None] / [30, 80, 400]), fractions, 1)
    echoes[5:] = ndimage.shift(echoes[5:], (0, 2, -1), order=1)
    echoes = np.abs(echoes + rng.normal(0, 2, echoes.shape)).astype(np.float32)
    path = tmp_path_factory.mktemp("replay") / "scan.nii"
    nib.save(nib.Nifti1Image(echoes[:, None].T, np.diag([2, 2, 5, 1])), path)
    return path


class User:
    """Does what the window's controls do, through the same document and commands."""

    def __init__(self, document, dice):
        self.document, self.dice = document, dice

    def separate(self):
        self.document.commands.separate()

    def measure(self):
        self.document.commands.measure(MeasureRequest(model="t2"))

    def change_setting(self):
        choices = {
            "leave_out": [(), (1,), (4, 9)],
            "correct_motion": [None, False, True],
            "equalise_gains": [None, True],
            "n_sources": [None, 2, 3],
            "denoise": [False, True],
            "seed": [0, 1],
        }
        name = self.dice.choice(list(choices))
        self.document.set_setting(name, self.dice.choice(choices[name]))

    def change_method(self):
        self.document.update(method=self.dice.choice(["camns", "nmf", "ica"]))

    def draw_mask(self):
        self.document.apply_edit(mask=self.dice.choice([None, self._box(28), self._box(34)]))

    def draw_region(self):
        self._add_region(self._box(20), fitted=self.dice.random() < 0.3)

    def threshold(self):
        workspace = self.document.workspace
        layer = self.dice.choice(layers_of(workspace))
        steps = (Threshold(layer.key, float(np.nanquantile(layer.read(()), 0.7))),)
        self._add_region(voxels_from(steps, workspace), steps=steps)

    def undo(self):
        self.document.undo()

    def drag_corner(self):
        if (result := self.document.result) and result.method == "camns":
            mixing = result.mixing.copy()
            mixing[:, 0] = 0.9 * mixing[:, 0] + 0.1 * mixing[:, -1]
            self.document.commands.adjust(result.fit.model.with_mixing(mixing))

    def switch_run(self):
        if runs := self.document.workspace.runs:
            self.document.update(current=self.dice.choice(runs).number)

    def rename_and_remove_source(self):
        if run := self.document.run:
            names = (f"Tissue {run.number}", *run.result.names[1:])
            result = replace(run.result, names=names)
            self.document.replace_run(replace(run, result=result, removed=(0,)))

    def correct_echo_times(self):
        workspace = self.document.workspace
        times = list(ECHOES * self.dice.choice([0.5, 2]))
        data = bss_gui.load(workspace.data.origin.paths, channel_times=times, axis_kind="echo_time")
        self.document.update_times(workspace.labelled_like(data))

    def lay_out_figure(self):
        if self.document.run and self.dice.random() < 0.3:
            layout = default_layout(self.document.workspace)
            self.document.update(figure=replace(layout, format="png", resolution=72))

    def _box(self, size):
        top, left = (self.dice.randrange(6, 44 - size) for _ in range(2))
        voxels = np.zeros(self.document.data.grid, bool)
        voxels[:, top : top + size, left : left + size] = True
        return voxels

    def _add_region(self, voxels, **details):
        regions = self.document.workspace.regions
        region = Region(f"Region {len(regions) + 1}", "#ff4d6d", voxels, **details)
        if voxels.any():
            self.document.apply_edit(regions=(*regions, region))


def assert_same_outputs(first, second):
    names = {file.name for file in first.iterdir()} - {"recipe.json"}
    assert names == {file.name for file in second.iterdir()} - {"recipe.json", "overview.json"}
    for name in names:
        if name.endswith(".nii.gz"):
            maps = [nib.load(folder / name).get_fdata() for folder in (first, second)]
            np.testing.assert_array_equal(*maps, err_msg=name)
        else:
            assert (first / name).read_bytes() == (second / name).read_bytes(), name


@pytest.mark.parametrize("seed", range(int(os.environ.get("BSS_GUI_TEST_WALKS", 6))))
def test_random_work_in_the_window_replays_through_every_interface(
    qtbot, document, scan, tmp_path, seed
):
    user, failures = User(document, random.Random(seed)), []
    document.worker.failed.connect(lambda title, error: failures.append(error))
    data = bss_gui.load(scan, channel_times=list(ECHOES), axis_kind="echo_time")
    document.open(workspace_for(data))
    actions = [name for name in vars(User) if not name.startswith("_")]
    script = user.dice.choices([*actions, "separate", "change_setting", "change_setting"], k=16)
    script.insert(user.dice.randrange(len(script)), "measure")
    for action in script:
        getattr(user, action)()
        qtbot.waitUntil(lambda: not document.worker.busy, timeout=60_000)
    assert not failures and len(document.workspace.measurements) == 1, script
    window = tmp_path / "window"
    bss_gui.export(document.workspace_with_display(), window)

    command = "separate" if document.run else "measure"
    words = [command, scan, "--recipe", window, "--out", tmp_path / "command", "--quiet"]
    assert main(list(map(str, words))) == 0
    assert_same_outputs(window, tmp_path / "command")

    plan = bss_gui.read_recipe(window)
    bss_gui.export(run_plan(plan, Subject(open_data(plan, scan))), tmp_path / "python")
    assert_same_outputs(window, tmp_path / "python")
    if document.run:
        again = bss_gui.run_recipe(window, scan)
        np.testing.assert_array_equal(again.sources, document.result.sources)

    with in_process():
        (outcome,) = bss_gui.run_batch([scan], window, tmp_path / "batch")
    assert outcome.status == "done", outcome.message
    assert_same_outputs(window, tmp_path / "batch" / "scan")


def test_the_fit_at_the_cursor_is_drawn_again_from_the_recipe(scan, tmp_path):
    data = bss_gui.load(scan, channel_times=list(ECHOES), axis_kind="echo_time")
    work = replace(
        as_workspace(bss_gui.quantify(data, "t2")),
        display=Display(position=(0, 20, 25)),
        figure=FigureLayout((FigurePanel("fit", "t2/cursor"),), format="png", resolution=72),
    )
    bss_gui.export(work, tmp_path / "window")
    plan = bss_gui.read_recipe(tmp_path / "window")
    bss_gui.export(run_plan(plan, Subject(data)), tmp_path / "again")
    assert_same_outputs(tmp_path / "window", tmp_path / "again")
