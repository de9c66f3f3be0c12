"""Tiles that compare a contrast with the reference, so that the user can check the registration."""

from dataclasses import replace

import numpy as np

from bss_gui.core.colour_maps import rgb
from bss_gui.core.planes import Plane
from bss_gui.core.rendering import normalise_to_limits
from bss_gui.methods.exam import is_exam
from bss_gui.methods.preparation.description import describe_registration
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.channels import ChannelImage, channel_image
from bss_gui.ui.views.images.tiles import Tile

CHECKERBOARD, EDGES = "Checkerboard", "Edges"
SQUARES_ACROSS = 10  # The number of checkerboard squares along the slice's longer side.
EDGE_COLOUR = "#ff9500"
EDGE_SIGMA = 1 / 150  # The blur before edge detection, as a fraction of the slice's longer side.
EDGE_QUANTILES = 0.7, 0.82  # Canny's hysteresis thresholds, as quantiles of the gradient.


def can_compare(document: Document) -> bool:
    """Whether the channels are separate scans, whose alignment is worth checking."""
    workspace = document.workspace
    if workspace is None or workspace.data.n_channels < 2:
        return False
    return bool(workspace.inputs.corrections.registration) or is_exam(workspace.data)


def alignment_tiles(document: Document, style: str) -> list[Tile | None]:
    """Compare the current channel with the reference, or all channels if they are all shown."""
    data, view = document.loaded_workspace.data, document.view
    if view.display_options.all_channels or view.channel == data.reference_channel:
        others = [i for i in range(data.n_channels) if i != data.reference_channel]
        return [replace(_tile(document, i, view.plane(), style), channel=i) for i in others]
    return [_tile(document, view.channel, plane, style) for plane in view.planes()]


def _tile(document: Document, channel: int, plane: Plane, style: str) -> Tile:
    data = document.loaded_workspace.data
    reference = channel_image(document, data.reference_channel)
    colours = channel_image(document, channel).render(plane)
    if style == CHECKERBOARD:
        colours = np.where(_checkerboard(plane)[..., None], reference.render(plane), colours)
    else:
        colours[_edges(reference, plane)] = rgb(EDGE_COLOUR)
    title = f"{data.channel_names[channel]} · {_registration_status(document, channel)}"
    return Tile(plane, colours, ((title, None),))


def _registration_status(document: Document, channel: int) -> str:
    inputs = document.loaded_workspace.inputs
    registration, kept = inputs.corrections.registration, inputs.kept_channels
    is_shown_as_loaded = document.is_corrected and not document.shows_corrected
    if registration is None or channel not in kept or is_shown_as_loaded:
        return "not registered"
    result = registration.channels[kept.index(channel)]
    return describe_registration(result, inputs.data)


def _checkerboard(plane: Plane) -> np.ndarray:
    side = np.multiply(plane.shape, plane.pixel_size).max() / SQUARES_ACROSS
    rows, columns = np.indices(plane.shape) * np.reshape(plane.pixel_size, (2, 1, 1)) // side
    return (rows + columns) % 2 == 0


def _edges(reference: ChannelImage, plane: Plane) -> np.ndarray:
    from skimage.feature import canny

    values = plane.read(reference.data, reference.index)
    image = normalise_to_limits(values, reference.bar.scale.limits)
    return canny(image, EDGE_SIGMA * max(plane.shape), *EDGE_QUANTILES, use_quantiles=True)
