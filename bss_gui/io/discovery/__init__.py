"""Deciding which files of a folder are the data, and joining them into one dataset."""
