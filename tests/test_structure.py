import re
from collections import Counter
from pathlib import Path

import grimp

from bss_gui.methods.registry import METHODS

PACKAGE = Path(__file__).resolve().parents[1] / "bss_gui"
SOURCES = {file: file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py")}


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("bss_gui", cache_dir=None)
    cycles = [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(imported, module)
    ]
    assert cycles == []


def test_no_two_public_classes_share_a_name():
    names = Counter(
        n for text in SOURCES.values() for n in re.findall(r"(?m)^class ([A-Z]\w+)", text)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_methods_compare_a_methods_name_or_test_a_models_class():
    names = "|".join(METHODS)
    branch = re.compile(rf"""([=!]=|\bin) \(?"({names})"|isinstance\([^)]*\wModel\b""")
    outside = {f: text for f, text in SOURCES.items() if PACKAGE / "methods" not in f.parents}
    assert [file.name for file, text in outside.items() if branch.search(text)] == []
