"""What help(), editors and notebooks show."""

import ast
import base64
import inspect
import pydoc
import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import imageio.v3 as iio
import pytest

import bss_gui
from bss_gui.workflow.settings import every_setting
from tests.workflow import studies


def test_help_lists_every_keyword_with_its_unit_and_default():
    text = " ".join(pydoc.render_doc(bss_gui.separate, renderer=pydoc.plaintext).split())
    keywords = inspect.signature(bss_gui.separate).parameters
    assert keywords.keys() >= every_setting().keys()
    assert [name for name in keywords if f" {name}: " not in text] == []
    assert "high_pass: float from 0, default None (off) High-pass (Hz)." in text


def test_the_stub_for_editors_declares_the_lazily_imported_names():
    stub = ast.parse(Path(bss_gui.__file__).with_suffix(".pyi").read_text())
    modules = {n.names[0].asname: n.module for n in stub.body if isinstance(n, ast.ImportFrom)}
    assert sorted(modules) == sorted(bss_gui.__all__)
    for name, module in modules.items():
        assert getattr(import_module(module), name) is getattr(bss_gui, name)


def test_libraries_are_imported_only_when_needed():
    script = (
        "import sys, bss_gui; assert 'numpy' not in sys.modules; bss_gui.separate; "
        "assert not {'nibabel', 'mne', 'matplotlib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("data", [studies.mixtures, studies.tones])
def test_a_notebook_shows_the_verdict_and_the_figure(data):
    result = bss_gui.separate(data(), n_sources=2)
    result = replace(result, names=("<b>", "Other"))
    assert str(result.data.grid) in repr(result) and result.verdict.state in repr(result)
    html = result._repr_html_()
    assert result.verdict.state in html and "&lt;Result" in html
    picture = iio.imread(base64.b64decode(re.search(r'base64,([^"]+)', html)[1]))
    assert (picture[..., 0] != picture[..., 2]).any()
