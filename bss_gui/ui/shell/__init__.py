"""The main window, with its menus, toolbars, docks and status bar."""
