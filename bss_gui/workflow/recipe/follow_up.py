# MOVED
from typing import Any

from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.subject import Subject


def followed_up(recipe: Any, result: Any) -> Any:
    return run_plan(recipe, Subject(result.data))
