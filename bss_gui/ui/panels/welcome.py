"""The welcome page, which is shown while no data is open."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLabel, QListWidget, QListWidgetItem, QPushButton, QWidget

from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import column, row
from bss_gui.ui.widgets.icons import icon, set_icon
from bss_gui.ui.widgets.text import caption, escape_html, scaled_font
from bss_gui.workflow.examples import EXAMPLES

CENTRED = Qt.AlignmentFlag.AlignCenter
STYLE = """
#target { border: 2px dashed palette(mid); border-radius: 12px; background: palette(base); }
#target QPushButton { padding: 7px 16px; }
QListWidget { border: none; background: transparent; }
QListWidget::item { padding: 5px; border-radius: 4px; }
QListWidget::item:hover, QListWidget::item:selected {
    background: palette(mid); color: palette(text);
}
"""


def _heading(text: str, scale: float) -> QLabel:
    label = QLabel(text)
    label.setFont(scaled_font(label.font(), scale, bold=True))
    return label


class WelcomePage(QWidget):
    files_requested = Signal()
    folder_requested = Signal()
    example_chosen = Signal(str)
    mixing_requested = Signal()
    recent_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setStyleSheet(STYLE)
        self.examples, self.recent = self._list("Examples"), self._list("Recent")
        for name, example in EXAMPLES.items():
            item = QListWidgetItem(f"{example.label}\n{example.help}", self.examples)
            item.setData(Qt.ItemDataRole.UserRole, name)
            item.setIcon(icon(f"example-{name}"))
        self._no_recent_label = caption("What you open will be listed here.")
        self._no_recent_label.setContentsMargins(7, 6, 0, 0)
        self.mix_button = QPushButton("Mix your own…")
        self.mix_button.setToolTip("Mix pictures or sounds, and score their separation")
        self.mix_button.clicked.connect(self.mixing_requested)
        lists = row(
            column(row(_heading(" Try an example", 1.15), None, self.mix_button), self.examples),
            column(_heading(" Recent", 1.15), self._no_recent_label, self.recent),
        )
        lists.setSpacing(24)
        page = QWidget(maximumWidth=820, maximumHeight=640)
        page.setLayout(body := column(self._drop_target(), lists, margin=12, grow=lists))
        body.setSpacing(20)
        self.setLayout(row(None, page, None, grow=page))

    def showEvent(self, event: QShowEvent) -> None:
        self.recent.clear()
        for entry in paths.recent():
            item = QListWidgetItem(paths.menu_label(entry).replace("&&", "&"), self.recent)
            item.setData(Qt.ItemDataRole.UserRole, entry)
            item.setToolTip(escape_html(str(entry[0])))
        self._no_recent_label.setVisible(not self.recent.count())

    def _list(self, name: str) -> QListWidget:
        view = QListWidget()
        view.setAccessibleName(name)
        view.setIconSize(QSize(36, 36))
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        view.itemClicked.connect(self._on_item_activated)
        view.itemActivated.connect(self._on_item_activated)
        return view

    def _on_item_activated(self, item: QListWidgetItem) -> None:
        signal = self.example_chosen if item.listWidget() is self.examples else self.recent_chosen
        signal.emit(item.data(Qt.ItemDataRole.UserRole))

    def _drop_target(self) -> QFrame:
        logo = QLabel()
        logo.setPixmap(icon("bss-gui").pixmap(56))
        title = _heading("Drop a scan, images or signals here", 1.6)
        formats = caption(
            "DICOM folders, NIfTI, NRRD, PAR/REC, TIFF, PNG, MAT, NPY, CSV, WAV, EDF and more"
        )
        for label in (logo, title, formats):
            label.setAlignment(CENTRED)
        files, folder = QPushButton("Open files…"), QPushButton("Open a folder…")
        set_icon(files, "open")
        set_icon(folder, "folder")
        files.clicked.connect(self.files_requested)
        folder.clicked.connect(self.folder_requested)
        target = QFrame()
        target.setObjectName("target")
        target.setLayout(
            inner := column(logo, title, formats, row(None, folder, files, None), margin=24)
        )
        inner.setSpacing(10)
        return target
