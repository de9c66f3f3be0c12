"""A small scan whose lesions are known."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_dilation

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import as_workspace

MIXING = np.array([[1, 0.25], [1, 0.25], [1, 1], [0.5, 1]])
AFFINE = np.array([[0, 0, -1, 9], [0, 1, 0, 3], [3, 0, 0, -7], [0, 0, 0, 1.0]])
GRID = (6, 24, 30)


def block(*sides):
    voxels = np.zeros(GRID, bool)
    voxels[tuple(slice(*side) for side in sides)] = True
    return voxels


CORE, SPECK = block((1, 5), (7, 9), (7, 9)), block((2, 3), (18, 20), (22, 25))
RIM = block((1, 5), (4, 12), (4, 12)) & ~CORE


def maps_of(lesion=RIM | SPECK):
    noise = np.random.default_rng(0).uniform(0, 10, (2, *GRID))
    return np.array([100 * ~lesion, 200 * lesion]) + noise


def separated(maps=None, affine=AFFINE, **settings):
    data = Dataset(np.tensordot(MIXING, maps_of() if maps is None else maps, 1), affine=affine)
    everywhere = np.ones(data.grid, bool)
    model = NonNegativeModel(MIXING)
    return as_workspace(bss_gui.separate(data, model=model, fit_mask=everywhere, **settings))


def with_region(workspace, name, *steps):
    region = Region(name, "#ff0000", voxels_from(steps, workspace), steps=steps)
    return replace(workspace, regions=(*workspace.regions, region))


def outlines(found, lesion):
    """Whether `found` covers the lesion, and exceeds it by at most the model's smoothing."""
    return found[lesion].all() and not found[~binary_dilation(lesion, np.ones((3, 5, 5)))].any()
