import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import imageio.v3 as iio
import numpy as np
import pytest

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.fit import Repeatability
from bss_gui.core.sample_axis import SampleAxis
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.report.charts import traces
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

    def pictures(self):
        found = {a["alt"]: a["src"].partition(",")[2] for tag, a in self.tags if tag == "img"}
        return {name: iio.imread(b64decode(png), plugin="pillow") for name, png in found.items()}


def test_the_report_holds_the_maps_numbers_checks_and_methods(tmp_path):
    data = Dataset(studies.mixtures(), axis=ChannelAxis("echo_time", tuple(range(10, 90, 10))))
    band = studies.SIGNATURES
    result = replace(
        studies.named_run(data, denoise=False),
        checks=(Check("Motion", "warning", "It moved.", "Correct it."),),
        repeatability=Repeatability(band - 0.1, band + 0.1, Check("Repeats", "good", "Steady.")),
    )
    region = Region("Lesion", "#ff0000", studies.left_half())
    runs = (Run(1, result, hidden=(1,)),)
    page = Page(Workspace(data, regions=(region,), runs=runs, current=1), tmp_path)
    pictures = page.pictures()
    assert list(pictures) == ["Early", "Middle", "Composite", "Channel mean"]
    assert pictures["Early"][:4].any(-1).all() and not pictures["Early"][4:12].any()
    mean = studies.true_maps(0)[0][region.voxels].mean()
    for text in (
        "1 warning",
        "It moved.",
        "Steady.",
        "|Early|Signature|14|",
        f"|480|Early|{mean:.4g}|",
    ):
        assert text in page.text
    for text in ("chosen by hand", "Chan", "Random seed", bss_gui.__version__, np.__version__):
        assert text in page.text
    assert sum(tag == "polygon" for tag, _ in page.tags) == 2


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
    assert odd in page.text and odd in page.pictures() and "|<i>|" in page.text
    assert "<script" not in page.source
    assert "Doe" not in page.text and tmp_path.name not in page.source
    links = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    assert all(link.startswith(("data:", "#")) for link in links)


@pytest.mark.parametrize("method", ["mcca", "kernel-mcca"])
def test_signals_are_drawn_as_traces(method, tmp_path):
    page = Page(bss_gui.separate(studies.tones(count=4000), method), tmp_path)
    assert sum(a.get("class") == "trace" for _, a in page.tags) == 6
    assert "Huang" in page.text and "Time (s)" in page.text
    assert "nan" not in " ".join(a.get("points", "") for _, a in page.tags)


def test_a_long_trace_keeps_a_single_spike():
    row = np.zeros((1, 1_000_000))
    row[0, 123_457] = 1
    points = re.search('points="(.*?)"', traces(row, ["a"], ["#000000"], SampleAxis()))[1].split()
    assert len(points) < 2000
    assert len({point.split(",")[1] for point in points}) == 2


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
