"""Opening one data set of a batch, with its masks and regions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.formats.outputs import output_for
from bss_gui.workflow.batch.plan import BatchOptions, Item, matching_file, region_name
from bss_gui.workflow.given_masks import given_masks, refuse_as_channel
from bss_gui.workflow.loading import load
from bss_gui.workflow.recipe.file import Procedure, Recipe
from bss_gui.workflow.recipe.loading import load_for
from bss_gui.workflow.regions.files import load_regions
from bss_gui.workflow.regions.region import Region


@dataclass(frozen=True)
class LoadedRegions:
    regions: tuple[Region, ...]
    files: tuple[tuple[Path, str], ...]  # Each with the name that it gave its regions.
    checks: tuple[Check, ...]


@dataclass(frozen=True)
class Subject:
    item: Item
    procedure: Procedure | None  # The user's recipe, which may hold no separation.
    options: BatchOptions

    @property
    def recipe(self) -> Recipe | None:
        return self.procedure if isinstance(self.procedure, Recipe) else None

    @property
    def settings(self) -> dict[str, Any]:
        return {**(self.recipe.settings if self.recipe else {}), **self.options.settings}

    def opened(self) -> tuple[Dataset, dict[str, Any]]:
        """The data, and its masks as keywords of `separate`."""
        options, path = self.options, self.item.path
        mask, fit_mask = (
            matching_file(text, path) if text else None for text in (options.mask, options.fit_mask)
        )
        if self.procedure:
            data = load_for(self.procedure, [path], **options.load_options)
        else:
            data = load([path], **options.load_options)
        output_for(data, options.format)
        masks = given_masks(data, mask, fit_mask, options.fit_range)
        for role in ("mask", "fit_mask") if options.reuse_masks else ():
            saved = getattr(self.procedure, role, None)
            if saved is not None and masks.setdefault(role, saved).shape != data.grid:
                raise BssError("The recipe's mask is on another grid. Give this data its own.")
        return data, masks

    def regions(self, data: Dataset) -> LoadedRegions:
        """One that is missing or unreadable costs a warning, and not the subject's maps."""
        regions: list[Region] = []
        files, checks = [], []
        for pattern in self.options.regions:
            name = region_name(pattern)
            file = None
            try:
                file = matching_file(pattern, self.item.path)
                regions += load_regions(file, data, name=name)
            except BssError as error:
                finding = f"“{name}” was not measured. {_unnamed(error, file)}"
                checks.append(Check("Regions", "warning", finding))
                continue
            refuse_as_channel(file, data)
            files.append((file, name))
        return LoadedRegions(tuple(regions), tuple(files), tuple(checks))


def _unnamed(error: BssError, file: Path | None) -> str:
    """A warning goes into reports, and a file's name may be a patient's."""
    if file is None:
        return "Exactly one file must match its pattern."
    return str(error).replace(str(file), "its file").replace(file.name, "its file")
