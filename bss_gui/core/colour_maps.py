"""Colour maps whose lightness rises linearly, so that equal steps in value look equal."""

from functools import cache

import numpy as np

# Evenly spaced stops. All but grey are by Smith, van der Walt, Firing and Nuñez (CC0).
_STOPS = {
    "grey": "000000 ffffff",
    "viridis": "440154 481769 472a7a 433d84 3d4e8a 355e8d 2e6d8e 297b8e 23898e "
    "1f978b 21a585 2eb37c 46c06f 65cb5e 89d548 b0dd2f d8e219 fde725",
    "inferno": "000004 0a0722 1e0c45 380962 510e6c 69166e 801f6c 982766 b0315b "
    "c63d4d d94d3d e9612b f47918 fa9407 fcb014 f8cd37 f2ea69 fcffa4",
    "magma": "000004 090720 1a1042 311165 4a1079 621980 792282 912b81 aa337d "
    "c23b75 d9466b ec5860 f7725c fc8e64 feaa74 fec68a fde2a3 fcfdbf",
    "plasma": "0d0887 2f0596 4903a0 6100a7 7801a8 8e0ca4 a21d9a b42e8d c43e7f "
    "d24f71 de6164 e97257 f3854b f99a3e fdaf31 fdc627 f8df25 f0f921",
    "cividis": "00204d 002b67 00356e 28406c 3d4a6b 4d556c 5b606e 696b71 767676 "
    "848179 928d78 a19976 b1a573 c1b26d d1bf66 e2cd5c f3db4f ffea46",
}
COLOUR_MAPS = tuple(_STOPS)
_LUMINANCE_WEIGHTS = np.array([0.2126, 0.7152, 0.0722])  # Of linear sRGB red, green and blue.


def rgb(colour: str) -> np.ndarray:
    """Return the red, green and blue components of "#rrggbb", each from 0 to 255."""
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(np.float32)


def lightness(colours: np.ndarray) -> np.ndarray:
    """Return the CIE lightness L*, from 0 to 100, of sRGB colours (..., 3) from 0 to 255."""
    fractions = colours / 255
    linear = np.where(fractions > 0.04045, ((fractions + 0.055) / 1.055) ** 2.4, fractions / 12.92)
    luminance = linear @ _LUMINANCE_WEIGHTS
    return np.where(luminance > 0.008856, 116 * np.cbrt(luminance) - 16, 903.3 * luminance)


@cache
def colour_table(colour_map: str) -> np.ndarray:
    """Return a lookup table of (256, 3) bytes for one of `COLOUR_MAPS` or a "#rrggbb" colour.

    The table of a single colour runs from black through that colour to a pale tint of it.
    """
    if colour_map in _STOPS:
        stops = np.array([rgb(f"#{stop}") for stop in _STOPS[colour_map].split()])
        positions = np.linspace(0, 1, len(stops))
    else:
        colour = rgb(colour_map).reshape(3)
        tint = 0.4 * colour + 0.6 * 255
        stops = np.r_[np.linspace(0, colour, 16)[:-1], np.linspace(colour, tint, 16)]
        positions = lightness(stops) / lightness(stops[-1])
    steps = np.linspace(0, 1, 256)
    table = np.transpose([np.interp(steps, positions, component) for component in stops.T])
    return np.ascontiguousarray(table.round(), np.uint8)
