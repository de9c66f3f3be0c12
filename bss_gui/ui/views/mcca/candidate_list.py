"""The models that a fit tried, each with the dependence that it leaves between its sources."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPalette
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem

from bss_gui.core.fit import Candidate, Fit
from bss_gui.ui.widgets.text import smaller

RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
STAR = "★"
KEY = f"{STAR} is the automatic choice. Lower numbers mean more independent sources."


class CandidateList(QTreeWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Candidate models")
        self.setFont(smaller(self.font()))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRootIsDecorated(False)
        self.setAllColumnsShowFocus(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        widest = f"Sensor curves, refined {STAR}   00.00 "
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 12)
        self.itemClicked.connect(self._choose)

    def show_fit(self, fit: Fit) -> None:
        self.clear()
        for index, candidate in enumerate(fit.candidates):
            name = f"{candidate.name} {STAR}" if index == fit.chosen else candidate.name
            figure = "folds" if candidate.ruled_out else f"{candidate.score:.2f}"
            item = QTreeWidgetItem(self, [name, figure])
            item.setTextAlignment(1, RIGHT)
            item.setSizeHint(0, QSize(0, self.fontMetrics().height() + 7))
            for column in (0, 1):
                item.setToolTip(column, _verdict(candidate, index == fit.chosen))
                if candidate.ruled_out:
                    item.setForeground(
                        column, self.palette().brush(QPalette.ColorRole.PlaceholderText)
                    )
            if candidate.name == fit.summary:
                self.setCurrentItem(item)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)
        if event.key() in keys and (item := self.currentItem()):
            self._choose(item)
        else:
            super().keyPressEvent(event)

    def _choose(self, item: QTreeWidgetItem) -> None:
        self.chosen.emit(self.indexOfTopLevelItem(item))


def _verdict(candidate: Candidate, chosen: bool) -> str:
    left = f"Leaves a dependence of {candidate.score:.2f} between its sources."
    if chosen:
        return f"{left}\nThe automatic choice: no freer model is clearly better."
    if candidate.ruled_out:
        return f"{left}\nRuled out: it gives the same sources for different mixtures."
    return f"{left}\nClick to use it."
