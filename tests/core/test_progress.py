import pytest

from bss_gui.core.errors import Cancelled
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import progress_stage, report_progress, reporting_to, tracked


def recorded(job):
    fractions = []
    with reporting_to(lambda fraction, step: fractions.append(fraction)):
        job()
    return fractions


def test_nested_and_abandoned_loops_only_move_forwards():
    def job():
        for outer in tracked(range(3), "Outer"):
            for inner in tracked(range(4), "Inner"):
                if inner == outer:
                    break
            for done in range(5):
                report_progress(done / 5, "Counting")

    fractions = recorded(job)
    assert fractions == sorted(fractions) and fractions[-1] == 1 > fractions[-2]
    assert len(set(fractions)) > 15


def test_a_stage_keeps_its_loops_within_its_fraction():
    def job():
        with progress_stage(0.25):
            for _ in range(10):
                list(tracked(range(5), "Reading"))
        report_progress(0, "Fitting")

    fractions = recorded(job)
    assert max(fractions[:-2]) < fractions[-2] == pytest.approx(0.25)


def test_cancelling_reaches_jobs_on_other_threads():
    def endless(_):
        while True:
            report_progress(0)

    def cancel(fraction, step):
        raise Cancelled

    with pytest.raises(Cancelled), reporting_to(cancel):
        in_threads(endless, range(3), "Working")
