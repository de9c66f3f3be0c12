"""A compact table of numbers, and a button that copies tables or saves them as CSV."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHeaderView,
    QMenu,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
)

from bss_gui.core.errors import BssError
from bss_gui.io.csv_writer import csv_text, write_csv
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import fill_on_show
from bss_gui.ui.widgets.messages import show_error
from bss_gui.ui.widgets.paths import ask_new_file
from bss_gui.ui.widgets.text import escape_html, smaller_font
from bss_gui.workflow.measure.curves import Cell, Table

MISSING = "–"
MAX_NAME_WIDTH = 150  # In pixels.
TableFactory = Callable[[], Table | None]
Header = Sequence[tuple[str, str]]  # The title and the tooltip of each column.
CellTexts = Sequence[Sequence[str]]


def format_cell(value: Cell) -> str:
    """Format a cell for display, with three significant digits or all those before the point."""
    if value is None:
        return MISSING
    if isinstance(value, str):
        return value
    omits_decimals = isinstance(value, int) or 99.95 <= abs(value) < 1e9
    return (f"{value:,.0f}" if omits_decimals else f"{value:z.3g}").replace("-", "−")


def copy_table(make_table: TableFactory) -> None:
    """Copy a table to the clipboard as tab-separated text, which spreadsheets expect."""
    if table := make_table():
        QApplication.clipboard().setText(csv_text(*table, "\t"))


def configure_table(table: QTableView, name: str, make_table: TableFactory) -> None:
    """Apply the look that all tables share, and let Ctrl+C copy what `make_table` returns."""
    table.setAccessibleName(name)
    table.setFont(smaller_font(table.font()))
    table.setShowGrid(False)
    table.setAlternatingRowColors(True)
    table.setTabKeyNavigation(False)
    table.setHorizontalScrollMode(table.ScrollMode.ScrollPerPixel)
    table.verticalHeader().hide()
    table.horizontalHeader().setFont(table.font())
    table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
    copy = table.addAction("Copy table")
    copy.triggered.connect(lambda: copy_table(make_table))
    copy.setShortcut(QKeySequence.StandardKey.Copy)
    copy.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)


class NumberTable(QTableWidget):
    """A table of rounded text. Copying gives the unrounded table that `make_table` returns."""

    def __init__(self, name: str, make_table: TableFactory) -> None:
        super().__init__()
        configure_table(self, name, make_table)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setIconSize(QSize(8, 8))
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setMinimumSectionSize(1)

    def show_rows(self, header: Header, rows: CellTexts, colours: Sequence[str | None]) -> None:
        """Fill the table. Each row starts with a name, which has a swatch of its colour."""
        self.setColumnCount(len(header))
        self.setRowCount(len(rows))
        for column, (title, tip) in enumerate(header):
            item = QTableWidgetItem(title)
            item.setToolTip(escape_html(tip))
            item.setTextAlignment(_alignment(column))
            self.setHorizontalHeaderItem(column, item)
            texts = [row[column] for row in rows]
            for row, text in enumerate(texts):
                self.setItem(row, column, _item(text, column, colours[row]))
            self._fit_column(column, title, texts)
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        horizontal, vertical = self.horizontalHeader(), self.verticalHeader()
        return QSize(horizontal.length(), horizontal.sizeHint().height() + vertical.length())

    def minimumSizeHint(self) -> QSize:
        return QSize(40, 30)

    def _fit_column(self, column: int, title: str, texts: list[str]) -> None:
        width = self.fontMetrics().horizontalAdvance
        title_width = min(max(map(width, title.split("\n"))), MAX_NAME_WIDTH)
        cell_width = max(map(width, "\n".join(texts).split("\n")))
        if column == 0:  # Names may be elided, and have a colour swatch beside them.
            cell_width = min(cell_width, MAX_NAME_WIDTH) + 14
        self.setColumnWidth(column, max(title_width, cell_width) + 10)


def _alignment(column: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


def _item(text: str, column: int, colour: str | None) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setTextAlignment(_alignment(column))
    if column == 0:
        item.setData(Qt.ItemDataRole.DecorationRole, QColor(colour or "transparent"))
        item.setToolTip(escape_html(text))
    return item


class ExportButton(QToolButton):
    """A menu for copying or saving each named table. Tables that are None are left out."""

    def __init__(self, document: Document, tables: Mapping[str, TableFactory]) -> None:
        super().__init__()
        self._document, self._tables = document, tables
        self.setText("Export")
        self.setToolTip("Copy these values for a spreadsheet, or save them as CSV")
        self.setAutoRaise(True)
        self.setPopupMode(self.ToolButtonPopupMode.InstantPopup)
        self.setMenu(fill_on_show(QMenu(self), self.add_entries))

    def add_entries(self, menu: QMenu) -> None:
        for name, make_table in self._tables.items():
            if make_table():
                menu.addAction(f"Copy {name}", partial(copy_table, make_table))
                menu.addAction(f"Save {name} as CSV…", partial(self._ask_to_save, name))
                menu.addSeparator()

    def _ask_to_save(self, name: str) -> None:
        table, data = self._tables[name](), self._document.data
        if table is None or data is None:
            return
        if path := ask_new_file(self, f"Save {name}", name, {"CSV table": [".csv"]}):
            try:
                write_csv(path, *table, inputs=data)
            except BssError as error:
                show_error(self.window(), f"Saving the {name}", error)
