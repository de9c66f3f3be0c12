import re
from dataclasses import replace
from xml.etree import ElementTree

import imageio.v3 as iio
import numpy as np
import pytest
from scipy.ndimage import binary_erosion

import bss_gui
from bss_gui import BssError, Dataset
from bss_gui.core.display import Display, Style
from bss_gui.core.progress import reporting_to
from bss_gui.workflow.figure.drawing import draw_figure, save_figure
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.figure.panels import available_panels, default_layout
from bss_gui.workflow.figure.slices import Slicer
from bss_gui.workflow.figure.traces import min_max_envelope, peak_deviations
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import Run, Workspace, as_workspace
from tests.workflow import studies

ODD = "$a_1$ <b>"


@pytest.fixture(scope="module")
def head():
    data = bss_gui.example("head")
    result = bss_gui.separate(
        replace(data, stored=data.stored[:, ::4], truth=None), "camns", n_sources=3
    )
    return as_workspace(replace(result, names=(ODD, "Grey", "Fluid")))


def svg_texts(workspace, layout, folder):
    save_figure(workspace, replace(layout, format="svg"), folder / "figure.svg")
    root = ElementTree.parse(folder / "figure.svg").getroot()
    return root, list(root.iter("{http://www.w3.org/2000/svg}text"))


def test_an_svg_has_its_true_size_and_real_text_of_one_size(head, tmp_path):
    root, texts = svg_texts(head, replace(default_layout(head), width=120, font_size=7), tmp_path)
    assert float(root.get("width").removesuffix("pt")) == pytest.approx(120 / 25.4 * 72, abs=0.01)
    assert {re.search(r"([\d.]+)px", text.get("style"))[1] for text in texts} == {"7"}
    assert {"a", "d", f"{ODD} (a.u.)", "A", "R", "50 mm"} <= {text.text for text in texts}


def test_a_pdf_embeds_its_font(head, tmp_path):
    save_figure(head, default_layout(head), tmp_path / "figure.pdf")
    assert b"/FontFile2" in (tmp_path / "figure.pdf").read_bytes()


@pytest.mark.parametrize(
    ("format", "background", "level"), [("png", "white", 255), ("tiff", "black", 0)]
)
def test_pictures_have_the_chosen_resolution_and_ground(head, tmp_path, format, background, level):
    layout = replace(
        default_layout(head), width=127, format=format, resolution=100, background=background
    )
    save_figure(head, layout, path := tmp_path / f"figure.{format}")
    picture = iio.imread(path, plugin="pillow")
    assert abs(picture.shape[1] - 500) <= 1
    assert (picture[-1, -1, :3] == level).all()


def test_every_offered_panel_can_be_drawn(head, tmp_path):
    panels = [p for p in available_panels(head) if p.layer in ("", "share/1", "channel/0")]
    assert {p.kind for p in panels} == {
        "map",
        "overlay",
        "montage",
        "overlay_montage",
        "composite",
        "curves",
        "polytope",
        "scatter",
    }
    _, texts = svg_texts(head, FigureLayout(tuple(panels)), tmp_path)
    assert "Grey share (%)" in {text.text for text in texts}


def test_the_colour_bar_has_the_limits_that_were_typed_in_the_window(head, tmp_path):
    typed = replace(head, display=Display(styles={"run/1/source/1": Style(limits=(12, 345))}))
    _, texts = svg_texts(typed, FigureLayout((FigurePanel("map", "source/1"),)), tmp_path)
    assert {"12", "345"} <= {text.text for text in texts}


def test_the_slice_is_the_one_that_shows_the_smallest_source(rng):
    sources = np.zeros((2, 9, 20, 20))
    sources[0], sources[1, 7, 5:12, 5:12] = 1 + rng.random((9, 20, 20)), 3
    sources[0][sources[1] > 0] = 0
    data = Dataset(np.tensordot([[1, 0.1], [0.5, 0.5], [0.1, 1]], sources, 1))
    workspace = as_workspace(bss_gui.separate(data, n_sources=2))
    assert Slicer(workspace, default_layout(workspace)).plane.level == 7


def test_a_figure_is_kept_in_the_project_and_made_again_by_the_recipe(tmp_path):
    result = studies.named_run(Dataset(studies.mixtures()))
    layout = FigureLayout(
        (FigurePanel("overlay", "source/2"), FigurePanel("curves")), 90, format="png"
    )
    work = Workspace(result.data, runs=(Run(4, result),), current=4, figure=layout)
    save_project(work, tmp_path / "a.bssproj")
    assert bss_gui.open_project(tmp_path / "a.bssproj").figure == layout
    bss_gui.export(work, tmp_path / "first")
    recipe = bss_gui.read_recipe(tmp_path / "first")
    other = run_plan(recipe, Subject(bss_gui.Dataset(studies.mixtures(1))))
    assert tmp_path / "other" / "figure.png" in bss_gui.export(other, tmp_path / "other")


def test_a_later_export_removes_its_own_old_figure_and_never_the_users(tmp_path):
    plain = as_workspace(studies.named_run(Dataset(studies.mixtures())))
    bss_gui.export(replace(plain, figure=default_layout(plain)), tmp_path)
    (tmp_path / "figure.svg").write_text("the user's own")
    bss_gui.export(plain, tmp_path, overwrite=True)
    assert [file.name for file in tmp_path.glob("figure.*")] == ["figure.svg"]


def test_what_cannot_be_drawn_is_refused_with_the_cause(head, tmp_path):
    with pytest.raises(BssError, match="no measured/t2"):
        save_figure(head, FigureLayout((FigurePanel("map", "measured/t2"),)), tmp_path / "a.pdf")
    with pytest.raises(BssError, match="width in mm must be from 40"):
        replace(default_layout(head), width=5)


def test_classes_and_regions_are_drawn_with_their_names(head, tmp_path):
    voxels = np.zeros(head.data.grid, bool)
    voxels[2, 20:30, 20:30] = True
    work = as_workspace(bss_gui.classify(head.data, 3))
    work = replace(work, regions=(Region("Lesion", "#ff0000", voxels),))
    layout = FigureLayout((FigurePanel("overlay", "classes"), FigurePanel("overlay", "regions")))
    _, texts = svg_texts(work, layout, tmp_path)
    assert {"Lesion", "Class 3", "#3"} <= {text.text for text in texts}


def test_a_long_name_is_wrapped_and_not_cut(head, tmp_path):
    name = "Peritumoural oedema with non-enhancing infiltration"
    work = as_workspace(replace(head.run.result, names=(name, "b", "c")))
    layout = FigureLayout((FigurePanel("map", "source/0"),), width=45)
    assert f"{name} (a.u.)" in " ".join(text.text for text in svg_texts(work, layout, tmp_path)[1])


def test_a_cleaned_stretch_has_its_own_times_and_a_scale_bar(rng, tmp_path):
    waves = np.sin(np.arange(4000) * np.array([[0.05], [0.31]])) + rng.normal(0, 0.05, (2, 4000))
    data = Dataset(
        np.array([[60, 20], [20, 50]]) @ waves, sample_rate=100, channel_units=("µV",) * 2
    )
    work = as_workspace(bss_gui.separate(data, n_sources=2))
    work = replace(
        work, runs=(replace(work.run, removed=(0,)),), display=Display(sample_range=(3000, 3500))
    )
    texts = {text.text for text in svg_texts(work, default_layout(work), tmp_path)[1]}
    assert {"Before", "After", "30", "35", "Bar: 100 µV"} <= texts and "10" not in texts


def test_a_long_trace_keeps_a_single_spike():
    row = np.zeros(1_000_000)
    row[123_457] = 1
    samples, values = min_max_envelope(row)
    assert len(values) < 4000 and values.max() == 1
    assert abs(samples[values.argmax()] - 123_457) < 1000


def wide_recording(rng, channels):
    values = rng.normal(size=(channels, 3000)).astype("f4")
    return Dataset(values, sample_rate=100, channel_units=("µV",) * channels)


def test_very_many_channels_fit_on_a_page_and_keep_their_places(rng, tmp_path):
    data = wide_recording(rng, 500)
    data.stored[:50, 2400:] += 1000
    layout = FigureLayout(
        (FigurePanel("channels"),), format="png", resolution=72, background="black"
    )
    save_figure(Workspace(data), layout, tmp_path / "a.png")
    picture = iio.imread(tmp_path / "a.png")[..., 0]
    assert picture.shape[0] < picture.shape[1] * 1.1
    rows, columns = np.nonzero(binary_erosion(picture == 255, iterations=5))
    assert rows.max() < 0.2 * picture.shape[0] and columns.min() > 0.75 * picture.shape[1]
    texts = {text.text for text in svg_texts(Workspace(data), layout, tmp_path)[1]}
    assert {data.channel_names[0], "µV", "25"} <= texts


def test_a_heat_map_keeps_a_single_dip_beside_missing_samples():
    row = np.full(100_000, 7.0)
    row[12_345], row[50_000:51_000] = 4, np.nan
    deviations = peak_deviations(row)
    assert np.flatnonzero(deviations).tolist() == [123] and deviations[123] == -3


def test_rendering_many_traces_can_be_cancelled_between_them(rng):
    layout, reports = FigureLayout((FigurePanel("channels"),)), []
    with (
        draw_figure(Workspace(wide_recording(rng, 20)), layout) as canvas,
        reporting_to(lambda *report: reports.append(report)),
    ):
        canvas.encoded("pdf")
    assert len(reports) > 20


def test_the_composite_is_black_when_every_source_is_hidden(head):
    panel = FigurePanel("composite")
    hidden = replace(head, runs=(replace(head.run, hidden=(0, 1, 2)),))
    for workspace, is_lit in (head, True), (hidden, False):
        slicer = Slicer(workspace, FigureLayout((panel,)))
        assert slicer.picture(panel, slicer.plane).any() == is_lit
