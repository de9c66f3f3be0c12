"""`bss separate`"""

from argparse import Namespace
from dataclasses import replace

from bss_gui.cli.console import check_lines, import_lines, progress_bar, say
from bss_gui.cli.flags import LOAD_OPTIONS, SETTINGS, given, input_paths
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.summary import what_was_found
from bss_gui.core.words import counted
from bss_gui.io.formats.outputs import REPORT_NAME, holds_results, output_for
from bss_gui.methods.default import default_method
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.api import separate
from bss_gui.workflow.batch.plan import check_writable
from bss_gui.workflow.checks import checks_of
from bss_gui.workflow.export import export
from bss_gui.workflow.given_masks import given_masks
from bss_gui.workflow.loading import load
from bss_gui.workflow.recipe.file import Recipe, read_recipe
from bss_gui.workflow.recipe.follow_up import followed_up
from bss_gui.workflow.recipe.loading import load_for
from bss_gui.workflow.recipe.running import run_recipe
from bss_gui.workflow.report.page import write_report
from bss_gui.workflow.report.wording import grid_text, shortened
from bss_gui.workflow.settings import complete
from bss_gui.workflow.workspace import Workspace, as_workspace


def run(options: Namespace) -> int:
    recipe = read_recipe(options.recipe) if options.recipe else None
    method = _method(options, recipe)
    check_folder(options)
    tell = (lambda *lines: None) if options.quiet else say
    with progress_bar(options.quiet):
        data = _opened(options, recipe)
        method = method or default_method(data, getattr(options, "high_pass", None))
        _check_flags(options, method)
        output_for(data, options.format)
        tell(f"{data.name}: {what_was_found(data)}; {grid_text(data)}")
        tell(*import_lines(data.origin))
        keywords = given(options, SETTINGS) | given_masks(
            data, options.mask, options.fit_mask, options.fit_range
        )
        if options.signatures:
            keywords["signatures"] = options.signatures
        if recipe:
            keywords |= {"fixed": options.fixed, "reuse_masks": options.reuse_masks}
            work = followed_up(recipe, run_recipe(recipe, data, **keywords))
        else:
            work = as_workspace(separate(data, method, **keywords))
        if options.remove:
            work = _with_removed(work, options.remove)
        written = _write(options, work)
    result = work.runs[0].result
    sources = counted(len(result.sources), "source")
    tell(
        f"{sources} by {METHODS[method].label}",
        *check_lines(checks_of(result)),
    )
    tell(f"Wrote {shortened(written, 8)} to {options.out}")
    return 0


def _method(options: Namespace, recipe: Recipe | None) -> str | None:
    """The method, if one is named, once the flags are known to agree with each other."""
    if recipe is None and (options.fixed or options.reuse_masks):
        raise BssError("--fixed and --reuse-masks need a --recipe.")
    if recipe and options.method not in (None, recipe.method):
        raise BssError(f"The recipe is for {recipe.method}. Leave out --method or --recipe.")
    return recipe.method if recipe else options.method


def _check_flags(options: Namespace, method: str) -> None:
    for name in given(options, SETTINGS).keys() - complete(method, {}).keys():
        owners = " or ".join(other for other in METHODS if name in complete(other, {}))
        raise BssError(f"{SETTINGS[name].flag} is for --method {owners}, not {method}.")


def check_folder(options: Namespace) -> None:
    check_writable(options.out)
    if not options.overwrite and holds_results(options.out):
        raise BssError(
            f"{options.out} already holds results. Choose another folder, or add --overwrite."
        )


def _opened(options: Namespace, recipe: Recipe | None) -> Dataset:
    paths, choices = input_paths(options), given(options, LOAD_OPTIONS)
    if recipe:
        return load_for(recipe, paths, **choices)
    return load(paths, **choices)


def _with_removed(work: Workspace, numbers: list[int]) -> Workspace:
    (run,) = work.runs
    if max(numbers) > (count := len(run.result.sources)):
        raise BssError(f"--remove takes numbers from 1 to {count}, as there are {count} sources.")
    return replace(work, runs=(replace(run, removed=tuple(sorted({n - 1 for n in numbers}))),))


def _write(options: Namespace, work: Workspace) -> list[str]:
    files = export(
        work, options.out, format=options.format, shares=options.shares, overwrite=options.overwrite
    )
    if options.report:
        write_report(work, options.out / REPORT_NAME)
    return [file.name for file in files] + [REPORT_NAME] * options.report
