"""The import options that are typed, each shown only where it means something."""

from collections.abc import Collection, Mapping
from typing import Any

from PySide6.QtWidgets import QFormLayout

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.settings import declared
from bss_gui.ui.settings_form import SettingsForm

_TYPED = ("channel_axis", "image_size", "channel_times", "axis_kind", "sample_rate", "first_column")
_ARRAY_SUFFIXES = (".npy", ".npz", ".mat")


class Fields(SettingsForm):
    def __init__(self) -> None:
        super().__init__(item for item in declared(LoadOptions) if item.name in _TYPED)
        self.show_for(None, self.values, ())

    def show_for(
        self, data: Dataset | None, values: Mapping[str, Any], asked: Collection[str]
    ) -> None:
        """`asked` are the options that have a list of answers instead."""
        given = {name for name in _TYPED if values[name] is not None}
        shown = (given | _meaningful(data)) - set(asked)
        if "image_size" in asked:  # Its list holds only the likeliest sizes.
            shown.add("image_size")
        layout = self.layout()
        assert isinstance(layout, QFormLayout)
        for name, editor in self.editors.items():
            layout.setRowVisible(editor, name in shown)
        for name, text in _as_read(data).items() if data else ():
            self.editors[name].setProperty("placeholderText", text)


def _meaningful(data: Dataset | None) -> set[str]:
    if data is None:
        return set()
    names = {"sample_rate"} if data.is_signal else {"channel_times", "axis_kind"}
    if data.origin.format == "Table":
        names.add("first_column")
    if any(file.suffix.lower() in _ARRAY_SUFFIXES for file in data.origin.files[:1]):
        names |= {"channel_axis", "image_size"} if data.is_signal else {"channel_axis"}
    return names


def _as_read(data: Dataset) -> dict[str, str]:
    """What stands in an empty field."""
    times = ", ".join(f"{value:g}" for value in data.axis.values[:20]) if data.axis else "Unknown"
    rate = f"{data.sample_rate:g}" if data.sample_rate else "Unknown"
    return {"channel_times": times, "sample_rate": rate, "image_size": "Rows, columns"}
