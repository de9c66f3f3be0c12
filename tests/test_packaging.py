import ast
import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import licences
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def imported_packages():
    for file in (ROOT / "bss_gui").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_the_dependencies_are_exactly_what_the_code_imports():
    owners = metadata.packages_distributions()
    optional = {Requirement(it).name for it in PROJECT["optional-dependencies"]["mne"]}
    foreign = set(imported_packages()) - sys.stdlib_module_names - {"bss_gui"} - optional
    imported = {canonicalize_name(owners[package][0]) for package in foreign}
    assert imported == {canonicalize_name(Requirement(it).name) for it in PROJECT["dependencies"]}


def test_everything_that_is_asked_for_has_a_pin_that_fits():
    lines = (ROOT / "packaging" / "constraints.txt").read_text().splitlines()
    pairs = [re.fullmatch(r"([\w-]+)==([\w.]+)", line) for line in lines if line[0] != "#"]
    pins = {canonicalize_name(pair[1]): pair[2] for pair in pairs}
    for group in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            assert pins[canonicalize_name(wanted.name)] in wanted.specifier


@pytest.mark.parametrize(
    ("licence", "barred"),
    [
        ("GPL-3.0-or-later", True),
        ("MIT AND AGPL-3.0-only", True),
        ("GNU General Public License v3 (GPLv3)", True),
        ("LGPL-3.0-only OR GPL-2.0-only", False),
        ("GNU Lesser General Public License v3 (LGPLv3)", False),
        ("GPL-3.0-or-later WITH GCC-exception-3.1", False),
    ],
)
def test_the_gpl_is_told_from_its_relatives(licence, barred):
    assert licences.is_only_gpl(licence) == barred


def test_a_gpl_library_stops_the_build(tmp_path):
    with pytest.raises(SystemExit, match="libreadline"):
        licences.gather([], [("libreadline.so.8", "/lib/libreadline.so.8", "BINARY")], tmp_path)


def test_a_bundled_library_brings_its_licence(tmp_path):
    licences.gather([("nibabel.parrec", "parrec.py", "PYMODULE")], [], tmp_path / "licences")
    assert re.search(r"nibabel \S+: MIT", (tmp_path / "licences" / "README.txt").read_text())
    assert list((tmp_path / "licences" / "nibabel").rglob("COPYING*"))
