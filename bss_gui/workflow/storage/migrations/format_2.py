"""Upgrading the records of format 2, which release 0.2.0 wrote, to format 3."""

from typing import Any

OLD_OUTPUTS_KEY = "outputs_without_maps"
# These preparation steps did not exist in formats 1 and 2, and are automatic unless turned off.
_NEWER_STEPS = ("register", "correct_bias")
_PREPARATION_SETTINGS = (
    "leave_out", "correct_motion", "dark_level", "equalise_gains", "photon_noise",
    "baseline_frames", "high_pass", "low_pass", "notch",
)  # fmt: skip
_SOURCE_KEYS = ("model", "names", "colours", "axis", "held", "adjusted")


def project_2(body: dict[str, Any]) -> None:
    """Edit the body in place. Runs and measurements are kept apart for `migrations.outputs`."""
    data = body.pop("data")
    # The type of the values was not saved. It is needed only to read them by a saved layout.
    data |= {"origin": None, "dtype": "|u1"}
    _keep_old_reading(data["load_options"])
    _rename_figure_panels(body)
    if data.get("acquisition") is None:
        data.pop("acquisition", None)

    outputs = {"runs": body.pop("runs"), "measurements": body.pop("measurements", [])}
    turn_off_newer_steps(body["settings"])
    for run in outputs["runs"]:
        turn_off_newer_steps(run["result"]["settings"])
        _complete_fit(run["result"])
    if classes := body.pop("classes", None):
        body["saved_classes"] = classes
        turn_off_newer_steps(classes.setdefault("preparation", {}))

    workspace = body | {"data": "data"}
    body.clear()
    body |= {"data": data, "prepared": [], "workspace": workspace, OLD_OUTPUTS_KEY: outputs}


def _complete_fit(result: dict[str, Any]) -> None:
    """Add what format 2 left implicit: which candidate is in use, and whether weights were used."""
    fit, corrections = result["fit"], result.get("corrections") or {}
    for index, candidate in enumerate(fit.get("candidates", [])):
        candidate |= {"key": f"saved/{index}", "refined": candidate["name"].endswith(", refined")}
        if candidate["name"] == fit["summary"]:
            fit["candidate_key"] = candidate["key"]
    is_weighted = corrections.get("weights") is not None
    fit["used_noise_weights"] = is_weighted and fit["model"]["kind"] == "non-negative"


def _rename_figure_panels(body: dict[str, Any]) -> None:
    """The panel that format 2 called "polytope" is the scatter plot of the pixels."""
    for panel in (body.get("figure") or {}).get("panels", []):
        if panel["kind"] == "polytope":
            panel["kind"] = "scatter"


def _keep_old_reading(load_options: dict[str, Any]) -> None:
    """Older releases never chose files by their contrast, and read triggers as channels."""
    load_options.setdefault("exam", False)
    load_options.setdefault("triggers", "channels")


def turn_off_newer_steps(settings: dict[str, Any]) -> dict[str, Any]:
    """Edit old preparation settings in place so that they still mean the same, and return them."""
    for name in _NEWER_STEPS:
        settings.setdefault(name, False)
    return settings


def recipe_2(body: dict[str, Any]) -> None:
    """Turn a format 2 recipe, which was one flat record, into a plan."""
    body.pop("further_files", None)
    _keep_old_reading(body.setdefault("load_options", {}))
    _rename_figure_panels(body)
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
