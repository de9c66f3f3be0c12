"""The study window: each source's curves across subjects, above the table of subjects."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt, QUrl, Signal
from PySide6.QtGui import QColor, QDesktopServices
from PySide6.QtWidgets import QGraphicsPathItem, QLabel, QSplitter, QWidget

from bss_gui.core.formatting import strip_common_words
from bss_gui.ui.dialogs.study.table import StudyTable
from bss_gui.ui.views.plot_parts import CompactAxis, Line, use_compact_axes
from bss_gui.ui.widgets.controls import column, push_button, row
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.text import (
    caption,
    escape_html,
    scaled_font,
    set_coloured_text,
    single_line_caption,
    smaller_font,
)
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.batch.inputs import STUDY_REPORT_NAME
from bss_gui.workflow.batch.study import OUTLIER_COLOUR, Study, StudyCurves

PREFERRED_SIZE = QSize(1500, 1000)
HINT = "Double-click a subject to open it. Click a heading to sort."


MAX_COLUMNS, MAX_PLOTS = 6, 12
MAX_NAMED_CHANNELS = 6


class StudyFigure(Figure):
    """One plot for each source, with every subject's curve, their mean and their spread."""

    clicked = Signal(int)  # The index of the subject whose curve is nearest.

    def __init__(self, study: Study, curves: StudyCurves) -> None:
        super().__init__("Curves across subjects")
        assert study.typical is not None
        self._curves, self._colours = curves, study.typical.colours
        self._outliers = ~study.fitting
        self._chosen = -1
        names, font = study.typical.names[:MAX_PLOTS], smaller_font(self.font())
        columns = -(-len(names) // -(-len(names) // MAX_COLUMNS))
        self.plots: list[pg.PlotItem] = []
        self._highlights: list[Line] = []
        for i, name in enumerate(names):
            plot = self.add_plot(
                *divmod(i, columns),
                x=curves.x_label,
                y="" if i % columns else curves.y_label,
                axisItems={"left": CompactAxis("left")},
            )
            plot.setTitle(escape_html(name))
            plot.setMouseEnabled(False, False)
            use_compact_axes(plot, font)
            if 0 < len(curves.x_names) <= MAX_NAMED_CHANNELS:
                ticks = zip(curves.x, strip_common_words(curves.x_names), strict=True)
                plot.getAxis("bottom").setTicks([list(ticks)])
            self.plots.append(plot)
        self._draw()
        self.theme_changed.connect(self._draw)
        self.scene().sigMouseClicked.connect(self._pick)

    def highlight(self, subject: int) -> None:
        self._chosen, curves = subject, self._curves
        for i, line in enumerate(self._highlights):
            line.setData(
                *curves.joined(np.arange(len(curves.values)) == subject, i), connect="finite"
            )

    def _draw(self) -> None:
        curves, theme = self._curves, self.theme
        line = partial(Line, connect="finite", antialias=True)
        self._highlights = []
        # The margin keeps the first and last tick labels in view.
        margin = 0.4 if curves.x_names else 0
        ends = curves.x[0] - margin, curves.x[-1] + margin
        for i, (plot, colour) in enumerate(zip(self.plots, self._colours, strict=False)):
            plot.clear()
            plot.titleLabel.setText(plot.titleLabel.text, color=theme.foreground, size="10pt")
            dashes = pg.mkPen(OUTLIER_COLOUR, style=Qt.PenStyle.DashLine)
            self._highlights.append(line(pen=pg.mkPen(theme.foreground, width=1.6)))
            for item in (
                line(*curves.joined(~self._outliers, i), pen=_faded(theme.muted, 70)),
                _band(curves, i, colour),
                line(*curves.joined(self._outliers, i), pen=dashes),
                line(curves.x, curves.mean[:, i], pen=pg.mkPen(colour, width=2.6)),
                self._highlights[-1],
            ):
                plot.addItem(item)
            edges = curves.mean[:, i] + np.outer([-1, 1], curves.deviation[:, i])
            finite = np.nan_to_num(np.r_[curves.values[:, :, i], edges])
            plot.setRange(xRange=ends, yRange=(min(finite.min(), 0), finite.max()), padding=0.04)
        self.highlight(self._chosen)

    def _pick(self, click: Any) -> None:
        curves = self._curves
        for i, plot in enumerate(self.plots):
            if plot.vb.sceneBoundingRect().contains(click.scenePos()):
                at = plot.vb.mapSceneToView(click.scenePos())
                heights = [np.interp(at.x(), curves.x, one[:, i]) for one in curves.values]
                if np.isfinite(heights).any():
                    self.clicked.emit(int(np.nanargmin(np.abs(np.subtract(heights, at.y())))))


def _band(curves: StudyCurves, source: int, colour: str) -> QGraphicsPathItem:
    finite = np.isfinite(curves.mean[:, source])
    x, mean, spread = (
        curves.x[finite],
        curves.mean[finite, source],
        curves.deviation[finite, source],
    )
    outline = pg.arrayToQPath(np.r_[x, x[::-1]], np.r_[mean - spread, (mean + spread)[::-1]])
    band = QGraphicsPathItem(outline)
    band.setPen(pg.mkPen(None))
    band.setBrush(_faded(colour, 70))
    return band


def _faded(colour: str, opacity: int) -> QColor:
    faded = QColor(colour)
    faded.setAlpha(opacity)
    return faded


class StudyView(QWidget):
    """A parentless window, so that it can stay behind the main one while a subject is open."""

    subject_requested = Signal(int)

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study = study
        self.setWindowTitle(f"Study: {study.folder.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.table = StudyTable(study)
        self.figure = StudyFigure(study, study.curves) if study.curves else None
        self.tally, self.remark = QLabel(study.tally), caption(HINT)
        self.open_button = push_button(
            "Open subject", "Show the chosen subject in the main window."
        )
        self._report = push_button("Report", "One page about the study, with no subject's name.")
        self._folder = push_button("Show files", "The maps, summary.csv and values.csv.")
        self._lay_out()
        self._connect()
        self._show_subject(-1)

    def _lay_out(self) -> None:
        self.tally.setFont(scaled_font(self.font(), 1.3, bold=True))
        self.remark.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remark.setFixedHeight(2 * self.fontMetrics().lineSpacing())
        account = caption(self.study.account)
        if warnings := self.study.batch.warnings:
            set_coloured_text(
                account, " ".join([self.study.account, *warnings]), theme_of(self).warning
            )
        parts = QSplitter(Qt.Orientation.Vertical)
        if self.figure:
            above = QWidget()
            above.setLayout(
                column(self.figure, single_line_caption(StudyCurves.key), grow=self.figure)
            )
            parts.addWidget(above)
        parts.addWidget(self.table)
        parts.setStretchFactor(parts.count() - 1, 1)
        has_two_rows = self.figure and len(self.figure.plots) > MAX_COLUMNS
        parts.setSizes([320 if has_two_rows else 210, 400])
        heading = row(self.tally, None, self._report, self._folder)
        footer = row(self.remark, self.open_button, grow=self.remark)
        self.setLayout(column(heading, account, parts, footer, margin=10, grow=parts))
        self.resize(self.screen().availableSize().boundedTo(PREFERRED_SIZE) * 0.92)

    def _connect(self) -> None:
        report = self.study.folder / STUDY_REPORT_NAME
        self._report.setEnabled(report.is_file())
        self._report.clicked.connect(lambda: _open_externally(report))
        folder = self.study.folder
        self._folder.clicked.connect(lambda: _open_externally(folder))
        self.open_button.clicked.connect(self._request_chosen)
        self.table.opened.connect(self.subject_requested)
        self.table.chosen.connect(self._show_subject)
        if self.figure:
            self.figure.clicked.connect(self.table.choose)

    def _request_chosen(self) -> None:
        self.subject_requested.emit(self.table.subject)

    def _show_subject(self, index: int) -> None:
        """Repeat the subject's warning below the table, which elides long text."""
        self.open_button.setEnabled(index >= 0 and self.study.overviews[index] is not None)
        self.remark.setText((index >= 0 and self.study.remark(index)) or HINT)
        if self.figure:
            self.figure.highlight(index)


def _open_externally(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
