"""The study table, with a row of thumbnails, warnings and values for each subject."""

from base64 import b64decode
from collections.abc import Callable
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
from PySide6.QtGui import QColor, QIcon, QImage, QKeyEvent, QPixmap
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from bss_gui.ui.views.tables import configure_table, format_cell
from bss_gui.ui.widgets.icons import untinted_icon
from bss_gui.ui.widgets.paint import KEEP_ASPECT, SMOOTH, tint
from bss_gui.ui.widgets.text import escape_html
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.batch.study import OUTLIER_COLOUR, Study

Role, Align = Qt.ItemDataRole, Qt.AlignmentFlag
Index = QModelIndex | QPersistentModelIndex
NAME, REVIEW, GROUP, FIRST_THUMBNAIL = range(4)  # The first columns of the table.
SORT_ROLE = Role.UserRole
THUMBNAIL = QSize(80, 64)
EXCLUDED_TINT_OPACITY = 0.14  # The rows of subjects that are left out of the means are tinted.
OUTLIER_TOOLTIP = "Far from the other subjects' values."


class StudyModel(QAbstractTableModel):
    """The columns are the name, the review, the group, the thumbnails, warnings and values."""

    group_typed = Signal(int, str)

    def __init__(self, study: Study, view: QWidget) -> None:
        super().__init__(view)
        self._view = view
        self._load(study)

    def _load(self, study: Study) -> None:
        self.study, self.titles = study, _titles(study)
        self.warnings_column = FIRST_THUMBNAIL + len(study.map_titles)
        self._thumbnails: dict[tuple[int, int], QIcon] = {}  # Thumbnails are decoded on first use.

    def show_study(self, study: Study) -> None:
        if _titles(study) == self.titles and len(study.outcomes) == self.rowCount():
            self._load(study)
            last = self.index(self.rowCount() - 1, self.columnCount() - 1)
            self.dataChanged.emit(self.index(0, 0), last)
        else:
            self.beginResetModel()
            self._load(study)
            self.endResetModel()

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if index.column() == GROUP else flags

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        self.group_typed.emit(index.row(), " ".join(value.split()))
        return True

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.study.outcomes)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.titles)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        if role == Role.ToolTipRole:
            return escape_html(self.titles[section])
        return self.titles[section] if role == Role.DisplayRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row, column = index.row(), index.column()
        if role == Role.BackgroundRole and not self.study.included[row]:
            return tint(OUTLIER_COLOUR, EXCLUDED_TINT_OPACITY)
        if column > self.warnings_column:
            return self._number_data(row, column - self.warnings_column - 1, role)
        if column == self.warnings_column:
            return self._warnings_data(row, role)
        if column == REVIEW:
            return self._review_data(row, role)
        if column >= FIRST_THUMBNAIL and role == Role.DecorationRole:
            return self._thumbnail(row, column - FIRST_THUMBNAIL)
        if column == GROUP and role in (Role.DisplayRole, Role.EditRole, SORT_ROLE):
            return self.study.review_of(row).group
        if column == NAME and role in (Role.DisplayRole, Role.ToolTipRole):
            name = self.study.outcomes[row].name
            return name if role == Role.DisplayRole else escape_html(name)
        return row if role == SORT_ROLE else None

    def _review_data(self, row: int, role: int) -> Any:
        if role in (Role.DisplayRole, SORT_ROLE):
            return self.study.review_label(row)
        if role == Role.ForegroundRole:
            theme = theme_of(self._view)
            colours = {"accepted": theme.good, "excluded": OUTLIER_COLOUR}
            return QColor(colours.get(self.study.review_of(row).decision, theme.muted))
        return None

    def _thumbnail(self, row: int, map_index: int) -> QIcon | None:
        overview, title = self.study.overviews[row], self.study.map_titles[map_index]
        thumbnails = overview.thumbnails if overview else ()
        png = next((image.png for image in thumbnails if image.title == title), None)
        if png is None:
            return None
        if (row, map_index) not in self._thumbnails:
            pixel_ratio = self._view.devicePixelRatioF()
            picture = decode_png(png).scaled(THUMBNAIL * pixel_ratio, KEEP_ASPECT, SMOOTH)
            picture.setDevicePixelRatio(pixel_ratio)
            self._thumbnails[row, map_index] = untinted_icon(picture)
        return self._thumbnails[row, map_index]

    def _warnings_data(self, row: int, role: int) -> Any:
        outcome, remark = self.study.outcomes[row], self.study.remark(row)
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
            return row - severity * len(self.study.outcomes)
        return None

    def _number_data(self, row: int, column: int, role: int) -> Any:
        value = float(self.study.numbers[1][row, column])
        is_extreme = self.study.extreme_values[row, column]
        if role == Role.DisplayRole:
            text = format_cell(None if np.isnan(value) else value)
            return f"▲ {text}" if is_extreme else text
        if role == Role.TextAlignmentRole:
            return Align.AlignCenter
        if role == SORT_ROLE:
            return np.inf if np.isnan(value) else value
        if role == Role.ForegroundRole and is_extreme:
            return QColor(theme_of(self._view).warning)
        return OUTLIER_TOOLTIP if role == Role.ToolTipRole and is_extreme else None


def _titles(study: Study) -> list[str]:
    return ["Subject", "Review", "Group", *study.map_titles, "Warnings", *study.numbers[0]]


def decode_png(base64_text: str) -> QPixmap:
    return QPixmap.fromImage(QImage.fromData(b64decode(base64_text)))


class StudyTable(QTableView):
    # The signals carry the subject's index in the study, whatever the sort order.
    chosen = Signal(int)
    opened = Signal(int)
    group_typed = Signal(int, str)

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._model, self._sort_proxy = StudyModel(study, self), QSortFilterProxyModel(self)
        self._sort_proxy.setSourceModel(self._model)
        self._sort_proxy.setSortRole(SORT_ROLE)
        self._sort_proxy.setDynamicSortFilter(False)  # Rows must not move while they are reviewed.
        self.setModel(self._sort_proxy)
        self.key_actions: dict[int, Callable[[], object]] = {
            Qt.Key.Key_G: self._edit_group,
            Qt.Key.Key_Return: self.open_current,
            Qt.Key.Key_Enter: self.open_current,
        }
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        configure_table(self, "Subjects", lambda: self._model.study.summary())
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setSortingEnabled(True)
        self.setIconSize(THUMBNAIL)
        self.sortByColumn(self._model.warnings_column, Qt.SortOrder.AscendingOrder)
        self._size_sections(study)
        self.selectionModel().currentRowChanged.connect(self._emit_chosen)
        self.doubleClicked.connect(self._open_unless_editing)
        self._model.group_typed.connect(self.group_typed)

    def show_study(self, study: Study) -> None:
        subject, titles = self.subject, self._model.titles
        self._model.show_study(study)
        if self._model.titles != titles:
            self._size_sections(study)
            self.choose(subject)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_plain = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if is_plain and self.state() != self.State.EditingState and event.key() in self.key_actions:
            self.key_actions[event.key()]()
        else:
            super().keyPressEvent(event)

    @property
    def subject(self) -> int:
        """The index of the selected subject, or -1."""
        return self._sort_proxy.mapToSource(self.currentIndex()).row()

    def choose(self, subject: int) -> None:
        self.selectRow(self._sort_proxy.mapFromSource(self._model.index(subject, 0)).row())

    def _emit_chosen(self) -> None:
        self.chosen.emit(self.subject)

    def open_current(self) -> None:
        if self.subject >= 0:
            self.opened.emit(self.subject)

    def _open_unless_editing(self, index: QModelIndex) -> None:
        if index.column() != GROUP:
            self.open_current()

    def _edit_group(self) -> None:
        self.setCurrentIndex(self.currentIndex().siblingAtColumn(GROUP))
        self.edit(self.currentIndex())

    def _size_sections(self, study: Study) -> None:
        horizontal, vertical = self.horizontalHeader(), self.verticalHeader()
        metrics = self.fontMetrics()
        char_width = metrics.averageCharWidth()
        vertical.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        vertical.setDefaultSectionSize(THUMBNAIL.height() + 6)
        horizontal.setHighlightSections(False)
        horizontal.setDefaultAlignment(Align.AlignCenter | Align(Qt.TextFlag.TextWordWrap.value))
        horizontal.setFixedHeight(3 * metrics.height() + 6)
        horizontal.setDefaultSectionSize(max(THUMBNAIL.width() + 8, 14 * char_width))
        for column, title in enumerate(self._model.titles):  # A header can wrap onto three lines.
            needed = min(metrics.horizontalAdvance(title) // 2, 30 * char_width)
            self.setColumnWidth(column, max(horizontal.defaultSectionSize(), needed + char_width))
        longest = max((metrics.horizontalAdvance(item.name) for item in study.outcomes), default=0)
        self.setColumnWidth(NAME, int(np.clip(longest + 16, 12 * char_width, 30 * char_width)))
        has_remarks = any(map(study.remark, range(len(study.outcomes))))
        self.setColumnWidth(self._model.warnings_column, (40 if has_remarks else 14) * char_width)
