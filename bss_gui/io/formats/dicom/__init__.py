"""Reading DICOM series, and writing maps as DICOM Parametric Maps.

`reader` is the entry point. `inventory` parses the headers (`tags`) into `frames`, `series` groups
the frames, `choice` selects series, `channels` sorts their frames into volumes on one `grid`, and
`volume` reads the `pixels`.
"""
