import numpy as np

import bss_gui
from bss_gui.workflow.figure.drawing import draw_figure
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import Workspace
from tests.workflow.measure.test_sequences import PLASMA, TISSUE, nifti


def test_the_panel_plots_a_region_with_its_fit_and_aif(tmp_path):
    scan = nifti(tmp_path / "a", TISSUE, 2)
    found = bss_gui.quantify(scan, "tofts", artery=PLASMA, is_concentration=True)
    region = Region("Rim/core", "#ff0000", np.ones(found.data.grid, bool))
    workspace = Workspace(found.data, regions=(region,), measurements=(found,))
    layout = FigureLayout((FigurePanel("fit", "tofts/region/Rim/core"),))
    with draw_figure(workspace, layout) as canvas:
        data, fit, aif = (line.get_ydata() for axes in canvas.figure.axes for line in axes.lines)
        assert any("Ktrans\xa00.25" in text.get_text() for text in canvas.figure.texts)
    np.testing.assert_allclose([data, fit], [TISSUE, TISSUE], atol=0.01)
    np.testing.assert_allclose(aif, PLASMA)
