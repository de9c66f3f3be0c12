"""The study table, with a row of thumbnails, warnings and values for each subject."""

from base64 import b64decode
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    QSortFilterProxyModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QIcon, QKeySequence, QPixmap
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from bss_gui.ui.views.tables import copy_table, format_cell
from bss_gui.ui.widgets.text import escape_html, smaller_font
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.batch.study import OUTLIER_COLOUR, Study, summary_of

Role, Align = Qt.ItemDataRole, Qt.AlignmentFlag
Index = QModelIndex | QPersistentModelIndex
SORT_ROLE = Role.UserRole
THUMBNAIL = QSize(80, 64)
OUTLIER_TINT = 36  # The alpha, out of 255, of the tint on an outlier's row.
OUTLIER_TOOLTIP = "Far from the other subjects' values."


class StudyModel(QAbstractTableModel):
    """The columns are the subject's name, the thumbnails, the warnings and the values."""

    def __init__(self, study: Study, view: QWidget) -> None:
        super().__init__(view)
        self._study, self._view = study, view
        self.titles = ["Subject", *study.map_titles, "Warnings", *study.numbers[0]]
        self.remark_column = 1 + len(study.map_titles)
        self._thumbnails: dict[tuple[int, int], QIcon] = {}  # Thumbnails are decoded on first use.

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self._study.outcomes)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, side: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if side == Qt.Orientation.Vertical:
            return None
        if role == Role.ToolTipRole:
            return escape_html(self.titles[section])
        return self.titles[section] if role == Role.DisplayRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row, column = index.row(), index.column()
        if role == Role.BackgroundRole and self._study.outcomes[row].outlier:
            tint = QColor(OUTLIER_COLOUR)
            tint.setAlpha(OUTLIER_TINT)
            return tint
        if column > self.remark_column:
            return self._number(row, column - self.remark_column - 1, role)
        if column == self.remark_column:
            return self._remark(row, role)
        if role == SORT_ROLE:
            return row
        if column > 0:
            return self._thumbnail(row, column - 1) if role == Role.DecorationRole else None
        name = self._study.outcomes[row].name
        return (
            name
            if role == Role.DisplayRole
            else escape_html(name)
            if role == Role.ToolTipRole
            else None
        )

    def _thumbnail(self, row: int, place: int) -> QIcon | None:
        overview = self._study.overviews[row]
        if overview is None or place >= len(overview.thumbnails):
            return None
        if (row, place) not in self._thumbnails:
            picture, density = QPixmap(), self._view.devicePixelRatioF()
            picture.loadFromData(b64decode(overview.thumbnails[place].png))
            picture = picture.scaled(
                THUMBNAIL * density,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            picture.setDevicePixelRatio(density)
            icon = self._thumbnails[row, place] = QIcon(picture)
            # Qt would otherwise tint the thumbnails of the selected row.
            icon.addPixmap(picture, QIcon.Mode.Selected)
        return self._thumbnails[row, place]

    def _remark(self, row: int, role: int) -> Any:
        outcome, remark = self._study.outcomes[row], self._study.remark(row)
        if role == Role.DisplayRole:
            return remark or "None"
        if role == Role.ToolTipRole:
            return escape_html(remark) if remark else None
        if role == Role.ForegroundRole:
            theme = theme_of(self._view)
            colour = theme.warning if remark else theme.muted
            return QColor(OUTLIER_COLOUR if outcome.outlier else colour)
        if role == SORT_ROLE:  # The most severe problems sort first.
            severity = 4 * (outcome.status == "failed") + 2 * bool(outcome.outlier) + bool(remark)
            return row - severity * len(self._study.outcomes)
        return None

    def _number(self, row: int, column: int, role: int) -> Any:
        value = float(self._study.numbers[1][row, column])
        if role == Role.DisplayRole:
            text = format_cell(None if np.isnan(value) else value)
            return f"▲ {text}" if self._study.far_out[row, column] else text
        if role == Role.TextAlignmentRole:
            return Align.AlignCenter
        if role == SORT_ROLE:
            return np.inf if np.isnan(value) else value
        if role == Role.ForegroundRole and self._study.far_out[row, column]:
            return QColor(theme_of(self._view).warning)
        return (
            OUTLIER_TOOLTIP
            if role == Role.ToolTipRole and self._study.far_out[row, column]
            else None
        )


class StudyTable(QTableView):
    # Both signals carry the subject's index in the study, whatever the sort order.
    chosen = Signal(int)
    opened = Signal(int)

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._model, self._sorted = StudyModel(study, self), QSortFilterProxyModel(self)
        self._sorted.setSourceModel(self._model)
        self._sorted.setSortRole(SORT_ROLE)
        self.setModel(self._sorted)
        self.setAccessibleName("Subjects")
        self.setFont(smaller_font(self.font()))
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setSortingEnabled(True)
        self.setIconSize(THUMBNAIL)
        self.sortByColumn(self._model.remark_column, Qt.SortOrder.AscendingOrder)
        self._size_sections(study)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        copy = self.addAction("Copy table")
        copy.setShortcut(QKeySequence.StandardKey.Copy)
        copy.triggered.connect(lambda: copy_table(lambda: summary_of(study.batch)))
        self.selectionModel().currentRowChanged.connect(self._emit_chosen)
        self.activated.connect(self._emit_opened)

    @property
    def subject(self) -> int:
        """The index of the selected subject, or -1."""
        return self._sorted.mapToSource(self.currentIndex()).row()

    def choose(self, subject: int) -> None:
        self.selectRow(self._sorted.mapFromSource(self._model.index(subject, 0)).row())

    def _emit_chosen(self) -> None:
        self.chosen.emit(self.subject)

    def _emit_opened(self, index: QModelIndex) -> None:
        self.opened.emit(self._sorted.mapToSource(index).row())

    def _size_sections(self, study: Study) -> None:
        metrics, horizontal, vertical = (
            self.fontMetrics(),
            self.horizontalHeader(),
            self.verticalHeader(),
        )
        char_width = metrics.averageCharWidth()
        vertical.hide()
        vertical.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        vertical.setDefaultSectionSize(THUMBNAIL.height() + 6)
        horizontal.setFont(self.font())
        horizontal.setHighlightSections(False)
        horizontal.setDefaultAlignment(Align.AlignCenter | Align(Qt.TextFlag.TextWordWrap.value))
        horizontal.setFixedHeight(3 * metrics.height() + 6)
        horizontal.setDefaultSectionSize(max(THUMBNAIL.width() + 8, 14 * char_width))
        for column, title in enumerate(self._model.titles):  # A header can wrap onto three lines.
            needed = min(metrics.horizontalAdvance(title) // 2, 30 * char_width)
            self.setColumnWidth(column, max(horizontal.defaultSectionSize(), needed + char_width))
        longest = max((metrics.horizontalAdvance(one.name) for one in study.outcomes), default=0)
        self.setColumnWidth(0, int(np.clip(longest + 16, 12 * char_width, 30 * char_width)))
        has_remarks = any(map(study.remark, range(len(study.outcomes))))
        self.setColumnWidth(self._model.remark_column, (52 if has_remarks else 14) * char_width)
