"""Making channels of bare arrays, whose files do not say what their axes are."""
