"""DICOM: sorting frames into channels on one grid, and writing Parametric Maps."""
