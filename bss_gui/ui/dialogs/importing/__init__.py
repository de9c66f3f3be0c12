"""The Import dialog, which chooses how files are read."""
