"""Choosing a projection."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QToolButton

MOST_IN_A_SOLID = 4


class ProjectionChooser(QToolButton):
    chosen = Signal(object)  # The indices of three sources, or None for all of them.

    def __init__(self) -> None:
        super().__init__(autoRaise=True)
        self._names: Sequence[str] = ()
        self._three: list[int] = []  # In the order chosen. Empty while all sources are shown.
        self.setToolTip("Look at all the sources, or at the face that three of them span.")
        self.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setMenu(QMenu(self))
        self.menu().aboutToShow.connect(self._fill_menu)

    def show_sources(self, names: Sequence[str], shown: Sequence[int]) -> None:
        self._names = names
        self.setVisible(len(names) > MOST_IN_A_SOLID)
        self._show(list(shown) if len(shown) < len(names) else [])

    def _show(self, three: list[int]) -> None:
        self._three = three
        self.setText("Show 3" if three else "Show all")

    def _fill_menu(self) -> None:
        menu = self.menu()
        menu.clear()
        self._add("All sources", not self._three, [])
        menu.addSection("Three at a time")
        for source, name in enumerate(self._names):
            # The newly chosen source replaces the one that was chosen first.
            others = [i for i in self._three or (2, 1, 0) if i != source]
            self._add(name, source in self._three, [*others[-2:], source])

    def _add(self, text: str, checked: bool, three: list[int]) -> None:
        action = self.menu().addAction(text.replace("&", "&&"), partial(self._choose, three))
        action.setCheckable(True)
        action.setChecked(checked)

    def _choose(self, three: list[int]) -> None:
        self._show(three)
        self.chosen.emit(tuple(sorted(three)) or None)
