"""MOVED to bitmaps.py."""
