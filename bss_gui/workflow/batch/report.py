"""Writes the study's tables and its self-contained HTML report.

The report refers to the subjects by number, because their names may identify patients.
"""

from html import escape
from pathlib import Path
from string import Template

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.formatting import counted
from bss_gui.core.progress import report_progress
from bss_gui.core.resources import resource_folder
from bss_gui.io.atomic import replacing
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.export_folder import RECIPE_NAME, REPORT_NAME
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.batch.inputs import LONG_TABLE_NAME, STUDY_REPORT_NAME, SUMMARY_NAME
from bss_gui.workflow.batch.manifest import locked
from bss_gui.workflow.batch.study import OUTLIER_COLOUR, Study, read_study
from bss_gui.workflow.measure.curves import Cell, cells
from bss_gui.workflow.report.markup import check_row, definitions, elements, note, section, table_of
from bss_gui.workflow.storage.saved_files import versions

CHART_WIDTH, CHART_HEIGHT, CHART_COLUMNS = 180, 130, 3  # The sizes are in points.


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


def write_study_report(study: Study, path: Path) -> None:
    report_progress(0, "Writing the study's report")
    typical, checks = study.typical, _checks(study)
    method = METHODS[typical.method] if typical and typical.method else None
    warnings = sum(check.level == "warning" for check in checks)
    settings = {"Method": method.label if method else "no separation"}
    settings["Other settings"] = f"in each subject's {RECIPE_NAME}"
    data = {"Subjects": str(len(study.outcomes))}
    data["Review"] = study.review_summary
    data["Typical subject"] = str(typical.profile.channels) if typical else "none"
    sections = _curves(study), _numbers(study), _subjects(study)
    page = Template((resource_folder("resources") / REPORT_NAME).read_text("utf-8")).substitute(
        title=escape(study.headline),
        identity="study",
        subtitle=escape(study.description),
        verdict=counted(warnings, "warning") if warnings else "No warnings",
        verdict_level="warning" if warnings else "good",
        sections="\n".join(sections),
        checks="".join(map(check_row, checks)),
        score="",
        methods=elements("p", [_methods(study)]),
        citations=elements("li", method.citations if method else ()),
        settings=definitions(settings.items()),
        data=definitions(data.items()),
        versions=definitions(versions().items()),
    )
    with replacing(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")


def _checks(study: Study) -> list[Check]:
    checks = [Check("Joint fit", "warning", finding) for finding in study.batch.warnings]
    for i, outcome in enumerate(study.outcomes):
        # The error message is omitted, because it often contains a file name.
        remark = (
            f"Failed. {SUMMARY_NAME} says why." if outcome.status == "failed" else study.remark(i)
        )
        if remark and study.review_of(i).decision != "excluded":
            checks.append(Check(f"Subject {i + 1}", "warning", remark))
    return checks or [Check("Subjects", "good", "No subject has a warning.")]


def _curves(study: Study) -> str:
    from bss_gui.workflow.figure.canvas import Rect, open_canvas
    from bss_gui.workflow.figure.charts import NamedCurve, draw_curves

    curves, typical = study.curves, study.typical
    if curves is None or typical is None:
        return ""
    size = CHART_WIDTH * CHART_COLUMNS, CHART_HEIGHT * -(-len(typical.names) // CHART_COLUMNS)
    labels = curves.x_label, curves.y_label, curves.x_names
    with open_canvas(*size) as canvas:
        for i, (name, colour) in enumerate(zip(typical.names, typical.colours, strict=True)):
            report_progress(i / len(typical.names), "Drawing the study's curves")
            row, column = divmod(i, CHART_COLUMNS)
            area = Rect(column * CHART_WIDTH, row * CHART_HEIGHT, CHART_WIDTH, CHART_HEIGHT)
            mean, deviation = curves.mean[:, i], curves.deviation[:, i]
            series = NamedCurve(name, colour, mean, (mean - deviation, mean + deviation))
            draw_curves(canvas, area, curves.x, [series], *labels)
            plot = canvas.figure.axes[-1].plot
            plot(*curves.joined(study.included, i), color="grey", lw=0.3, alpha=0.4, zorder=1)
            plot(*curves.joined(~study.included, i), "--", color=OUTLIER_COLOUR, lw=0.7)
        return section("Curves", canvas.inline_svg(), note(curves.key))


def _numbers(study: Study) -> str:
    titles, values = study.numbers
    rows: list[list[Cell]] = []
    for title, column in zip(titles, values.T, strict=True):
        for group, members in study.by_group(column).items():
            finite = column[members]
            deviation = finite.std(ddof=1) if len(finite) > 1 else np.nan
            statistics = np.r_[finite.mean(), deviation, np.quantile(finite, [0.5, 0.25, 0.75])]
            rows.append([f"{title}, {group}" if group else title, len(finite), *cells(statistics)])
    table = table_of((["", "Subjects", "Mean", "SD", "Median", "Q1", "Q3"], rows))
    remark = (
        "Excluded subjects are left out, as are outliers that were not accepted. A source's mean "
        "is in each scan's own units, so compare shares. "
        f"{LONG_TABLE_NAME} has every number."
    )
    return section("Numbers", table, note(remark)) if rows else ""


def _subjects(study: Study) -> str:
    rows = []
    for i, (outcome, overview) in enumerate(zip(study.outcomes, study.overviews, strict=True)):
        pictures = {
            thumbnail.title: f'<img alt="" style="max-width:100%" '
            f'src="data:image/png;base64,{escape(thumbnail.png)}">'
            for thumbnail in (overview.thumbnails if overview else ())
        }
        verdict = outcome.row.get("verdict", "reliable")
        warning_label = "Warnings" if verdict == "reliable" else verdict.capitalize()
        flag = "Outlier" if outcome.outlier else warning_label if overview else "No results"
        badge = f'<a class="badge warning" href="#checks">{flag}</a>' if study.remark(i) else ""
        review = escape(", ".join(filter(None, (study.review_label(i), study.review_of(i).group))))
        row = [*(pictures.get(title, "") for title in study.map_titles), review, badge]
        cells_html = "".join(f"<td>{cell}</td>" for cell in row)
        rows.append(f"<tr><th>{i + 1}</th>{cells_html}</tr>")
    header = elements("th", ["Subject", *study.map_titles, "Review", ""])
    table = f"<table><thead><tr>{header}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    return section("Subjects", table, note(f"{SUMMARY_NAME} gives the name for each number."))


def _methods(study: Study) -> str:
    typical, sentences = study.typical, []
    if typical and typical.method:
        done = sum(overview is not None for overview in study.overviews)
        sentences.append(
            f"The data of {counted(done, 'subject')} were separated into "
            f"{counted(len(typical.names), 'source')} with BSS GUI {versions()['BSS GUI']}, by a "
            f"method based on {METHODS[typical.method].description}."
        )
    sentences.append(study.description)
    if study.batch.joint_fit:
        sentences.append(
            "For the joint fit, patches of foreground were drawn from each subject, and brought "
            "to common channels by cubic splines where their times differed, allowing for any "
            "clear difference in the arrival of contrast."
        )
    sentences.append(
        "A subject was called an outlier if non-negative mixtures of other subjects' curves left "
        "far more of its signal unexplained than was typical, if it was far noisier, or if its "
        "channels differed."
    )
    sentences.append(f"Review of the subjects: {study.review_summary}.")
    return " ".join(sentences)
