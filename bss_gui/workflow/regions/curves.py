from bss_gui.workflow.regions.table import RegionCurves as RegionCurves  # MOVED
from bss_gui.workflow.regions.table import mean_curves as mean_curves  # MOVED
