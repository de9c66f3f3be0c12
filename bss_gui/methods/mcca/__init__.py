"""Linear and kernel multi-set canonical correlation analysis (MCCA).

Start at `fitting.py`, which cites the paper. In array shapes, n counts the sources, d the features
of a kernel space, and k the samples.
"""
