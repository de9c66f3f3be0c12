"""The keys and types of every saved class must match the committed listing in schema.txt.

While the current format is unreleased, regenerate the listing with
`python -m tests.workflow.storage.test_schema`.
"""

from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Prepared
from bss_gui.workflow.batch.manifest import SavedBatch
from bss_gui.workflow.batch.overview import Overview
from bss_gui.workflow.batch.review import Review
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.plan import Plan
from bss_gui.workflow.storage.outputs import SavedMeasurement, SavedPrepared
from bss_gui.workflow.storage.project_data import SavedData
from bss_gui.workflow.storage.records import SAVED_KEYS, tagged_classes
from bss_gui.workflow.storage.saved_files import FORMAT_VERSION
from bss_gui.workflow.workspace import Workspace

LISTING = Path(__file__).with_name("schema.txt")
# Every class that is passed to `to_record`.
ROOTS = (Workspace, SavedData, SavedPrepared, Plan, SavedBatch, Overview, Review)
REFERENCES = {Dataset: '"data"', Prepared: "index of a SavedPrepared"}
INSTRUCTIONS = f"""
The keys or types of a saved class have changed, and with them the file format.
If format {FORMAT_VERSION} has not been released, run `python -m {__spec__.name}`.
If it has, first raise FORMAT_VERSION and add a step to bss_gui/workflow/storage/migrations that
upgrades the old records. Then run that command, and `python -m tests.fixtures.make_saved_files`.
"""


def type_name(annotation, found):
    """Describe a type, and append the dataclasses that it mentions to `found`."""
    annotation = SavedMeasurement if annotation is Measurement else annotation
    if annotation in REFERENCES:
        return REFERENCES[annotation]
    if members := tagged_classes(annotation):
        named = (f"{type_name(cls, found)} (kind {tag})" for tag, cls in sorted(members.items()))
        return " | ".join(named)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return " | ".join(map(repr, arguments))
    names = [type_name(argument, found) for argument in arguments]
    if origin in (Union, UnionType):
        return " | ".join(names)
    if origin:
        return f"{origin.__name__}[{', '.join(names)}]"
    if is_dataclass(annotation) and annotation not in found:
        found.append(annotation)
    return {NoneType: "None", ...: "..."}.get(annotation) or annotation.__name__


def listing():
    classes, blocks = list(ROOTS), []
    for cls in classes:  # The list grows as further classes are found.
        hints, lines = get_type_hints(cls), [cls.__name__]
        renamed = SAVED_KEYS.get(cls.__name__, {})
        by_key = {renamed.get(item.name, item.name): item for item in fields(cls)}
        for key, item in sorted(by_key.items()):
            is_required = item.default is MISSING and item.default_factory is MISSING
            kind = type_name(hints[item.name], classes)
            lines.append(f"  {key}{'' if is_required else '?'}: {kind}")
        blocks.append("\n".join(lines))
    heading = f"Format {FORMAT_VERSION}. A key with a question mark may be absent."
    return "\n\n".join([heading, *sorted(blocks)]) + "\n"


def test_the_saved_classes_match_the_listing():
    assert listing() == LISTING.read_text(encoding="utf-8"), INSTRUCTIONS


if __name__ == "__main__":
    LISTING.write_text(listing(), encoding="utf-8")
