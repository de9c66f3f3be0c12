"""Reading one or several files as a dataset, with the parameters that their sidecars give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io.channels import roles
from bss_gui.io.channels.axis import axis_of, order_of
from bss_gui.io.discovery import sidecar_fields
from bss_gui.io.discovery.components import is_field_map_name, roles_by_values
from bss_gui.io.discovery.exams import are_exam_files, check_one_collection, check_one_patient
from bss_gui.io.discovery.mask_detection import is_binary
from bss_gui.io.discovery.planes import planes_of, planes_to_volumes
from bss_gui.io.discovery.reading import read_file
from bss_gui.io.discovery.reference_grid import GridsDiffer
from bss_gui.io.discovery.sidecar_fields import channel_parameters
from bss_gui.io.discovery.sidecars import Sidecar
from bss_gui.io.discovery.stacking import Stack
from bss_gui.io.formats.registry import name_pattern


def is_field_map(sidecar: Sidecar) -> bool:
    """Whether the image maps the scanner's B0 or B1 field, which says nothing about tissue."""
    image_type = str(sidecar.fields.get("ImageType")).upper()
    is_stated = sidecar.fields.get("Units") in ("Hz", "rad/s") or "FIELDMAP" in image_type
    return is_stated or is_field_map_name(sidecar.stem)


@dataclass(frozen=True)
class SetReader:
    """Selects the wanted image component, orders the files and stacks their channels."""

    sidecars: Mapping[Path, Sidecar]
    options: LoadOptions
    skipped: dict[Path, str]  # The reader adds the files that it skips, with the reasons.
    first_file: Path | None = None  # The first file that the user listed, which gives the grid.
    may_resample: bool = False  # Volumes on other grids are resampled instead of being refused.
    _already_read: dict[Path, Dataset] = field(default_factory=dict)

    def are_exam(self, files: Sequence[Path]) -> bool:
        return are_exam_files(files, self.sidecars, self.options)

    def preview(self, file: Path) -> Dataset:
        """Read a file in order to inspect it, and cache it so that `read` need not do so again."""
        if file not in self._already_read:
            self._already_read[file] = read_file(file, self.options, as_channel=True)
        return self._without_other_components(self._already_read[file], file, start_time=None)

    def read(self, files: Sequence[Path], named_by_user: bool) -> Dataset:
        """Read those of the files that contain the wanted component, which by default is magnitude.

        With `named_by_user`, a derived map such as ADC is a channel too, unless the other files
        form a series along an axis such as echo time. A field map never is.
        """
        file_roles = [self.sidecars[file].role for file in files]
        magnitudes = [file for file in files if self.sidecars[file].role == "magnitude"]
        is_series = not self.are_exam(magnitudes) and self._sorted_by_axis(magnitudes)
        if named_by_user and not self.options.component and not is_series:
            file_roles = [
                "magnitude" if role == "derived" and not is_field_map(self.sidecars[file]) else role
                for file, role in zip(files, file_roles, strict=True)
            ]
        is_complex = {"real", "imaginary"} <= set(file_roles) and "magnitude" not in file_roles
        if is_complex and self.options.component in (None, "magnitude"):
            return self._compute_magnitude(files)
        selection = roles.select(file_roles, self.options)
        selected_files = [files[index] for index in selection.kept]
        for file in set(files) - set(selected_files):
            self.skipped[file] = f"a {self.sidecars[file].role} image".replace("a i", "an i")
        if len(selected_files) > 1:
            return selection.recorded_in(self._read_several(selected_files))
        data = self._read_file(selected_files[0], as_channel=False)
        data = self._without_other_components(data, selected_files[0], start_time=None)
        return selection.recorded_in(self._with_sidecars(data, selected_files))

    def _read_file(self, file: Path, *, as_channel: bool) -> Dataset:
        return self._already_read.pop(file, None) or read_file(file, self.options, as_channel)

    def _read_several(self, files: list[Path]) -> Dataset:
        check_one_collection(files)
        if self.are_exam(files):
            check_one_patient(files, self.sidecars)
            return self.read_in_order(files)
        if planes := planes_of(files, self.options):
            reader = replace(self, options=replace(self.options, channel_axis=None))
            stack = reader._stack(planes.files, detect_masks=False)
            return planes_to_volumes(self._with_sidecars(stack.dataset(), stack.paths), planes)
        data = self.read_in_order(self.sort(files))
        if data.native_images:
            check_one_patient(files, self.sidecars)
        return data

    def sort(self, files: Sequence[Path]) -> Sequence[Path]:
        """Order the files along the axis that their sidecars give, if they give one."""
        return self._sorted_by_axis(files) or files

    def read_in_order(self, files: Sequence[Path]) -> Dataset:
        """Stack the files' channels in the order given. Masks are left out unless named."""
        stack = self._stack(files, detect_masks=not self.options.series)
        data = stack.dataset(self.options.reference or self.first_file)
        return self._with_sidecars(data, stack.paths)

    def _without_other_components(
        self, data: Dataset, file: Path, start_time: float | None
    ) -> Dataset:
        """Apply the sidecar, and drop the volumes that are not of the wanted component.

        `start_time` is the file's acquisition time in seconds from the first file, if it is known.
        """
        data = sidecar_fields.apply_sidecar(data, self.sidecars[file], start_time, self.options)
        stated_roles = roles.roles_with_traces(data.acquisition.channels)
        if len(set(channel_roles := roles_by_values(data) or stated_roles)) == 1:
            return data
        selection = roles.select(channel_roles, self.options)
        acquisition = data.acquisition.with_values("role", channel_roles)
        if not selection.skipped_components:
            return selection.recorded_in(replace(data, acquisition=acquisition))
        # If only the values revealed the roles, the header timed each component as a frame.
        if channel_roles is not stated_roles:
            acquisition = acquisition.with_values("time", [start_time] * data.n_channels)
        data = selection.recorded_in(replace(data, acquisition=acquisition))
        layout = data.origin.layout and data.origin.layout.with_channels(selection.kept)
        data = replace(data.with_channels(selection.kept), channel_names=())
        return data.with_origin(layout=layout)

    def _start_times(self, files: Sequence[Path]) -> dict[Path, float]:
        files_with_sidecars = [file for file in files if self.sidecars[file].fields]
        if len(files_with_sidecars) < 2:
            return {}
        times = sidecar_fields.start_times([self.sidecars[f] for f in files_with_sidecars])
        return dict(zip(files_with_sidecars, times or (), strict=False))

    def _sorted_by_axis(self, files: Sequence[Path]) -> list[Path] | None:
        """The files sorted by the parameter that varies in their sidecars, or None if none does."""
        start_times = self._start_times(files)
        files_with_sidecars = [file for file in files if self.sidecars[file].fields]
        parameters = [
            replace(channel_parameters(self.sidecars[file])[-1], time=start_times.get(file))
            for file in files_with_sidecars
        ]
        if not axis_of(parameters):
            return None
        # A file without a sidecar keeps its position. It may be a mask, which is skipped later.
        in_order = (files_with_sidecars[index] for index in order_of(parameters))
        return [next(in_order) if self.sidecars[file].fields else file for file in files]

    def _stack(self, files: Sequence[Path], detect_masks: bool) -> Stack:
        """Read and stack the files.

        With `detect_masks`, binary images are skipped, unless they are named like the other
        channels or fewer than two channels would remain.
        """
        may_resample = self.may_resample and self.options.exam is not False
        stack = Stack(len(files), self.sidecars, may_resample)
        masks = []
        start_times = self._start_times(files)
        for file in tracked(files):
            # The OME-TIFF reader has already read the other files of its set.
            if file in stack.files:
                continue
            data = self._read_file(file, as_channel=True)
            if detect_masks and is_binary(data):
                masks.append(file)
            else:
                stack.add(file, self._without_other_components(data, file, start_times.get(file)))
        channel_like = set(map(name_pattern, masks)) & set(map(name_pattern, stack.paths))
        if masks and (stack.n_channels < 2 or channel_like):
            del stack  # Free its memory before the files are read again.
            return self._stack(files, detect_masks=False)
        self.skipped.update(dict.fromkeys(masks, "a mask"))
        return stack

    def _with_sidecars(self, data: Dataset, files: Sequence[Path]) -> Dataset:
        """List the sidecars among the input files, and apply Philips' scale slopes if needed."""
        sidecars = [self.sidecars[file] for file in files]
        sidecar_files = tuple(file for sidecar in sidecars for file in sidecar.files)
        data = data.with_origin(files=data.origin.files + sidecar_files)
        factors = sidecar_fields.philips_factors(sidecars, data.slopes)
        if factors is None or data.slopes is None:
            return data
        intercepts = None if data.intercepts is None else data.intercepts * factors
        note = (
            "Philips scale slopes differ between the files, so the displayed values were converted "
            "to Philips' floating-point values, which are comparable between series."
        )
        return replace(data, slopes=data.slopes * factors, intercepts=intercepts).with_note(note)

    def _compute_magnitude(self, files: Sequence[Path]) -> Dataset:
        """Compute magnitude images from real and imaginary ones."""
        real, imaginary = (
            replace(self, options=replace(self.options, component=component)).read(
                files, named_by_user=False
            )
            for component in tracked(("real", "imaginary"))
        )
        if real.stored.shape != imaginary.stored.shape:
            raise GridsDiffer(
                "The real and imaginary images differ in number or in size, "
                "so their magnitude cannot be computed."
            )
        data = replace(
            real,
            stored=np.hypot(real.values, imaginary.values),
            slopes=None,
            intercepts=None,
            acquisition=real.acquisition.with_values("role", ["magnitude"] * real.n_channels),
        ).with_origin(files=real.origin.files + imaginary.origin.files, layout=None)
        # The import dialog offers the magnitude beside the components that the files contain.
        offered = [alternative.value for alternative in real.origin.offers[0].alternatives]
        offers = roles.component_offers(["magnitude", *offered], "magnitude")
        data = roles.Selection([], ("real",), offers).recorded_in(data)
        return data.with_note(roles.COMPUTED_MAGNITUDE)
