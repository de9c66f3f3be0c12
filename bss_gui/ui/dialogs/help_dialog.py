"""A searchable browser for the manual, which reads the Markdown pages in `docs`."""

import re

from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtGui import (
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidgetItem, QTextBrowser, QWidget

from bss_gui.core.resources import resource_folder
from bss_gui.ui.dialogs.base import resize_within_screen
from bss_gui.ui.widgets.controls import ListWidget
from bss_gui.ui.widgets.layout import column, row

NON_PAGE_WIDTH = 310  # The pixels that the list of pages, the margins and the scroll bar take.
FILE_NAME_ROLE = Qt.ItemDataRole.UserRole


def _text_of(name: str) -> str:
    return (resource_folder("docs") / name).read_text(encoding="utf-8")


def pages() -> list[tuple[str, str]]:
    """Return the title and file name of each page that the index links to."""
    links = re.findall(r"\[([^]]+)\]\(([\w-]+\.md)\)", _text_of("index.md"))
    return [(title, name) for title, name in links if (resource_folder("docs") / name).is_file()]


def _add_anchor(heading: QTextBlock) -> None:
    """Make a heading the target of links, under the name that Markdown renderers give it."""
    anchor, cursor = QTextCharFormat(), QTextCursor(heading)
    anchor.setAnchor(True)
    anchor.setAnchorNames([re.sub(r"[^\w -]", "", heading.text().lower()).replace(" ", "-")])
    cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
    cursor.mergeCharFormat(anchor)


class Browser(QTextBrowser):
    """A text browser that loads the manual's images and scales them to the page width."""

    def loadResource(self, kind: int, url: QUrl | str) -> object:
        name = QUrl(url).path()
        if not name.endswith(".png"):
            return super().loadResource(kind, url)
        image, ratio = QImage(str(resource_folder("docs") / name)), self.devicePixelRatioF()
        width = round(min(max(self.window().width() - NON_PAGE_WIDTH, 200), image.width()) * ratio)
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(ratio)
        return image


class HelpDialog(QDialog):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("BSS GUI help")
        resize_within_screen(self, 1280, 860)
        self.contents = ListWidget("Pages")
        self.contents.setFixedWidth(230)
        self.contents.setSpacing(2)
        self.browser = Browser(openLinks=False)
        self.browser.document().setDocumentMargin(16)
        self.search = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True)
        self.search.setToolTip("Enter goes to the next match")
        self.search.setFixedWidth(230)
        self.setLayout(row(column(self.search, self.contents), self.browser, margin=8))
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._next_match)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        for title, name in pages():
            self.contents.add(title).setData(FILE_NAME_ROLE, name)
        self.contents.currentItemChanged.connect(self._render)
        self.browser.anchorClicked.connect(self._follow_link)
        self.contents.setCurrentRow(0)

    def show_page(self, name: str) -> None:
        for item in self.contents.all_items():
            if item.data(FILE_NAME_ROLE) == name:
                self.search.clear()
                self.contents.setCurrentItem(item)

    def _follow_link(self, url: QUrl) -> None:
        self.show_page(url.path())
        self.browser.scrollToAnchor(url.fragment())

    def _filter(self, query: str) -> None:
        """List only the pages that contain the text, and go to the first match."""
        for item in self.contents.all_items():
            words = " ".join(re.sub("[*`]", "", _text_of(item.data(FILE_NAME_ROLE))).split())
            item.setHidden(query.lower() not in words.lower())
        self.browser.moveCursor(QTextCursor.MoveOperation.Start)
        self._next_match()

    def _next_match(self) -> None:
        if not self.search.text() or self.browser.find(self.search.text()):
            return
        items, next_row = self.contents.all_items(), self.contents.currentRow() + 1
        following = items[next_row:] + items[:next_row]
        if page := next((item for item in following if not item.isHidden()), None):
            with QSignalBlocker(self.contents):
                self.contents.setCurrentItem(page)
            self._render(page)

    def _render(self, item: QListWidgetItem) -> None:
        # Qt puts no space between two code blocks, so an empty paragraph is added.
        self.browser.setMarkdown(
            _text_of(item.data(FILE_NAME_ROLE)).replace("```\n\n```", "```\n\n&nbsp;\n\n```")
        )
        block = self.browser.document().begin()
        while block.isValid():
            if (style := block.blockFormat()).headingLevel() > 1:
                style.setTopMargin(18)
                _add_anchor(block)
            elif style.hasProperty(QTextFormat.Property.BlockCodeFence):
                style.setBackground(self.palette().alternateBase())
            QTextCursor(block).setBlockFormat(style)
            block = block.next()
        for table in self.browser.document().rootFrame().childFrames():
            frame = table.frameFormat()
            frame.setTopMargin(8)
            frame.setBottomMargin(8)
            table.setFrameFormat(frame)
        self.browser.find(self.search.text())
