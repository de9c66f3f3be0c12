"""The welcome page, which is shown while no data is open."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLabel, QListWidgetItem, QWidget

from bss_gui.ui.actions.opening import Opening
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import ListWidget, push_button, with_properties
from bss_gui.ui.widgets.icons import icon, set_icon
from bss_gui.ui.widgets.layout import column, container, row
from bss_gui.ui.widgets.text import caption, escape_html, scaled_font
from bss_gui.workflow.examples import EXAMPLES

CENTRED = Qt.AlignmentFlag.AlignCenter
STYLE = """
#target { border: 2px dashed palette(mid); border-radius: 12px; background: palette(base); }
#target QPushButton { padding: 7px 16px; }
QListWidget { border: none; background: palette(window); }
QListWidget::item { padding: 2px 5px; border-radius: 4px; }
QListWidget::item:hover, QListWidget::item:selected {
    background: palette(mid); color: palette(text);
}
"""


def _heading(text: str, scale: float) -> QLabel:
    label = QLabel(text)
    label.setFont(scaled_font(label.font(), scale, bold=True))
    return label


class WelcomePage(QWidget):
    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self._opening = opening
        self.setStyleSheet(STYLE)
        self.examples, self.recent = self._list("Examples"), self._list("Recent")
        for name, example in EXAMPLES.items():
            item = self.examples.add(f"{example.label}\n{example.help}", icon(f"example-{name}"))
            item.setData(Qt.ItemDataRole.UserRole, name)
        self._no_recent_label = caption("What you open will be listed here.")
        self._no_recent_label.setContentsMargins(7, 6, 0, 0)
        tip = "Mix pictures or sounds, and score their separation"
        self.mix_button = push_button("Mix your own…", opening.mix_your_own, tip)
        examples = column(
            row(_heading(" Try an example", 1.15), None, self.mix_button), self.examples
        )
        recent = column(_heading(" Recent", 1.15), self._no_recent_label, self.recent)
        lists = row(examples, recent, spacing=24)
        page = container(column(self._drop_target(), lists, margin=12, spacing=12, grow=lists))
        page.setMaximumSize(820, 760)
        self.setLayout(row(None, page, None, grow=page))

    def showEvent(self, event: QShowEvent) -> None:
        self.recent.clear()
        for entry in paths.recent():
            item = self.recent.add(paths.short_label(entry))
            item.setData(Qt.ItemDataRole.UserRole, entry)
            item.setToolTip(escape_html(str(entry[0])))
        self._no_recent_label.setVisible(not self.recent.count())

    def _list(self, name: str) -> ListWidget:
        view = ListWidget(name)
        view.setIconSize(QSize(32, 32))
        view.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        view.itemClicked.connect(self._on_item_activated)
        view.itemActivated.connect(self._on_item_activated)
        return view

    def _on_item_activated(self, item: QListWidgetItem) -> None:
        is_example = item.listWidget() is self.examples
        open_entry = self._opening.open_example if is_example else self._opening.open
        open_entry(item.data(Qt.ItemDataRole.UserRole))

    def _drop_target(self) -> QFrame:
        logo = QLabel()
        logo.setPixmap(icon("bss-gui").pixmap(56))
        title = _heading("Drop a scan, images or signals here", 1.6)
        formats = caption(
            "DICOM folders, NIfTI, NRRD, PAR/REC, TIFF, PNG, MAT, NPY, CSV, WAV, EDF and more"
        )
        for label in (logo, title, formats):
            label.setAlignment(CENTRED)
        files = push_button("Open files…", self._opening.choose_files)
        folder = push_button("Open a folder…", self._opening.choose_folder)
        set_icon(files, "open")
        set_icon(folder, "folder")
        target = with_properties(QFrame(), objectName="target")
        buttons = row(None, folder, files, None)
        target.setLayout(column(logo, title, formats, buttons, margin=14, spacing=8))
        return target
