"""The study view: all the subjects of a batch side by side."""
