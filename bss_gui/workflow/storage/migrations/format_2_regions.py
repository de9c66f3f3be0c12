"""Carrying the tissue classes of release 0.2.0 from projects to recipes, and applying them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import build
from bss_gui.workflow.regions.classes import Classes, TissueClass
from bss_gui.workflow.storage.migrations.format_2_classes import ClusterModel
from bss_gui.workflow.workspace import Workspace


@dataclass(frozen=True, eq=False)
class SavedClassifier:
    """The classes of a format 2 project or recipe, which are applied and never fitted again."""

    model: ClusterModel
    tissues: tuple[TissueClass, ...]
    mask: np.ndarray | None = None  # It is valid for the plan's original data only.
    preparation: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.model.check_classes(tissue.clusters for tissue in self.tissues)

    @classmethod
    def of(cls, workspace: Workspace) -> Self | None:
        """The classifier of a project that was first saved in format 2, if it has one."""
        if (saved := workspace.saved_classes) and saved.model:
            return cls(saved.model, saved.tissues, saved.mask, saved.preparation)
        return None

    def apply(self, workspace: Workspace, *, is_original: bool) -> tuple[Workspace, list[Check]]:
        """Add the classes to the workspace, and return it with any warnings."""
        from bss_gui.methods.preparation.steps import prepare
        from bss_gui.methods.sampling.foreground import automatic_mask

        data, checks = workspace.data, []
        mask = self.mask if is_original else workspace.mask
        try:
            settings = build(Preparation, self.preparation)
            inputs = workspace.prepared_with(settings) or prepare(data, settings)
            inside = automatic_mask(data) if mask is None else mask
            clusters = self.model.label(inputs.normalised, inside)
            classes = Classes(clusters, self.tissues, self.model, mask, self.preparation)
            workspace = replace(workspace, saved_classes=classes)
        except BssError as error:
            checks.append(Check("Regions", "warning", f"The classes were not made. {error}"))
        if mask is None and self.mask is not None:
            finding = "The classes were found within a mask, and this data has none."
            checks.append(Check("Regions", "warning", finding, "Give it a mask of the same part."))
        return workspace, checks
