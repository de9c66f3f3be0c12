"""The description of an analysis, which `pipeline.run_plan` carries out.

Command-line flags, Python keywords and the window all build a `Plan`. A recipe is a saved plan, and
a batch runs one plan on many datasets.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.display import Style
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions, load_options
from bss_gui.core.model import Model
from bss_gui.core.prepared import Preparation
from bss_gui.core.result import Result
from bss_gui.core.settings import build, declared, refuse_unknown
from bss_gui.methods.assessment.given_model import undetermined_sources
from bss_gui.methods.joint.channels import contrasts_of
from bss_gui.methods.registry import method_named
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.regions.repeating import RegionPlan
from bss_gui.workflow.settings import all_groups, every_setting, full_settings, refuse_inapplicable
from bss_gui.workflow.signatures import KnownSignature
from bss_gui.workflow.storage.fingerprint import Fingerprint, hash_of


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedSources:
    """The sources of an earlier run, which a new run reproduces, applies or is matched to."""

    model: Model
    names: tuple[str, ...]
    colours: tuple[str, ...]
    axis: ChannelAxis | None = None  # The axis of the channels that the model was fitted to.
    contrasts: tuple[str, ...] = ()  # Their MRI contrasts, such as T1w and FLAIR, if they differ.
    known_sources: tuple[int, ...] = ()  # The sources whose signatures were given and not fitted.
    undetermined: tuple[int, ...] = ()  # The sources that the fit could not determine reliably.
    adjusted: bool = False  # The model was given or edited, so a new fit cannot reproduce it.
    # For tissue maps, the voxels of the original data that the user painted as tissue examples.
    marks: tuple[KnownSignature, ...] = ()

    @classmethod
    def of(cls, result: Result) -> "SavedSources":
        return cls(
            model=result.fit.model,
            names=result.names,
            colours=result.colours,
            axis=result.prepared.axis,
            contrasts=contrasts_of(result.prepared),
            known_sources=result.fit.known_sources,
            undetermined=undetermined_sources(result.checks, len(result.names)),
            adjusted=result.adjusted,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Separation:
    """The separation step of a plan.

    Attributes:
        method: A key of `METHODS`. With None, it is chosen to suit the data.
        settings: The general settings and those of the method. Missing ones take their defaults.
        signatures: Known signatures to hold fixed during the fit.
        fit_mask: The samples to fit on. Like every mask, it is for the original data only.
        sources: The sources of the run that the plan was recorded from, if there was one.
        mode: What to do with `sources`. "repeat" reproduces them exactly on the data that they
            came from, and acts like "refit" on other data. "refit" fits as many sources and matches
            them to the saved ones. "fixed" applies the saved model without fitting.
        hidden: The sources, counted from 0, that figures and reports leave out.
        removed: The sources, counted from 0, that are subtracted to give the cleaned data.
    """

    method: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    signatures: tuple[KnownSignature, ...] = ()
    fit_mask: np.ndarray | None = None
    sources: SavedSources | None = None
    mode: Literal["repeat", "refit", "fixed"] = "repeat"
    hidden: tuple[int, ...] = ()
    removed: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """Everything that is to be done to a dataset. Every part is optional.

    Attributes:
        load_options: How to read the files.
        preparation: How to correct the data. With None it is used as it was loaded.
        mask: The samples to analyse.
        separation, measurements, regions, figure: The outputs that are wanted.
        styles: The colour scales of the figure's maps, by the key of each layer.
        cursor: The voxel of the plan's original data whose fit the figure shows, if it shows one.
        input: Identifies the data that the plan was recorded from, its "original data". Masks,
            drawn regions and `corrections` are valid for that data only.
        corrections: The motion, gains and so on of that data, which need not be estimated again.
    """

    load_options: LoadOptions = field(default_factory=LoadOptions)
    preparation: Preparation | None = field(default_factory=Preparation)
    mask: np.ndarray | None = None
    separation: Separation | None = None
    measurements: tuple[MeasureRequest, ...] = ()
    regions: RegionPlan = field(default_factory=RegionPlan)
    figure: FigureLayout | None = None
    styles: Mapping[str, Style] = field(default_factory=dict)
    cursor: tuple[int, ...] | None = None
    input: Fingerprint | None = None
    corrections: Corrections | None = None

    @property
    def sources(self) -> SavedSources | None:
        return self.separation.sources if self.separation else None

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the recorded sources."""
        return self.sources.names if self.sources else ()

    def was_recorded_from(self, data: Dataset) -> bool:
        """Whether this is the plan's original data."""
        return self.input is not None and hash_of(data) == self.input.sha256

    def require_separation(self) -> None:
        if self.separation is None:
            raise BssError(
                "This recipe holds no separation. Apply it with `bss measure --recipe`, or in a "
                "batch."
            )

    def only_preparation(self) -> "Plan":
        """The plan that loads and prepares the data as this one does, and then stops."""
        return replace(self, separation=None, measurements=(), regions=RegionPlan(), figure=None)

    def with_options(
        self,
        *,
        method: str | None = None,
        fixed: bool = False,
        removed: tuple[int, ...] = (),
        **settings: Any,
    ) -> "Plan":
        """Return the plan with the user's keywords or flags in place of its own choices.

        `settings` may hold import options, preparation settings and separation settings. Every
        interface passes them through here, so all accept and refuse the same ones.
        """
        refuse_unknown(settings, (*all_groups(), LoadOptions))
        reading = _pop_settings(settings, LoadOptions)
        preparing = _pop_settings(settings, Preparation)
        plan = replace(self, load_options=load_options(asdict(self.load_options) | reading))
        if preparing:
            preparation = build(Preparation, asdict(self.preparation or Preparation()) | preparing)
            if preparation != self.preparation:
                plan = replace(plan, preparation=preparation, corrections=None)
        if fixed and self.sources is None:
            raise BssError("Fixed signatures come from a recipe of a separation. Give --recipe.")
        if (before := self.separation) is None:
            if method or settings or removed:
                raise BssError(
                    "The recipe holds no separation, so separation settings cannot apply."
                )
            return plan

        if before.method and method not in (None, before.method):
            raise BssError(
                f"The recipe is for {before.method}. Leave out the method or the recipe."
            )
        declarations = every_setting()
        settings = {name: declarations[name].checked(value) for name, value in settings.items()}
        if method := method or before.method:
            method_named(method)
            refuse_inapplicable(settings, method)
        after = replace(
            before,
            method=method,
            settings={**before.settings, **settings},
            removed=removed or before.removed,
        )
        if self.sources and (fixed or before.mode == "fixed"):
            if settings.get("n_sources") not in (None, self.sources.model.n_sources):
                raise BssError(
                    "Fixed signatures also fix the number of sources. Refit to change it."
                )
            after = replace(after, mode="fixed")
        elif method and before.mode == "repeat":
            old, new = (full_settings(method, step.settings) for step in (before, after))
            if new != old or plan.preparation != self.preparation:
                after = replace(after, mode="refit")
        return replace(plan, separation=after)


def _pop_settings(settings: dict[str, Any], group: type) -> dict[str, Any]:
    """Remove the settings of one group from the dictionary, and return them."""
    names = [item.name for item in declared(group) if item.name in settings]
    return {name: settings.pop(name) for name in names}
