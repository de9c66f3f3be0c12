"""The sources as images: maps, shares, a composite, an overlay or the residual."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLabel, QSlider, QWidget

from bss_gui.core import rendering
from bss_gui.core.planes import Plane
from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.sheet import Sheet
from bss_gui.ui.views.images.tiles import GREY, Bar, Tile
from bss_gui.ui.views.images.trial import TrialMaps
from bss_gui.ui.widgets.controls import column, configured, row
from bss_gui.workflow.residual import residual_map
from bss_gui.workflow.shares import share_maps
from bss_gui.workflow.workspace import Run

MODES = {
    "maps": ("Maps", "Each source in the units of the data"),
    "shares": ("Shares of the signal", "How much of each pixel's signal a source explains, 0 to 1"),
    "composite": ("Colour composite", "All sources in one picture, each in its colour"),
    "overlay": ("Over the anatomy", "The sources over any channel"),
    "residual": ("Residual", "What the sources leave unexplained. It should look like noise"),
}
RESIDUAL_COLOUR = "#e0503c"


def _slider(name: str, value: int, tip: str) -> QSlider:
    return configured(
        QSlider(Qt.Orientation.Horizontal),
        maximum=100,
        value=value,
        toolTip=tip,
        accessibleName=name,
    )


def map_tile(
    document: Document, result: Result, source: int, plane: Plane, maps: np.ndarray
) -> Tile:
    key, levels = document.contrast.of_source(result, source)
    bar = Bar(rendering.ramp(result.colours[source]), levels, key)
    return Tile(plane, bar.paint(maps[source]), _labels(result, [source]), bar, (source,))


def _labels(result: Result, sources: list[int]) -> tuple[tuple[str, str | None], ...]:
    return tuple((result.names[i], result.colours[i]) for i in sources)


class SourceImages(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._trial = document, TrialMaps()
        self.sheet = Sheet(document, "Sources", self._tiles)
        self.mode = configured(QComboBox(), accessibleName="What to show")
        for index, (mode, (label, tip)) in enumerate(MODES.items()):
            self.mode.addItem(label, mode)
            self.mode.setItemData(index, tip, Qt.ItemDataRole.ToolTipRole)
        self.opacity = _slider("Opacity", 80, "How strongly the sources cover the anatomy")
        self.threshold = _slider("Threshold", 20, "Hide a source where it is weaker than this")
        self.under = configured(
            QComboBox(),
            toolTip="The channel under the sources",
            accessibleName="The channel under the sources",
            minimumContentsLength=10,
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon,
        )
        self._blending = QWidget()
        self._blending.setLayout(
            row(self.under, QLabel("Opacity"), self.opacity, QLabel("Threshold"), self.threshold)
        )
        controls = row(self.mode, self._blending, None, grow=self._blending)
        controls.setContentsMargins(4, 0, 4, 2)
        self.setLayout(column(self.sheet, controls, grow=self.sheet))
        for signal in (
            self.mode.currentIndexChanged,
            self.opacity.valueChanged,
            self.threshold.valueChanged,
            document.view.trial_changed,
        ):
            signal.connect(self.sheet.refresher.request)
        self.under.activated.connect(document.view.set_channel)
        document.data_changed.connect(self._list_channels)
        document.view.channel_changed.connect(self._follow_channel)
        document.run_changed.connect(self._show_controls)
        self.mode.currentIndexChanged.connect(self._show_controls)
        self._show_controls()
        self._list_channels()

    def _list_channels(self) -> None:
        self.under.clear()
        if (data := self._document.data) and not data.is_signal:
            self.under.addItems([data.channel_label(i) for i in range(data.n_channels)])

    def _show_controls(self) -> None:
        self.mode.setEnabled(self._document.run is not None)
        self._blending.setVisible(self.mode.currentData() == "overlay")

    def _follow_channel(self) -> None:
        self.under.setCurrentIndex(self._document.view.channel)
        if self.mode.currentData() == "overlay":
            self.sheet.refresher.request()

    def _tiles(self) -> list[Tile | None]:
        run, mode = self._document.run, self.mode.currentData()
        self.sheet.placeholder = _obstacle(run, mode)
        if run is None or self.sheet.placeholder:
            return []
        rows = [self._row(run, mode, plane) for plane in self._document.view.planes()]
        self.sheet.columns = len(rows[0]) if len(rows) > 1 and len(rows[0]) > 1 else None
        # The first plane's titles serve for those under or beside it.
        return [
            replace(tile, labels=((tile.plane.name, None),)) if tiles is not rows[0] else tile
            for tiles in rows
            for tile in tiles
        ]

    def _row(self, run: Run, mode: str, plane: Plane) -> list[Tile]:
        document, result = self._document, run.result
        maps = self._maps(result, plane)
        if mode == "residual":
            return [self._residual(result, plane, maps)]
        if mode == "shares" and document.view.trial is None:
            return self._shares(run, plane)
        if mode in ("maps", "shares"):
            return [map_tile(document, result, i, plane, maps) for i in run.shown]
        layers = (
            [maps[i] for i in run.shown],
            [result.colours[i] for i in run.shown],
            [document.contrast.of_source(result, i)[1] for i in run.shown],
        )
        labels = _labels(result, run.shown)
        if mode == "composite":
            return [Tile(plane, rendering.composite(*layers), labels)]
        key, levels = document.contrast.of_channel(result.data, document.view.channel)
        colours = rendering.overlay(
            rendering.scaled(plane.read(result.data, document.view.channel), levels),
            *layers,
            opacity=self.opacity.value() / 100,
            threshold=self.threshold.value() / 100,
        )
        return [Tile(plane, colours, labels, Bar(GREY, levels, key))]

    def _maps(self, result: Result, plane: Plane) -> np.ndarray:
        view = self._document.view
        if view.trial is None:
            self._trial.reset()
            return plane.cut(result.sources)
        return self._trial.solve(view.trial, result, plane, len(view.planes()))

    def _shares(self, run: Run, plane: Plane) -> list[Tile]:
        shares, tiles = plane.orient(share_maps(run.result, plane.index)), []
        for i in run.shown:
            bar = Bar(rendering.ramp(run.result.colours[i]), (0, 1))
            tiles.append(Tile(plane, bar.paint(shares[i]), _labels(run.result, [i]), bar, (i,)))
        return tiles

    def _residual(self, result: Result, plane: Plane, maps: np.ndarray) -> Tile:
        mixing = (self._document.view.trial or result.fit.model).mixing
        assert mixing is not None
        image = residual_map(result, plane, mixing, maps)
        key = result.fit, "residual"
        levels = self._document.contrast.levels(key, lambda: 1.5 * image)
        bar = Bar(rendering.ramp(RESIDUAL_COLOUR), levels, key)
        return Tile(plane, bar.paint(image), (("Residual, RMS over channels", None),), bar)


def _obstacle(run: Run | None, mode: str) -> str:
    """Why there is nothing to show, if so."""
    if run is None:
        return "Press Separate to find the sources."
    if mode == "residual":
        return "" if run.result.mixing is not None else "A nonlinear model has no residual."
    return "" if run.shown else "All sources are hidden. Tick them under Runs to show them."
