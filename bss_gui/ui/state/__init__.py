"""The state of the window and the operations on it, separate from any widget."""
