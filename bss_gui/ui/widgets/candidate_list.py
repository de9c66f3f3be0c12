"""The models that a fit tried, as a list in which the user can choose another."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPalette
from PySide6.QtWidgets import QFrame, QTreeWidget, QTreeWidgetItem

from bss_gui.core.fit import Candidate, Fit
from bss_gui.ui.widgets.controls import stretch_first_column
from bss_gui.ui.widgets.keyboard import ENTER_KEYS
from bss_gui.ui.widgets.text import smaller_font

RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
STAR = "★"  # Marks the automatic choice.


class CandidateList(QTreeWidget):
    """A table of candidates that emits `chosen` with the index of the one that the user picks.

    The first column shows the name, and `score_texts` returns the text of the others. `tooltip`
    returns a candidate's tooltip, given whether it is the automatic choice.
    """

    chosen = Signal(int)

    def __init__(
        self,
        headings: Sequence[str],
        score_texts: Callable[[Candidate], Sequence[str]],
        tooltip: Callable[[Candidate, bool], str],
    ) -> None:
        super().__init__()
        self._score_texts, self._tooltip = score_texts, tooltip
        self.setAccessibleName("Candidate models")
        self.setFont(smaller_font(self.font()))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRootIsDecorated(False)
        self.setAllColumnsShowFocus(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHeaderLabels(list(headings))
        self.setHeaderHidden(not any(headings))
        stretch_first_column(self)
        self.itemClicked.connect(self._choose)

    def show_fit(self, fit: Fit) -> None:
        self.clear()
        muted_brush = self.palette().brush(QPalette.ColorRole.PlaceholderText)
        for index, candidate in enumerate(fit.candidates):
            name = f"{candidate.name} {STAR}" if index == fit.chosen else candidate.name
            item = QTreeWidgetItem(self, [name, *self._score_texts(candidate)])
            item.setSizeHint(0, QSize(0, self.fontMetrics().height() + 7))
            for column in range(self.columnCount()):
                item.setToolTip(column, self._tooltip(candidate, index == fit.chosen))
                if column:
                    item.setTextAlignment(column, RIGHT)
                if candidate.is_rejected:
                    item.setForeground(column, muted_brush)
            if candidate is fit.candidate:
                self.setCurrentItem(item)

    def fit_height_to_rows(self) -> None:
        """Show every row without a scroll bar, for use inside a scrolling panel."""
        rows = self.topLevelItemCount() * self.sizeHintForRow(0)
        self.setFixedHeight(self.header().sizeHint().height() + rows + 2)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER_KEYS, Qt.Key.Key_Space) and (item := self.currentItem()):
            self._choose(item)
        else:
            super().keyPressEvent(event)

    def _choose(self, item: QTreeWidgetItem) -> None:
        self.chosen.emit(self.indexOfTopLevelItem(item))
