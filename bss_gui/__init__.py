"""Blind source separation of image sets and multichannel signals.

Names are imported on first use, so that importing the package costs nothing. Editors and type
checkers read them from __init__.pyi.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "BssError": "core.errors",
    "Dataset": "core.dataset",
    "Result": "core.result",
    "classify": "workflow.api",
    "example": "workflow.examples",
    "export": "workflow.export",
    "load": "workflow.loading",
    "mix": "workflow.mixing.experiment",
    "open_project": "workflow.api",
    "quantify": "workflow.api",
    "read_recipe": "workflow.recipe.file",
    "run_batch": "workflow.batch.running",
    "run_recipe": "workflow.api",
    "save_cleaned": "workflow.cleaning",
    "score": "workflow.mixing.experiment",
    "separate": "workflow.api",
    "to_mne": "workflow.interop.outputs",
    "to_nibabel": "workflow.interop.outputs",
    "without_sources": "workflow.cleaning",
    "write_report": "workflow.report.page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
