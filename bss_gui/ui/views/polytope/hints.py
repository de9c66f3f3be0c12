"""The hint line below the polytope, which describes what is under the mouse and what can be done."""

import numpy as np

from bss_gui.methods.polytope.alpha_space import MOST_PIXELS
from bss_gui.ui.views.polytope.lasso import Lasso
from bss_gui.ui.views.polytope.scene import Scene, Target

NO_RUN = "After a separation, the sources appear here as the corners of a shape."
ONE_SOURCE = "With one source the polytope is a single point. Ask for 2 or more to see a shape."
NO_PIXELS = "The subject holds no numbers to draw."


def at_rest(scene: Scene, lasso: Lasso | None) -> str:
    if lasso is not None:
        share = _percent(float(lasso.caught.mean()))
        return f"{share} of the {scene.noun}s are lit up. Click to clear."
    if scene.projection.solid:
        return "Drag to turn, or drag a corner."
    return "Drag a corner to adjust its source."


def blend_title(scene: Scene, point: np.ndarray, name: str) -> str:
    share = float(scene.space.negative_share(point[None], 2 * MOST_PIXELS)[0])
    negative = f"{_percent(share)} of {scene.noun}s" if share else f"no {scene.noun}"
    return f"{name or 'Blend'}: {negative} negative"


def in_alpha_space(scene: Scene, title: str, source: int | None) -> str:
    if source is not None:
        return f"{title}. Drag to adjust."
    if scene.projection.solid:
        return f"{title}. Drag to turn."
    return f"{title}. Head for a corner."


def in_scatter(scene: Scene, source: int | None, target: Target | None) -> str:
    if source is not None:
        return f"{scene.result.names[source]}: drag to change its signature."
    if target is not None:
        return f"{target.name}: drop a corner here to pin it."
    return f"Lasso {scene.noun}s to light them up, or click to find one."


def while_dragging(target: Target | None, allowed: bool) -> str:
    if not allowed:
        return "No farther: the sources could not be told apart."
    if target is not None:
        return f"Let go to pin the corner to {target.name}."
    return "Let go to keep this as a new run, or press Esc."


def _percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.{1 if share < 0.1 else 0}%}"
