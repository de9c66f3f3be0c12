"""Upgrading the records of format 1, which release 0.1.0 wrote, to format 2."""

import re
from typing import Any

Record = dict[str, Any]

_MODEL_KINDS = {"CamnsModel": "non-negative", "LinearModel": "affine", "KernelModel": "kernel"}
_DESCRIPTIONS = {
    "exact": "In an extension of the published method, the signatures were found exactly, as a "
    "simplex among the non-negative images.",
    "soft faces": "In an extension of the published method, the signatures were found from a "
    "simplex whose faces give way to noise (soft faces).",
    "pure regions": "In an extension of the published method, the signatures were taken as the "
    "mean curves of those clusters whose mixtures best rebuild the rest (pure regions).",
    "as in the paper": "The signatures were found by the published search for extreme points.",
}
_MENTION = re.compile(r"\b[Ss]ource (\d+)\b|\b[Ss]ources (\d+ and \d+(?:; \d+ and \d+)*)\b")


def project_1(project: Record) -> None:
    _settings_1(project["settings"])
    for run in project["runs"]:
        result = run["result"]
        result["corrections"] = None
        _settings_1(result["settings"])
        fit, repeatability = result["fit"], result.pop("repeatability")
        _fit_1(fit)
        for check in result["checks"]:
            _check_1(check)
        if repeatability:
            _check_1(repeatability["check"])
            fit["repeatability"] = repeatability
            fit["checks"].append(repeatability["check"])
            result["checks"].append(repeatability["check"])


def recipe_1(recipe: Record) -> None:
    recipe["input"].pop("file_names", None)
    _settings_1(recipe["settings"])
    _model_1(recipe["model"])


def _settings_1(settings: Record) -> None:
    """In format 1, a preparation step was taken only if it was asked for, never automatically."""
    for name in ("correct_motion", "equalise_gains", "photon_noise"):
        settings.setdefault(name, False)
    settings.setdefault("dark_level", 0.0)


def _model_1(model: Record) -> None:
    model["kind"] = _MODEL_KINDS[model.pop("class")]


def _fit_1(fit: Record) -> None:
    del fit["class"]
    _model_1(fit["model"])
    for check in fit["checks"]:
        _check_1(check)
    fit["account"] = _DESCRIPTIONS.get(fit["summary"], "")
    if len(fit.get("candidates", ())) > 1:
        fit["account"] = (
            "In an extension of the published method, candidate models were compared by the "
            f"dependence left between their sources, and “{fit['summary']}” was chosen."
        )
        if "refined" in fit["summary"]:
            fit["account"] += (
                " Refinement maximised a likelihood of the sources' power in blocks and bands."
            )
    for candidate in fit.get("candidates", ()):
        _model_1(candidate["model"])
        candidate |= {"score": candidate.pop("dependence"), "ruled_out": candidate.pop("folds")}
        del candidate["freedom"], candidate["refined"], candidate["worst_pair"]
    if fit.get("components"):
        _model_1(fit["components"]["model"])


def _check_1(check: Record) -> None:
    """Fill in the sources that a check is about, which format 1 mentioned only in its text.

    A mention such as "Sources 1 and 2" is rewritten as "Source 1 and Source 2", so that it follows
    when the user renames a source.
    """
    sources: set[int] = set()

    def rewrite_mention(mention: re.Match[str]) -> str:
        numbers = mention[1] or mention[2]
        sources.update(int(number) - 1 for number in re.findall(r"\d+", numbers))
        return re.sub(r"\d+", r"Source \g<0>", numbers)

    for key in ("finding", "advice"):
        check[key] = _MENTION.sub(rewrite_mention, check[key])
    check["sources"] = sorted(sources)
