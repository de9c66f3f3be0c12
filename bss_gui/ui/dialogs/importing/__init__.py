"""The dialog that settles how files are read."""
