"""The analyses that scripts call. Each builds a plan from its keywords, and runs it."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.check import source_name
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.core.result import Result, colour_of
from bss_gui.core.settings import refuse_unknown
from bss_gui.methods.registry import method_for_model
from bss_gui.methods.tissues.fitting import MAX_COUNT
from bss_gui.workflow.loading import PathName
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan, SavedSources, Separation
from bss_gui.workflow.recipe.loading import open_data
from bss_gui.workflow.regions.classes import Classes, classes_of
from bss_gui.workflow.settings import MEASURE_PREPARATION, all_groups
from bss_gui.workflow.signatures import GivenSignatures
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import as_workspace

DEFAULT_CLASSES = 12


def separate(
    data: Dataset | ArrayLike | PathName,
    method: str | None = None,
    *,
    mask: ArrayLike | PathName | None = None,
    fit_mask: ArrayLike | PathName | None = None,
    signatures: GivenSignatures | None = None,
    model: Model | None = None,
    corrections: Corrections | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Separate mixtures into their sources.

    Args:
        data: A data set, an array of (channels, *grid), or anything that `load` takes.
        method: "camns", "kernel-mcca", "mcca", "tissues", "nmf" or "ica". By default the data
            decides.
        mask: Maps are 0 outside it. A file, or boolean and shaped like one channel.
        fit_mask: The fit looks only here. By default it looks at the foreground within `mask`.
        signatures: Known ones to hold fixed, while any others are found blind: an array of
            (channels, k), a table such as mixing.csv, a region, an earlier result, or a list of
            these. They come first in the result, each scaled to a peak of 1.
        model: One to apply instead of fitting, such as `earlier.fit.model`.
        corrections: `earlier.corrections` of the same data, to apply instead of seeking them.
        progress: Called with the share done and the step under way.
        **settings: `n_sources`, `seed`, those of the method, and those of the preparation, such
            as `correct_motion` or, for an exam, `register` and `correct_bias`.

    Example:
        >>> result = separate(example("perfusion"), n_sources=3)
        >>> result.sources.shape
        (3, 160, 160)
    """
    refuse_unknown(settings, all_groups())
    step = Separation()
    if model is not None:
        method, numbers = method_for_model(model, method), range(model.n_sources)
        names, colours = tuple(map(source_name, numbers)), tuple(map(colour_of, numbers))
        step = Separation(
            sources=SavedSources(model=model, names=names, colours=colours), mode="fixed"
        )
    plan = Plan(separation=step).with_options(method=method, **settings)
    with reporting_to(progress):
        subject = Subject(
            open_data(plan, data), mask, fit_mask, signatures=signatures, corrections=corrections
        )
        return run_plan(plan, subject).runs[0].result


def quantify(
    data: Result | Dataset | PathName,
    model: str,
    mask: ArrayLike | PathName | None = None,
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
        mask: Maps are NaN outside it. A file, or boolean and shaped like one channel. By default
            it is the result's mask, or else the subject.
        progress: Called with the share done and the step under way.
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
    preparing = {name: given.pop(name) for name in MEASURE_PREPARATION if name in given}
    plan, previous = Plan(measurements=(MeasureRequest(model=model),)), None
    if isinstance(data, Result):
        plan, previous = replace(plan, preparation=data.inputs.settings), as_workspace(data)
        mask, data = data.mask if mask is None else mask, data.data
    plan = plan.with_options(**preparing)
    with reporting_to(progress):
        subject = Subject(open_data(plan, data), mask, measure_options=given)
        return run_plan(plan, subject, previous).measurements[0]


def classify(
    data: Result | Dataset | ArrayLike | PathName,
    n_classes: int = DEFAULT_CLASSES,
    *,
    mask: ArrayLike | PathName | None = None,
    progress: Progress | None = None,
) -> Classes:
    """Label each voxel with the tissue that has the largest membership.

    This is `separate(data, "tissues", max_tissues=n_classes)`, reduced to a label image.

    Args:
        data: Images, as `separate` takes them. Or a result of `separate`, whose prepared data and
            mask are used, but not its sources.
        n_classes: The most classes to find, from 2 to 32. They are numbered from dark to bright.
        mask: A file, or boolean and shaped like one channel. Only voxels inside it get a class.
        progress: Called with the share done and the step under way.

    Returns:
        Its `labels` are 0 outside the subject, and its `result` holds the membership maps.

    Example:
        >>> classes = classify(example("perfusion"), 3)
        >>> classes.labels.shape, classes.names
        ((160, 160), ('Class 1', 'Class 2', 'Class 3'))
    """
    plan, previous = classification_plan(n_classes), None
    if isinstance(data, Result):
        plan, previous = replace(plan, preparation=data.inputs.settings), as_workspace(data)
        mask, data = data.mask if mask is None else mask, data.data
    with reporting_to(progress):
        result = run_plan(plan, Subject(open_data(plan, data), mask), previous).runs[-1].result
    return classes_of(with_class_names(result))


def classification_plan(n_classes: int) -> Plan:
    if not isinstance(n_classes, Integral) or not 2 <= n_classes <= MAX_COUNT:
        raise BssError(f"The number of classes must be from 2 to {MAX_COUNT}, not {n_classes}.")
    return Plan(separation=Separation(method="tissues", settings={"max_tissues": int(n_classes)}))


def with_class_names(result: Result) -> Result:
    return replace(result, names=tuple(f"Class {i + 1}" for i in range(len(result.names))))


def run_recipe(
    recipe: Plan | PathName,
    data: Dataset | ArrayLike | PathName,
    *,
    fixed: bool = False,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    reuse_masks: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Repeat a run. On the data that the recipe was made from, this gives its maps exactly.

    Other data is fitted afresh, and its sources take the order and names of those that they match.

    Args:
        recipe: A recipe, its file, or a folder of results.
        data: Anything that `separate` takes.
        fixed: Apply the recipe's signatures as they are, instead of fitting.
        mask: As for `separate`, in place of the recipe's.
        fit_mask: The same, for the region to fit on.
        reuse_masks: Use the recipe's masks on other data too, which must be aligned with its own.
        progress: Called with the share done and the step under way.
        **settings: Those of `separate`, in place of the recipe's.

    Example:
        >>> result = run_recipe("results/recipe.json", "another_scan.nii.gz", denoise=True)
    """
    from bss_gui.workflow.recipe.file import read_recipe

    signatures = settings.pop("signatures", None)
    refuse_unknown(settings, all_groups())
    plan = recipe if isinstance(recipe, Plan) else read_recipe(recipe)
    if plan.separation is None:
        raise BssError(
            "This recipe holds no separation. Apply it with `bss measure --recipe`, or in a batch."
        )
    # The result is only the separation, so the recipe's later steps would be wasted.
    plan = replace(plan.only_preparation(), separation=plan.separation)
    plan = plan.with_options(fixed=fixed, **settings)
    with reporting_to(progress):
        subject = Subject(
            open_data(plan, data), mask, fit_mask, signatures=signatures, aligned=reuse_masks
        )
        return run_plan(plan, subject).runs[0].result
