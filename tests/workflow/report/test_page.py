import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.report.wording import methods_paragraph
from bss_gui.workflow.workspace import Run, Workspace
from tests.workflow import studies


class Page(HTMLParser):
    def __init__(self, subject, folder):
        super().__init__()
        bss_gui.write_report(subject, folder / "report.html")
        self.source = (folder / "report.html").read_text("utf-8")
        self.text, self.tags = "", []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += f"{data}|"


def test_the_report_holds_the_maps_numbers_checks_and_methods(tmp_path):
    data = Dataset(studies.mixtures(), axis=ChannelAxis("echo_time", tuple(range(10, 90, 10))))
    result = replace(
        studies.named_run(data, denoise=False),
        checks=(Check("Motion", "warning", "It moved.", "Correct it."),),
    )
    region = Region("Lesion", "#ff0000", studies.left_half())
    runs = (Run(1, result, hidden=(1,)),)
    page = Page(Workspace(data, regions=(region,), runs=runs, current=1), tmp_path)
    assert sum(tag == "image" for tag, _ in page.tags) >= 3
    assert "|Early (a.u.)|" in page.text and "|Late (a.u.)|" not in page.text
    mean = studies.true_maps(0)[0][region.voxels].mean()
    for text in ("Unreliable", "It moved.", "|Early|14", f"|{mean:.4g}|"):
        assert text in page.text
    for text in ("chosen by hand", "Chan", "Random seed", bss_gui.__version__, np.__version__):
        assert text in page.text


def test_the_report_stands_alone_keeps_text_as_text_and_names_no_patient(tmp_path):
    odd = '<script>"$x'
    origin = Origin(
        (tmp_path / "Doe",), files=(tmp_path / "Doe.ima",), format="DICOM", notes=("Doe",)
    )
    data = Dataset(studies.mixtures(), name="Doe", origin=origin, channel_names=("<i>",) * 8)
    result = replace(
        studies.named_run(data), names=(odd, "b", "c"), checks=(Check(odd, "note", odd, odd),)
    )
    regions = (Region(odd, "#ff0000", studies.left_half()),)
    page = Page(Workspace(data, regions=regions, runs=(Run(1, result),), current=1), tmp_path)
    assert odd in page.text and f"|{odd} (a.u.)|" in page.text and "|<i>|" in page.text
    assert "<script" not in page.source
    assert "Doe" not in page.text and tmp_path.name not in page.source
    links = [a[key] for _, a in page.tags for key in ("src", "href", "xlink:href") if key in a]
    assert all(link.startswith(("data:", "#")) for link in links)


@pytest.mark.parametrize("method", ["mcca", "kernel-mcca"])
def test_signals_are_drawn_as_traces(method, tmp_path):
    page = Page(bss_gui.separate(studies.tones(count=4000), method), tmp_path)
    assert page.text.count("|Source 2|") >= 2 and "|Channel 2|" in page.text
    assert "Huang" in page.text and "Time (s)" in page.text
    assert "nan" not in " ".join(a.get("d", "") for _, a in page.tags)


def test_a_measurement_without_a_run_gets_its_maps_methods_and_citation(tmp_path):
    page = Page(bss_gui.quantify(bss_gui.example("perfusion"), "tofts", artery="parker"), tmp_path)
    assert "|Ktrans (1/min)|" in page.text
    assert "population curve [1]" in page.text and "|G. J. M. Parker et al." in page.text


def test_replacing_an_export_removes_a_report_of_other_maps_only(tmp_path):
    old, new = (bss_gui.separate(studies.mixtures(), n_sources=n) for n in (2, 3))
    report = tmp_path / "report.html"
    bss_gui.export(old, tmp_path)
    for subject, kept in ((old, False), (new, True), (None, True)):
        bss_gui.write_report(subject, report) if subject else report.write_text("my own notes")
        bss_gui.export(new, tmp_path, overwrite=True)
        assert report.exists() == kept


@pytest.mark.parametrize("signal", [False, True])
def test_a_run_with_every_source_hidden_still_gets_a_report(signal, tmp_path):
    result = (
        bss_gui.separate(studies.tones(), "mcca")
        if signal
        else studies.named_run(studies.mixtures())
    )
    runs = (Run(1, result, hidden=tuple(range(len(result.names)))),)
    assert "Methods" in Page(Workspace(result.data, runs=runs, current=1), tmp_path).text


def test_there_is_no_report_without_a_run(tmp_path):
    with pytest.raises(bss_gui.BssError, match="Separate the data first"):
        Page(Workspace(studies.tones()), tmp_path)


@pytest.mark.parametrize("way", ["exact", "soft-faces", "pure-regions", "paper"])
def test_the_methods_paragraph_says_what_is_not_in_the_cited_papers(way):
    text = methods_paragraph(bss_gui.separate(studies.mixtures(), n_sources=3, way=way))
    assert "signatures were" in text
    assert ("extension of the published method" in text) == (way != "paper")


def test_a_masked_run_is_scored_within_its_mask(tmp_path):
    data = bss_gui.example("pictures")
    mask = np.indices(data.grid)[1] < 120
    run = Run(1, bss_gui.separate(data, n_sources=3, mask=mask))
    page = Page(Workspace(data, runs=(run,), current=1, reference=data.truth), tmp_path)
    assert float(re.search(r"reference sources is (\d\.\d+)", page.text)[1]) > 0.99


def test_a_measurement_without_a_separation_describes_its_preparation(tmp_path):
    data = Dataset(studies.mixtures(), axis=ChannelAxis("echo_time", tuple(range(10, 90, 10))))
    text = Page(bss_gui.quantify(data, "t2", leave_out=[4], dark_level=0.01), tmp_path).text
    assert "1 channel was left out. A dark level of 0.01 was subtracted." in text
    assert "Verdict" not in text


def test_a_linear_result_of_kernel_mcca_is_called_linear(tmp_path):
    tones = np.sin(np.outer([0.05, 0.173], np.arange(3000)))
    linear = bss_gui.separate(np.array([[1, 0.5], [0.3, 1]]) @ tones, "mcca")
    result = bss_gui.separate(linear.data, "kernel-mcca", model=linear.fit.model)
    assert "2 sources by Kernel MCCA (linear result)" in Page(result, tmp_path).text
    assert "The result is linear" in methods_paragraph(result)
