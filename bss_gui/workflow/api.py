"""The analyses that scripts call. Each builds a plan from its keywords, and runs it."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import wraps
from numbers import Integral
from typing import Any

from bss_gui.core.check import source_name
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.core.progress import Progress, progress_stage, reporting_to
from bss_gui.core.result import Result, colour_of
from bss_gui.core.settings import refuse_unknown
from bss_gui.io.mne_raw import good_samples
from bss_gui.io.nibabel_images import holds_images
from bss_gui.methods.registry import method_for_model
from bss_gui.methods.tissues.model import MAX_COUNT
from bss_gui.workflow.interop.arguments import GridArguments
from bss_gui.workflow.interop.docstrings import with_settings_documented
from bss_gui.workflow.interop.outputs import InteractiveResult
from bss_gui.workflow.loading import DataSource, PathName, Volume, as_dataset, load, named_paths
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan, SavedSources, Separation
from bss_gui.workflow.recipe.loading import open_data
from bss_gui.workflow.regions.classes import Classes, classes_of
from bss_gui.workflow.settings import MEASURE_PREPARATION, all_groups
from bss_gui.workflow.signatures import GivenSignatures
from bss_gui.workflow.storage import project
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import Workspace, as_workspace

DEFAULT_CLASSES = 12
# The keywords of `quantify` that take a map or a mask, and what error messages call each.
_MAP_ROLES = {"t10": "T1 map", "b1": "B1 map", "artery": "AIF region"}


@with_settings_documented
def separate(
    data: DataSource,
    method: str | None = None,
    *,
    mask: Volume | None = None,
    fit_mask: Volume | None = None,
    signatures: GivenSignatures | Volume | list[Volume] | None = None,
    sample_rate: float | None = None,
    channel_axis: int | None = None,
    model: Model | None = None,
    corrections: Corrections | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> InteractiveResult:
    """Separate mixtures into their sources.

    Args:
        data: A data set, files, nibabel images, an MNE `Raw`, or an array of (channels, *grid).
        method: "camns", "kernel-mcca", "mcca", "tissues", "nmf" or "ica". By default it is
            chosen to suit the data.
        mask: Maps are 0 outside it. A file, a nibabel image, or an array shaped like one channel.
        fit_mask: The samples to fit the model on. By default, the foreground within `mask`,
            without the spans of a `Raw` that are annotated as bad.
        signatures: Known mixing columns to hold fixed while the others are fitted: an array of
            (channels, k), a table such as mixing.csv, a region, an earlier result, or a list of
            these. A region is a boolean array, or each label of a nibabel image. They come first
            in the result, each scaled to a peak of 1.
        sample_rate: In hertz, for signals that have none, such as an array.
        channel_axis: The axis of an array that holds the channels, such as -1 for the last. It is
            needed unless they clearly come first.
        model: A model to apply instead of fitting one, such as `earlier.fit.model`.
        corrections: `earlier.corrections` of the same data, to apply instead of estimating them.
        progress: Called with the fraction done and the name of the current step.
        **settings: Any of the settings that are listed below.

    Returns:
        A result with `sources` (n, *grid), `mixing` (channels, n), `names`, `checks`, `verdict`
        and `to_nibabel()`.

    Example:
        >>> result = separate(example("perfusion"), n_sources=3)
        >>> result.sources.shape
        (3, 160, 160)
    """
    refuse_unknown(settings, all_groups())
    step = Separation()
    if model is not None:
        method, indices = method_for_model(model, method), range(model.n_sources)
        names, colours = tuple(map(source_name, indices)), tuple(map(colour_of, indices))
        step = Separation(
            sources=SavedSources(model=model, names=names, colours=colours), mode="fixed"
        )
    plan = Plan(separation=step).with_options(method=method, **settings)
    with reporting_to(progress):
        dataset = _open(plan, data, sample_rate=sample_rate, channel_axis=channel_axis)
        subject = Subject(dataset, corrections=corrections)
        return _run_separation(plan, subject, data, mask, fit_mask, signatures)


def quantify(
    data: Result | DataSource,
    model: str,
    mask: Volume | None = None,
    *,
    progress: Progress | None = None,
    **given: Any,
) -> Measurement:
    """Fit a model to every voxel, and to every source if a result is given.

    Args:
        data: A result of `separate`, whose prepared data is used; a data set; or anything that
            `load` takes.
        model: "t2" (also for T2*), "t1", "adc", "ivim", "uptake", "patlak", "tofts",
            "extended-tofts" or "dsc".
        mask: Maps are NaN outside it. A file, a nibabel image, or an array shaped like one
            channel. By default it is the result's mask, or else the foreground.
        progress: Called with the fraction done and the name of the current step.
        **given: Constants, which override the files: `repetition_time`, `echo_time` and
            `blood_t1` (ms), `flip_angle` (degrees), `relaxivity` (1/mM/s), `haematocrit`, `dose`
            (mmol/kg), `baseline_frames`, `delay` (s), `fit_delay`, `transit_shape`,
            `is_concentration`, `look_locker`, `sequence` ("spoiled-gradient-echo" or
            "saturation-recovery"), `saturation_delay` (ms), `field_strength` (T), `echo_type`
            ("spin" or "gradient") and `stimulated_echoes`. Also these three:
            `t10`, T1 before contrast in ms: a number, a map, a T1 measurement, or a scan to
            measure it from.
            `b1`, a map of the true flip angle over the nominal one.
            `artery`: the plasma concentration in each frame, a mask, a file of either, a source
            such as "source:2", or "parker". By default it is found among the sources, after
            separating if need be.
            Maps and masks may be arrays, files or nibabel images.
            The preparation settings of `separate`, such as `leave_out` and `correct_motion`, are
            accepted too.

    Returns:
        Its `maps` hold an array on the grid for each quantity, with NaN where the data supports
        no number. Its `sources` hold one number for each source, and its `quantities` the units.

    Example:
        >>> numbers = quantify(example("perfusion"), "uptake")
        >>> numbers.maps["ttp"].shape, numbers.quantities["ttp"].unit
        ((160, 160), 's')
    """
    preparation_settings = {name: given.pop(name) for name in MEASURE_PREPARATION if name in given}
    plan, previous = Plan(measurements=(MeasureRequest(model=model),)), None
    if isinstance(data, Result):
        plan = replace(plan, preparation=data.inputs.settings)
        previous = as_workspace(data)
        mask = data.mask if mask is None else mask
        data = data.data
    plan = plan.with_options(**preparation_settings)
    with reporting_to(progress), GridArguments(dataset := _open(plan, data), data) as arguments:
        for name in given.keys() & _MAP_ROLES:
            given[name] = arguments.volume(given[name], _MAP_ROLES[name])
        subject = Subject(dataset, arguments.volume(mask, "mask"), measure_options=given)
        return run_plan(plan, subject, previous).measurements[0]


def classify(
    data: Result | DataSource,
    n_classes: int = DEFAULT_CLASSES,
    *,
    mask: Volume | None = None,
    channel_axis: int | None = None,
    progress: Progress | None = None,
) -> Classes:
    """Label each voxel with the tissue that has the largest membership.

    This is `separate(data, "tissues", max_tissues=n_classes)`, reduced to a label image.

    Args:
        data: Images, as `separate` takes them. Or a result of `separate`, whose prepared data and
            mask are used, but not its sources.
        n_classes: The most classes to find, from 2 to 32. They are numbered from dark to bright.
        mask: As for `separate`. Only voxels inside it get a class.
        channel_axis: As for `separate`.
        progress: Called with the fraction done and the name of the current step.

    Returns:
        Its `labels` are 0 outside the subject, and its `result` holds the membership maps.

    Example:
        >>> classes = classify(example("perfusion"), 3)
        >>> classes.labels.shape, classes.names
        ((160, 160), ('Class 1', 'Class 2', 'Class 3'))
    """
    plan, previous = classification_plan(n_classes), None
    if isinstance(data, Result):
        plan = replace(plan, preparation=data.inputs.settings)
        previous = as_workspace(data)
        mask = data.mask if mask is None else mask
        data = data.data
    with reporting_to(progress):
        dataset = _open(plan, data, channel_axis=channel_axis)
        with GridArguments(dataset, data) as arguments:
            workspace = run_plan(plan, Subject(dataset, arguments.volume(mask, "mask")), previous)
    return classes_of(InteractiveResult.of(with_class_names(workspace.runs[-1].result)))


def classification_plan(n_classes: int) -> Plan:
    if not isinstance(n_classes, Integral) or not 2 <= n_classes <= MAX_COUNT:
        raise BssError(f"The number of classes must be from 2 to {MAX_COUNT}, not {n_classes}.")
    return Plan(separation=Separation(method="tissues", settings={"max_tissues": int(n_classes)}))


def with_class_names(result: Result) -> Result:
    return replace(result, names=tuple(f"Class {i + 1}" for i in range(len(result.names))))


def run_recipe(
    recipe: Plan | PathName,
    data: DataSource,
    *,
    fixed: bool = False,
    mask: Volume | None = None,
    fit_mask: Volume | None = None,
    reuse_masks: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> InteractiveResult:
    """Repeat a run. On the data that the recipe was made from, this gives its maps exactly.

    Other data gets a new fit, and its sources take the order and names of those that they match.

    Args:
        recipe: A recipe, its file, or a folder of results.
        data: Anything that `separate` takes.
        fixed: Apply the recipe's signatures as they are, instead of fitting.
        mask: As for `separate`, in place of the recipe's.
        fit_mask: As for `separate`, in place of the recipe's.
        reuse_masks: Use the recipe's masks on other data too, which must be aligned with its own.
        progress: Called with the fraction done and the name of the current step.
        **settings: Those of `separate`, in place of the recipe's.

    Example:
        >>> result = run_recipe("results/recipe.json", "another_scan.nii.gz", denoise=True)
    """
    from bss_gui.workflow.recipe.file import read_recipe

    signatures = settings.pop("signatures", None)
    array_options = {name: settings.pop(name, None) for name in ("sample_rate", "channel_axis")}
    refuse_unknown(settings, all_groups())
    plan = recipe if isinstance(recipe, Plan) else read_recipe(recipe)
    plan.require_separation()
    # The result is only the separation, so the recipe's later steps would be wasted.
    plan = replace(plan.only_preparation(), separation=plan.separation)
    plan = plan.with_options(fixed=fixed, **settings)
    with reporting_to(progress):
        subject = Subject(_open(plan, data, **array_options), aligned=reuse_masks)
        return _run_separation(plan, subject, data, mask, fit_mask, signatures)


@wraps(project.open_project)
def open_project(path: PathName, **options: Any) -> Workspace:
    workspace = project.open_project(path, **options)
    runs = (replace(run, result=InteractiveResult.of(run.result)) for run in workspace.runs)
    return replace(workspace, runs=tuple(runs))


def _open(plan: Plan, source: DataSource, **options: Any) -> Dataset:
    """Open the data. A recipe's import options describe files, so arrays take only `options`."""
    options = {name: value for name, value in options.items() if value is not None}
    if holds_images(source):
        with progress_stage(0.3):
            return load(source, **asdict(plan.load_options) | options)
    if paths := named_paths(source):
        return open_data(plan.with_options(**options) if options else plan, paths)
    return as_dataset(source, **options)


def _run_separation(
    plan: Plan, subject: Subject, source: DataSource, mask: Any, fit_mask: Any, signatures: Any
) -> InteractiveResult:
    """Run the plan with the caller's masks and signatures. `source` is the data as it was given."""
    with GridArguments(subject.data, source) as arguments:
        fit_mask = arguments.volume(fit_mask, "fit mask")
        subject = replace(
            subject,
            mask=arguments.volume(mask, "mask"),
            fit_mask=good_samples(subject.data) if fit_mask is None else fit_mask,
            signatures=arguments.signatures(signatures),
        )
        return InteractiveResult.of(run_plan(plan, subject).runs[0].result)
