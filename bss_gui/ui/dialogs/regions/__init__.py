"""The windows that make regions and classes."""
