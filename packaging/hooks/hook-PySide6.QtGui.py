"""Only the Qt plug-ins that the window uses. Others bring in GTK, QML, or code under the GPL."""

import re
from pathlib import Path

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

USED = re.compile(
    "q(xcb|wayland|windows|cocoa|offscreen|svg|svgicon|xdgdesktopportal)"
    "|(compose|ibus)platforminputcontextplugin|xdg-shell|bradient"
)

hiddenimports, found, datas = add_qt6_dependencies(__file__)
binaries = [
    (file, folder)
    for file, folder in found
    if "plugins" not in Path(folder).parts or USED.fullmatch(Path(file).stem.removeprefix("lib"))
]
