"""The names that `__init__.py` imports lazily, declared for editors and type checkers."""

from bss_gui.core.dataset import Dataset as Dataset
from bss_gui.core.errors import BssError as BssError
from bss_gui.core.result import Result as Result
from bss_gui.workflow.api import classify as classify
from bss_gui.workflow.api import open_project as open_project
from bss_gui.workflow.api import quantify as quantify
from bss_gui.workflow.api import run_recipe as run_recipe
from bss_gui.workflow.api import separate as separate
from bss_gui.workflow.batch.running import run_batch as run_batch
from bss_gui.workflow.cleaning import save_cleaned as save_cleaned
from bss_gui.workflow.cleaning import without_sources as without_sources
from bss_gui.workflow.examples import example as example
from bss_gui.workflow.export import export as export
from bss_gui.workflow.interop.outputs import to_mne as to_mne
from bss_gui.workflow.interop.outputs import to_nibabel as to_nibabel
from bss_gui.workflow.loading import load as load
from bss_gui.workflow.mixing.experiment import mix as mix
from bss_gui.workflow.mixing.experiment import score as score
from bss_gui.workflow.recipe.file import read_recipe as read_recipe
from bss_gui.workflow.report.page import write_report as write_report

__version__: str
