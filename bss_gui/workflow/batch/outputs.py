"""Writes the study's tables and report from its subjects' results and the user's review."""

from pathlib import Path

from bss_gui.io.csv_writer import write_csv
from bss_gui.workflow.batch.inputs import LONG_TABLE_NAME, STUDY_REPORT_NAME, SUMMARY_NAME
from bss_gui.workflow.batch.manifest import locked
from bss_gui.workflow.batch.report import write_study_report
from bss_gui.workflow.batch.study import Study, read_study


def write_outputs(study: Study) -> None:
    """The caller must hold the folder's lock."""
    write_csv(study.folder / SUMMARY_NAME, *study.summary())
    write_csv(study.folder / LONG_TABLE_NAME, *study.long_table())
    write_study_report(study, study.folder / STUDY_REPORT_NAME)


def refresh_outputs(folder: Path) -> Study:
    """Bring the tables and the report up to date, after a review or a correction."""
    with locked(folder):
        study = read_study(folder)
        write_outputs(study)
    return study
