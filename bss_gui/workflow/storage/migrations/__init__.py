"""Everything that the program knows about the formats of earlier releases.

Records are upgraded one format version at a time. Each step edits plain JSON in place, so that it
keeps working when the classes change. Projects of formats 1 and 2 also lack two things that no edit
can supply: `data` works out how their files were read, and `outputs` computes their maps.
"""

from collections.abc import Callable
from typing import Any

from bss_gui.workflow.storage.migrations.format_1 import project_1, recipe_1
from bss_gui.workflow.storage.migrations.format_2 import project_2, recipe_2


def _overview_2(body: dict[str, Any]) -> None:
    """A subject's regions are now read from its recipe, and no longer from their files."""
    del body["region_files"]
    body.update(match={"is_ordered": body.pop("matched")}, region_hashes={}, manual=False)


# The first entry upgrades format 1 to format 2, and so on. A kind that is absent did not change.
_STEPS: tuple[dict[str, Callable[[dict[str, Any]], None]], ...] = (
    {"project": project_1, "recipe": recipe_1},
    {"project": project_2, "recipe": recipe_2, "overview": _overview_2},
)


def migrate(body: dict[str, Any], kind: str, version: int) -> None:
    """Upgrade the body of a saved file in place. `kind` is, for example, "project" or "recipe"."""
    if type(version) is not int or version < 1:
        raise ValueError("there is no such format version")
    for steps in _STEPS[version - 1 :]:
        if kind in steps:
            steps[kind](body)
