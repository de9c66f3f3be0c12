"""Figures for print. The Figure dialog, exports and reports all draw with this."""
