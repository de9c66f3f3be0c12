"""Reading DICOM series, and writing maps as DICOM Parametric Maps.

`reader` is the entry point. `inventory` parses the headers (`tags`) into `frames`, `series` groups
the frames, `choice` selects series, `channels` sorts their frames into volumes on one `grid`, and
`volume` reads the `pixels`.

A channel is one volume of the dataset, such as one echo or one time point. A component is the
magnitude, phase, real or imaginary part. An exam is a set of series of different contrasts, such as
T1w, T2w and FLAIR, from one visit.
"""
