"""Publication figures, drawn with matplotlib for the Figure dialog, exports and reports."""
