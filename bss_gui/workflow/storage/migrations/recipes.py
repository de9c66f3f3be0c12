"""Upgrading recipes from format 2, which was one flat record, to format 3, which is a plan."""

from typing import Any

from bss_gui.workflow.storage.migrations.format_2 import (
    keep_old_reading,
    rename_figure_panels,
    turn_off_newer_steps,
)

_PREPARATION_SETTINGS = (
    "leave_out", "correct_motion", "dark_level", "equalise_gains", "photon_noise",
    "baseline_frames", "high_pass", "low_pass", "notch",
)  # fmt: skip
_SOURCE_KEYS = ("model", "names", "colours", "axis", "held", "adjusted")


def recipe_2(body: dict[str, Any]) -> None:
    """Upgrade the body of a format 2 recipe in place."""
    body.pop("further_files", None)
    keep_old_reading(body.setdefault("load_options", {}))
    rename_figure_panels(body)
    _gather_classifier(body.get("regions", {}))
    if "model" not in body:
        # Without a separation, format 2 measured the data as it was loaded.
        body["preparation"] = None
        return
    settings = body.pop("settings")
    preparation = {name: settings.pop(name) for name in _PREPARATION_SETTINGS if name in settings}
    body["preparation"] = turn_off_newer_steps(preparation)
    body["separation"] = {
        "method": body.pop("method"),
        "settings": settings,
        "fit_mask": body.pop("fit_mask", None),
        "removed": body.pop("removed", []),
        "sources": {key: body.pop(key) for key in _SOURCE_KEYS if key in body},
    }


def _gather_classifier(regions: dict[str, Any]) -> None:
    classifier = {
        "model": regions.pop("model", None),
        "tissues": regions.pop("tissues", []),
        "mask": regions.pop("class_mask", None),
        "preparation": turn_off_newer_steps(regions.pop("class_preparation", {})),
    }
    if classifier["model"]:
        regions["classifier"] = classifier
