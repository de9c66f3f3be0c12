"""The hint line below the polytope, which says what is under the mouse and what can be done."""

import numpy as np

from bss_gui.methods.polytope.alpha_space import MAX_PIXELS
from bss_gui.ui.views.polytope.scene import Lasso, PinTarget, Scene

NO_RUN = "After a separation, the sources (endmembers) appear here as the corners of a polytope."
ONE_SOURCE = "With one source the polytope is a single point. Ask for 2 or more to see a shape."
NO_PIXELS = "The subject has no finite values to draw."


def idle(scene: Scene, lasso: Lasso | None, is_enlarged: bool) -> str:
    if lasso is not None:
        fraction = _percent(float(lasso.selected.mean()))
        return f"{fraction} of the {scene.point_noun}s are highlighted. Click to clear."
    if not is_enlarged:
        return "Double-click to enlarge."
    rotate = "Drag to rotate. " if scene.projection.solid else ""
    return f"{rotate}Drag a corner to adjust its source. Double-click to go back to the maps."


def blend_title(scene: Scene, point: np.ndarray, name: str) -> str:
    fraction = float(scene.space.negative_fraction(point[None], 2 * MAX_PIXELS)[0])
    noun = scene.point_noun
    negative = f"{_percent(fraction)} of {noun}s" if fraction else f"no {noun}"
    return f"{name or 'Blend'}: {negative} negative"


def in_alpha_space(scene: Scene, title: str, source: int | None) -> str:
    if source is not None:
        return f"{title}. Drag to adjust."
    if scene.projection.solid:
        return f"{title}. Drag to rotate."
    return f"{title}."


def in_scatter(scene: Scene, source: int | None, target: PinTarget | None) -> str:
    if source is not None:
        return f"{scene.result.names[source]}: drag to change its signature."
    if target is not None:
        return f"{target.name}: drop a corner here to pin it."
    return f"Lasso {scene.point_noun}s to highlight them, or click to find one."


def while_dragging(target: PinTarget | None, is_valid: bool) -> str:
    if not is_valid:
        return "The corner cannot move farther, because the sources would become indistinguishable."
    if target is not None:
        return f"Release to pin the corner to {target.name}."
    return "Release to keep this as a new run, or press Esc."


def _percent(fraction: float) -> str:
    return "under 0.1%" if fraction < 0.001 else f"{fraction:.{1 if fraction < 0.1 else 0}%}"
