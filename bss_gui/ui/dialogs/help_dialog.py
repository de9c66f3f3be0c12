"""The manual, read from the same pages as on the web."""

import re

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QTextBrowser, QWidget

from bss_gui.core.resources import shipped
from bss_gui.ui.controls import row

PICTURE_WIDTH = 700
FILE = Qt.ItemDataRole.UserRole


def pages() -> list[tuple[str, str]]:
    """The title and file of each page that the index lists."""
    index = (shipped("docs") / "index.md").read_text(encoding="utf-8")
    return re.findall(r"\[([^]]+)\]\(([\w-]+\.md)\)", index)


class Browser(QTextBrowser):
    def loadResource(self, kind: int, url: QUrl | str) -> object:
        name = QUrl(url).path()
        if not name.endswith(".png"):
            return super().loadResource(kind, url)
        image, ratio = QImage(str(shipped("docs") / name)), self.devicePixelRatioF()
        width = round(min(PICTURE_WIDTH, image.width()) * ratio)
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(ratio)
        return image


class HelpDialog(QDialog):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("BSS GUI help")
        self.resize(1020, 660)
        self.contents = QListWidget()
        self.contents.setFixedWidth(230)
        self.contents.setSpacing(2)
        self.browser = Browser(openLinks=False)
        self.browser.document().setDocumentMargin(16)
        self.setLayout(row(self.contents, self.browser, margin=8))
        for title, name in pages():
            QListWidgetItem(title, self.contents).setData(FILE, name)
        self.contents.currentItemChanged.connect(self._show_page)
        self.browser.anchorClicked.connect(self._follow)
        self.contents.setCurrentRow(0)

    def _show_page(self, item: QListWidgetItem) -> None:
        self.browser.setMarkdown((shipped("docs") / item.data(FILE)).read_text(encoding="utf-8"))
        block = self.browser.document().begin()
        while block.isValid():
            if (style := block.blockFormat()).headingLevel() > 1:
                style.setTopMargin(18)
                QTextCursor(block).setBlockFormat(style)
            block = block.next()
        for table in self.browser.document().rootFrame().childFrames():
            frame = table.frameFormat()
            frame.setTopMargin(8)
            frame.setBottomMargin(8)
            table.setFrameFormat(frame)

    def _follow(self, url: QUrl) -> None:
        for index in range(self.contents.count()):
            if self.contents.item(index).data(FILE) == url.path():
                self.contents.setCurrentRow(index)
