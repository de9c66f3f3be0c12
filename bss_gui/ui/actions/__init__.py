"""The handlers of menu actions, buttons and dropped files."""
