"""MOVED: delete this package together with its two tests in test_continuity.py."""
