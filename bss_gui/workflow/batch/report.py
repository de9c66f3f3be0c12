"""One self-contained page about a study. It calls subjects by number, as names may be patients'."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from bss_gui.core.progress import Progress, silent
from bss_gui.core.resources import shipped
from bss_gui.core.words import counted
from bss_gui.io.atomic import replacing
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.batch.plan import STUDY_REPORT_NAME, SUMMARY_NAME
from bss_gui.workflow.batch.study import Study
from bss_gui.workflow.storage.saved_files import versions

CHART_WIDTH, CHART_HEIGHT, CHART_COLUMNS = 190, 140, 3  # Points.
OUTLIER_COLOUR = "#c22b2b"


def write_study_report(study: Study, path: Path, progress: Progress = silent) -> None:
    progress(0, "Writing the study's report")
    method = study.typical.method if study.typical else None
    page = Template((shipped("resources") / STUDY_REPORT_NAME).read_text("utf-8")).substitute(
        title=escape(study.tally),
        account=escape(study.account),
        warnings=_each('p class="warning"', study.batch.warnings),
        curves=_curves(study),
        numbers=_numbers(study),
        sources=_each("th", study.map_titles),
        subjects="".join(_subject(study, i) for i in range(len(study.outcomes))),
        methods=escape(_methods(study)),
        citations=_each("li", METHODS[method].citations if method else ()),
        versions=escape(", ".join(" ".join(pair) for pair in versions().items())),
    )
    with replacing(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")


def _curves(study: Study) -> str:
    from bss_gui.workflow.figure.charts import Series, draw_curves
    from bss_gui.workflow.figure.paper import Area, paper

    curves, typical = study.curves, study.typical
    if curves is None or typical is None:
        return '<p class="note">The sources have no curves.</p>'
    size = CHART_WIDTH * CHART_COLUMNS, CHART_HEIGHT * -(-len(typical.names) // CHART_COLUMNS)
    outliers = ~study.fitting
    with paper(*size) as sheet:
        for i, (name, colour) in enumerate(zip(typical.names, typical.colours, strict=True)):
            row, column = divmod(i, CHART_COLUMNS)
            area = Area(column * CHART_WIDTH, row * CHART_HEIGHT, CHART_WIDTH, CHART_HEIGHT)
            mean, deviation = curves.mean[:, i], curves.deviation[:, i]
            series = Series(name, colour, mean, (mean - deviation, mean + deviation))
            draw_curves(
                sheet, area, curves.x, [series], curves.x_label, curves.y_label, curves.x_names
            )
            axes = sheet.figure.axes[-1]
            axes.plot(
                *curves.joined(~outliers, i), color="grey", linewidth=0.3, alpha=0.4, zorder=1
            )
            axes.plot(*curves.joined(outliers, i), "--", color=OUTLIER_COLOUR, linewidth=0.7)
        return (
            f'{sheet.inline_svg()}<p class="note">Thin lines are subjects, and dashed ones '
            "outliers. The thick line and the band are the mean ± SD of the others.</p>"
        )


def _numbers(study: Study) -> str:
    titles, values = study.numbers
    usual = values[study.fitting]
    rows = []
    for title, column in zip(titles, usual.T, strict=True):
        if len(known := column[np.isfinite(column)]):
            deviation = known.std(ddof=1) if len(known) > 1 else np.nan
            figures = known.mean(), deviation, *np.quantile(known, [0.5, 0.25, 0.75])
            cells = [str(len(known)), *map(_rounded, figures)]
            rows.append(f"<tr><th>{escape(title)}</th>{_each('td', cells)}</tr>")
    return "".join(rows)


def _subject(study: Study, index: int) -> str:
    outcome, overview = study.outcomes[index], study.overviews[index]
    # The reason for a failure often names a file.
    remark = outcome.message if overview else f"{outcome.status.capitalize()}: see {SUMMARY_NAME}."
    count = len(study.map_titles)
    pictures = [
        f'<img alt="" src="data:image/png;base64,{escape(one.png)}">'
        for one in (overview.thumbnails if overview else ())
    ]
    cells = "".join(f"<td>{picture}</td>" for picture in [*pictures, *[""] * count][:count])
    kind = "outlier" if outcome.outlier else "warning" if remark else ""
    return f'<tr class="{kind}"><th>{index + 1}</th>{cells}<td>{escape(remark)}</td></tr>'


def _methods(study: Study) -> str:
    typical, sentences = study.typical, [study.account]
    if typical and typical.method:
        done = sum(overview is not None for overview in study.overviews)
        sentences.insert(
            0,
            f"The data of {counted(done, 'subject')} were separated into "
            f"{counted(len(typical.names), 'source')} with BSS GUI {versions()['BSS GUI']}, by a "
            f"method based on {METHODS[typical.method].description}.",
        )
    if study.batch.joint_fit:
        sentences.append(
            "For the joint fit, an equal amount of foreground was drawn from each subject, and "
            "brought to common channels by cubic splines where their times differed."
        )
    sentences.append(
        "A subject was called an outlier if non-negative mixtures of other subjects' curves left "
        "far more of its signal unexplained than was typical, if it was far noisier, or if its "
        "channels differed."
    )
    return " ".join(sentences)


def _rounded(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag.split()[0]}>" for text in texts)
