"""The form fields of the import options. Each is shown only for data to which it applies."""

from collections.abc import Collection, Mapping
from typing import Any

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import LoadOptions, parse_times
from bss_gui.core.settings import Setting, declared
from bss_gui.ui.widgets.settings_form import SettingsForm

_FIELD_OPTIONS = (
    "component", "channel_axis", "image_size", "channel_times", "axis_kind", "sample_rate",
    "first_column", "decimal_mark",
)  # fmt: skip
_ARRAY_FORMATS = ("NPY", "NPZ", "MAT", "TIFF", "NRRD")


class ImportFields(SettingsForm):
    def __init__(self) -> None:
        super().__init__(item for item in declared(LoadOptions) if item.name in _FIELD_OPTIONS)
        self.show_for(None, self.values, ())

    def show_for(
        self, data: Dataset | None, values: Mapping[str, Any], listed_options: Collection[str]
    ) -> None:
        """Show the applicable fields, except `listed_options`, which have their own list."""
        given = {name for name in _FIELD_OPTIONS if values[name] is not None}
        shown = (given | _applicable_options(data)) - set(listed_options)
        # The list of image sizes offers only the most likely ones, so its field stays visible.
        if "image_size" in listed_options:
            shown.add("image_size")
        self.show_only(shown)
        for name, text in _placeholders(data).items() if data else ():
            self.editors[name].setProperty("placeholderText", text)

    def _read(self, setting: Setting) -> Any:
        if setting.name == "channel_times":
            return parse_times(self.editors[setting.name].property("text"))
        return super()._read(setting)


def _applicable_options(data: Dataset | None) -> set[str]:
    if data is None:
        return set()
    names = {"channel_times", "axis_kind"}
    if data.is_signal:
        names.add("sample_rate")
    if data.origin.format == "Table":
        names |= {"first_column", "channel_axis", "decimal_mark"}
    is_plain_array = data.affine is None and not data.origin.channel_files
    if data.origin.format in _ARRAY_FORMATS and is_plain_array:
        names |= {"channel_axis", "image_size"} if data.is_signal else {"channel_axis"}
    return names


def _placeholders(data: Dataset) -> dict[str, str]:
    """Return the values that were read from the files, as placeholders for the empty fields."""
    times = ", ".join(f"{value:g}" for value in data.axis.values[:20]) if data.axis else "Unknown"
    rate = f"{data.sample_rate:g}" if data.sample_rate else "Unknown"
    return {"channel_times": times, "sample_rate": rate, "image_size": "Rows, columns"}
