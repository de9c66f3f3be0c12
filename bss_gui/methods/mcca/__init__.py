"""Linear and kernel multi-set canonical correlation analysis."""
