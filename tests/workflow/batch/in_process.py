"""A batch's jobs run in the test's own process, which saves a second of imports for each worker."""

import pickle
from contextlib import contextmanager
from unittest.mock import patch

from bss_gui.workflow.batch import workers
from bss_gui.workflow.batch.workers import Scheduler


@contextmanager
def in_process():
    """Jobs and their values are still pickled, as they would be on their way through a pipe."""

    def run(self, assignments, tick):
        for one in assignments:
            tick()
            message = workers._run_job(
                pickle.loads(pickle.dumps(one.job)), lambda share, step: None
            )
            yield one.name, *pickle.loads(pickle.dumps(message))

    with patch.object(Scheduler, "run", run):
        yield
