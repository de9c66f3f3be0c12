#!/bin/sh
# Adds the program in this folder to your desktop's menu. Run it again after moving the folder.
set -eu
here=$(dirname "$(readlink -f "$0")")
menu=${XDG_DATA_HOME:-$HOME/.local/share}/applications
mkdir -p "$menu"
{
    grep -v -e '^Exec=' -e '^Icon=' "$here/bss-gui.desktop"
    printf 'Exec="%s/bss-gui" %%F\nIcon=%s/bss-gui.png\n' "$here" "$here"
} > "$menu/bss-gui.desktop"
echo "BSS GUI is in your menu. To take it out, delete $menu/bss-gui.desktop"
