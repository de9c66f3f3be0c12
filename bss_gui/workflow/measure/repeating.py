# MOVED
from typing import Any


def repeat(*_: Any, **__: Any) -> Any:
    raise NotImplementedError("Use run_plan.")
