"""Adding and correcting tissues by clicks in the real window."""

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolButton

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.ui.state.region_editor import EditTarget
from bss_gui.workflow import marking
from bss_gui.workflow.batch.study import read_study
from bss_gui.workflow.figure.panels import default_layout
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.recipe.file import record_plan
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import Workspace
from tests.ui.driving import drag, pixel, stroke
from tests.ui.windows import LEFT, PLAIN, answer, calm, click_item, press
from tests.workflow.batch.in_process import in_process

SHIFT = Qt.KeyboardModifier.ShiftModifier
ROWS, COLUMNS = np.indices((64, 64))
LESION, TWIN, CYST = (20, 20), (44, 44), (44, 20)  # The twin has the lesion's intensities.


def disc(centre, radius=6):
    return np.hypot(ROWS - centre[0], COLUMNS - centre[1]) <= radius


def exam():
    values = np.where(COLUMNS < 32, [[[100]], [[60]], [[80]]], [[[70]], [[90]], [[90]]])
    values[:, disc(LESION) | disc(TWIN)] = [[60], [160], [170]]
    values[:, disc(CYST)] = [[30], [190], [30]]
    noise = np.random.default_rng(0).normal(0, 3, values.shape)
    values = (values + noise) * disc((32, 32), 30)
    return Dataset(values.astype("f4"), spacing=(2, 2), channel_names=("T1w", "T2w", "FLAIR"))


class User:
    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.document = qtbot, window, window.document
        self.panel = window.workbench.regions
        self.images = window.workbench.mixture_images.image_grid

    def wait(self):
        calm(self.qtbot, self.window)

    def press(self, keys):
        press(self.qtbot, self.window, keys)

    def push(self, button):
        QTest.mouseClick(button, LEFT)
        self.wait()

    def click(self, position, modifier=PLAIN, wait=True):
        stroke(self.images, self.document.view.plane().from_grid(position), modifier=modifier)
        if wait:
            self.wait()

    def rename(self, name):
        self.wait()
        self.push(self.panel.rename)
        QTest.keyClicks(editor := QApplication.focusWidget(), name)
        QTest.keyClick(editor, Qt.Key.Key_Return)
        self.wait()

    def tissue(self, name="Tissue 1"):
        classes = self.document.workspace.classes
        return classes.labels == classes.names.index(name) + 1


@pytest.fixture
def user(qtbot, window):
    window.document.open(Workspace(exam()))
    user = User(qtbot, window)
    user.wait()
    window.workbench.show_details(user.panel)
    user.push(user.panel.add_tissue)
    return user


def overlap(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def test_clicks_correct_one_run_and_can_be_undone_and_redone(user):
    document, blind = user.document, user.document.result
    user.click(LESION)
    first = document.result.sources
    assert user.tissue()[disc(LESION, 4)].all() and not user.tissue()[disc(CYST)].any()
    user.click(TWIN)
    assert overlap(user.tissue(), disc(LESION) | disc(TWIN)) > 0.85
    user.click(TWIN, SHIFT)
    assert overlap(user.tissue(), disc(LESION)) > 0.85
    user.press("Ctrl+Z")
    assert user.tissue()[TWIN]
    user.press("Ctrl+Z")
    user.press("Ctrl+Z")
    assert document.result.names == blind.names and document.result.colours == blind.colours
    np.testing.assert_array_equal(document.result.sources, blind.sources)
    user.press("Ctrl+Y")
    np.testing.assert_array_equal(document.result.sources, first)
    assert len(document.workspace.runs) == 1


def test_clicks_that_come_faster_than_the_fit_all_count(user):
    user.click(LESION, wait=False)
    user.panel.add_tissue.click()
    user.click(CYST)
    assert user.tissue("Tissue 1")[LESION] and user.tissue("Tissue 2")[CYST]
    assert len(user.document.workspace.runs) == 1


def test_a_stroke_outlasts_the_fit_of_the_click_before_it(user):
    user.click(LESION, wait=False)
    plane = user.document.view.plane()
    points = [pixel(user.images, *plane.from_grid((TWIN[0], TWIN[1] + i))) for i in (-3, 0, 3)]
    drag(user.images, points, release=False)
    user.wait()
    QTest.mouseRelease(user.images.viewport(), LEFT, PLAIN, points[-1])
    user.wait()
    assert user.document.workspace.signatures[0].voxels[TWIN]


def test_a_name_survives_corrections_and_can_be_undone(user):
    user.click(LESION)
    user.rename("Lesion")
    user.click(TWIN)
    assert user.tissue("Lesion")[TWIN] and "Tissue 1" not in user.document.result.names
    user.press("Ctrl+Z")
    user.press("Ctrl+Z")
    assert user.tissue("Tissue 1")[LESION]
    assert [each.name for each in user.document.workspace.signatures] == ["Tissue 1"]


def test_an_automatic_tissue_is_corrected_by_a_counter_example_alone(user):
    classes = user.document.workspace.classes
    name = classes.names[classes.labels[LESION] - 1]
    assert user.tissue(name)[TWIN]
    user.panel.list.selectRow(classes.names.index(name))
    user.rename("Lesion")
    user.click(TWIN, SHIFT)
    assert overlap(user.tissue("Lesion"), disc(LESION)) > 0.85
    user.press("Ctrl+Z")
    assert user.tissue("Lesion")[TWIN]


def test_a_region_follows_its_tissue_until_it_is_drawn_on(user):
    document = user.document
    user.click(LESION)
    user.push(user.panel.make_region)
    (region,) = document.workspace.regions
    area = user.panel.list.item(0, 2).text()
    assert (region.name, area) == ("Tissue 1", f"{4 * user.tissue().sum():,}")
    (row,) = user.panel.list.findItems("Tissue 1 (class)", Qt.MatchFlag.MatchExactly)
    click_item(user.panel.list, row)
    user.panel.list.setFocus()
    QTest.keyClick(user.panel.list, Qt.Key.Key_T)
    user.wait()
    user.click(TWIN, SHIFT)
    assert overlap(document.workspace.regions[0].voxels, disc(LESION)) > 0.85
    user.click(TWIN)
    assert user.panel.hint.text().startswith("Region updated: Tissue 1 from")
    user.push(user.panel.make_region)
    (region,) = document.workspace.regions
    assert region.voxels[TWIN]
    user.press("B")
    user.click(CYST)
    drawn = document.workspace.regions[0].voxels
    user.push(user.panel.add_tissue)
    user.click(TWIN)
    assert document.workspace.regions[0].voxels is drawn


@pytest.mark.parametrize("is_quick", [False, True])
def test_a_redone_region_still_refers_to_its_tissue(user, is_quick):
    document = user.document
    for position in (CYST, LESION, (32, 50)):
        user.push(user.panel.add_tissue)
        user.click(position)
    document.region_editor.select(EditTarget("tissue", "Tissue 2"))
    user.wait()
    user.push(user.panel.make_region)
    for step in (document.undo, document.redo):
        for _ in range(4):
            step()
            if not is_quick:
                user.wait()
        user.wait()
    (region,) = document.workspace.regions
    assert document.result.names[region.steps[0].source] == "Tissue 2"
    np.testing.assert_array_equal(region.voxels, user.tissue("Tissue 2"))


def test_several_selected_tissues_make_one_region(user):
    for position in (CYST, LESION):
        user.push(user.panel.add_tissue)
        user.click(position)
    table = user.panel.list
    table.clearSelection()
    for item in table.findItems("Tissue ", Qt.MatchFlag.MatchContains):
        table.scrollToItem(item)
        point = table.visualItemRect(item).center()
        QTest.mouseClick(table.viewport(), LEFT, Qt.KeyboardModifier.ControlModifier, point)
    user.wait()
    user.push(user.panel.make_region)
    (region,) = user.document.workspace.regions
    assert sorted(region.name.split(" + ")) == ["Tissue 1", "Tissue 2"]
    np.testing.assert_array_equal(region.voxels, user.tissue("Tissue 1") | user.tissue("Tissue 2"))


def test_a_recipe_repeats_the_regions_of_several_tissues_on_another_scan(user, tmp_path):
    for position in (LESION, CYST):
        user.push(user.panel.add_tissue)
        user.click(position)
        user.push(user.panel.make_region)
    work = user.document.workspace_with_display()
    bss_gui.export(work, tmp_path)
    recipe = bss_gui.read_recipe(tmp_path)
    again = run_plan(recipe, Subject(work.data))
    np.testing.assert_array_equal(again.run.result.sources, work.run.result.sources)
    for region, same in zip(work.regions, again.regions, strict=True):
        np.testing.assert_array_equal(region.voxels, same.voxels)
    mirrored = replace(work.data, stored=3 * work.data.stored[:, ::-1])
    lesions, cyst = run_plan(recipe, Subject(mirrored)).regions
    assert overlap(cyst.voxels, disc(CYST)[::-1]) > 0.8 and lesions.voxels[::-1][LESION]


def test_marks_are_saved_and_can_be_continued(user, tmp_path):
    user.click(LESION)
    user.click(TWIN, SHIFT)
    save_project(user.document.workspace_with_display(), tmp_path / "a.bssproj")
    user.document.open(bss_gui.open_project(tmp_path / "a.bssproj"))
    user.wait()
    user.press("T")
    user.click(CYST)
    assert user.tissue("Tissue 2")[CYST] and not user.tissue("Tissue 1")[TWIN]
    assert len(user.document.workspace.runs) == 1


@pytest.mark.parametrize(
    ("position", "modifier", "reason"), [((3, 3), PLAIN, "outside"), (LESION, SHIFT, "an example")]
)
def test_a_useless_click_is_explained_and_changes_nothing(user, position, modifier, reason):
    user.click(position, modifier)
    assert reason in user.panel.hint.text() and not user.document.history.can_undo


def test_a_click_whose_fit_fails_is_taken_back(user, monkeypatch):
    def fail(*_):
        raise BssError("No contrast was measured there.")

    user.click(LESION)
    marks = user.document.workspace.signatures
    with monkeypatch.context() as patch:
        patch.setattr(marking, "apply_marks", fail)
        user.click(CYST)
    answer(user.qtbot, user.window, "OK")
    assert user.document.workspace.signatures is marks
    user.press("Ctrl+Z")
    assert not user.document.result.fit.known_sources and not user.document.history.can_undo


def test_marks_do_not_constrain_a_linear_method(user):
    user.click(LESION)
    user.document.update(method="nmf", settings={"n_sources": 2})
    user.press("Ctrl+R")
    assert user.document.result.method == "nmf" and not user.document.result.fit.known_sources


def test_the_keyboard_alone_marks_a_tissue(user):
    user.document.view.move_to((CYST[0], CYST[1] - 1))
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Space):
        QTest.keyClick(user.images, key)
    user.wait()
    assert overlap(user.tissue(), disc(CYST)) > 0.85


def test_tiles_show_memberships_from_0_to_1_with_their_contrast_pattern(user):
    user.press("V")
    sources, classes = user.window.workbench.source_images, user.document.workspace.classes
    tiles = sources.image_grid.tiles
    assert {(t.bar.scale.limits, t.bar.scale.threshold, t.bar.unit) for t in tiles} == {
        ((0, 1), 0.5, "")
    }
    assert "bright on T2w" in tiles[classes.labels[CYST] - 1].description
    user.document.view.set_display(mode="shares")
    user.wait()
    assert sources.mode.currentData() == "maps"
    assert user.window.workbench.method.preparation.editors["denoise"].isHidden()


def test_a_class_that_an_older_version_saved_becomes_a_region(qtbot, window):
    path = Path(__file__).parents[2] / "fixtures/format_2/changed_rules/contrasts.bssproj"
    window.document.open(work := replace(bss_gui.open_project(path), regions=(), mask=None))
    user = User(qtbot, window)
    window.workbench.show_details(user.panel)
    user.wait()
    user.panel.list.selectRow(1)
    user.wait()
    assert not user.panel.rename.isEnabled()
    user.push(user.panel.make_region)
    (region,) = window.document.workspace.regions
    np.testing.assert_array_equal(region.voxels, work.classes.labels == 2)


def test_the_panel_fits_a_small_screen_and_is_reached_by_keyboard(user):
    user.click(LESION)
    assert user.window.minimumSizeHint().width() <= 1366
    assert user.window.minimumSizeHint().height() <= 740
    buttons = [each for each in user.panel.findChildren(QToolButton) if each.isVisible()]
    user.panel.add_tissue.setFocus()
    reached = set()
    for _ in range(len(buttons) + 5):
        reached.add(QApplication.focusWidget())
        QTest.keyClick(user.window, Qt.Key.Key_Tab)
    assert {*buttons, user.panel.list} <= reached


def test_a_recipe_keeps_the_marks_so_that_more_can_be_added(user, tmp_path):
    user.click(LESION)
    user.click(TWIN, SHIFT)
    work = user.document.workspace_with_display()
    bss_gui.export(work, tmp_path)
    user.document.open(run_plan(bss_gui.read_recipe(tmp_path), Subject(work.data)))
    user.wait()
    assert user.document.result.checks == work.run.result.checks
    user.push(user.panel.add_tissue)
    user.click(CYST)
    assert user.tissue("Tissue 2")[CYST] and len(user.document.workspace.runs) == 1
    assert user.tissue("Tissue 1")[LESION] and not user.tissue("Tissue 1")[TWIN]


def test_a_recipe_does_not_miss_the_figure_panels_of_an_earlier_run(user):
    user.document.update(figure=default_layout(user.document.workspace))
    user.document.update(method="nmf", settings={"n_sources": 2})
    user.press("Ctrl+R")
    work = user.document.workspace_with_display()
    again = run_plan(record_plan(work), Subject(work.data))
    assert "Figure" not in [check.topic for check in again.all_checks()]


def test_undoing_a_name_renames_the_marked_tissue_in_every_run(user):
    user.click(LESION)
    user.rename("Lesion")
    user.press("Ctrl+R")
    user.press("Ctrl+Z")
    assert user.document.run.number == 2 and user.tissue("Tissue 1")[LESION]


def test_a_project_saved_during_a_fit_shows_the_click(user, answer_file_dialogs, tmp_path):
    answer_file_dialogs(path := tmp_path / "a.bssproj")
    user.click(LESION, wait=False)
    user.window.saving.save()
    user.wait()
    assert "Tissue 1" in bss_gui.open_project(path).run.result.names
    assert not user.document.unsaved


def test_a_correction_saved_during_a_fit_shows_the_click(user, tmp_path):
    image = nib.Nifti1Image(exam().values[:, None].T, np.diag([2, 2, 5, 1]))
    nib.save(image, scan := tmp_path / "scan.nii")
    with in_process():
        bss_gui.run_batch([scan], None, out := tmp_path / "study", method="tissues")
    studies = user.window.studies
    studies._open_subject(read_study(out), 0)
    user.wait()
    user.push(user.panel.add_tissue)
    user.click((0, *LESION), wait=False)
    user.push(studies.save_button)
    assert "Tissue 1" in bss_gui.read_recipe(out / "scan").names
    studies.view.close()


def test_a_region_follows_its_tissue_when_clicks_are_redone_at_once(user):
    document = user.document
    user.click(CYST)
    user.push(user.panel.add_tissue)
    user.click(LESION)
    user.press("Ctrl+Shift+K")
    user.press("T")
    user.push(user.panel.add_tissue)
    user.click((32, 10))
    for action in document.undo, document.redo:
        for _ in range(4):
            action()
        user.wait()
    (region,) = document.workspace.regions
    assert document.result.names[region.steps[0].source] == region.name == "Tissue 2"
    np.testing.assert_array_equal(region.voxels, user.tissue("Tissue 2"))


def test_a_model_from_another_subject_can_be_corrected(user):
    user.click(CYST)
    other = replace(exam(), stored=2 * exam().stored)
    user.document.open(run_plan(record_plan(user.document.workspace), Subject(other)))
    user.wait()
    borrowed = user.document.result
    user.push(user.panel.add_tissue)
    user.click(LESION)
    user.click(TWIN, SHIFT)
    work = user.document.workspace
    assert len(work.runs) == 1 and user.tissue("Tissue 1")[CYST]
    assert user.tissue("Tissue 2")[LESION] and not user.tissue("Tissue 2")[TWIN]
    replayed = run_plan(record_plan(work), Subject(other))
    np.testing.assert_array_equal(replayed.run.result.sources, work.run.result.sources)
    assert [marks.name for marks in replayed.signatures] == ["Tissue 2"]
    user.press("Ctrl+Z")
    user.press("Ctrl+Z")
    assert user.document.result.names == borrowed.names
    np.testing.assert_array_equal(user.document.result.sources, borrowed.sources)
