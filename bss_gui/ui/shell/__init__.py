"""The frame: the main window, its menus, docks and bars."""
