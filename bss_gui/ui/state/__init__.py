"""What the window shows and does, apart from its widgets."""
