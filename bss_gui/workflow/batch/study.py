"""A study: the results of a batch, read from its folder and summarised across subjects."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.core.progress import tracked
from bss_gui.io.discovery.finding import natural_key
from bss_gui.methods.joint.screening import screen_subjects
from bss_gui.workflow.batch.curves import StudyCurves, align_curves
from bss_gui.workflow.batch.inputs import MANIFEST_NAME
from bss_gui.workflow.batch.manifest import Outcome, SavedBatch, read_batch
from bss_gui.workflow.batch.overview import Overview, read_overview
from bss_gui.workflow.batch.review import Review, SubjectReview, read_review
from bss_gui.workflow.batch.thumbnails import MAX_THUMBNAILS
from bss_gui.workflow.measure.curves import Table

# These columns are long, so they come last.
TEXT_COLUMNS = ("message", "measurement warnings", "import notes")
REVIEW_COLUMNS = ("group", "review", "manual")
NON_NUMERIC_COLUMNS = ("verdict", "unreliable sources", "warnings", "match", *TEXT_COLUMNS)
OUTLIER_COLOUR = "#d9423b"  # It is legible on light and dark backgrounds.
OUTER_FENCE = 3  # Tukey's outer fence, in interquartile ranges beyond the quartiles.
MIN_VALUES_FOR_FENCES = 8  # The quartiles of fewer values are too unreliable.


@dataclass(frozen=True, eq=False)
class Study:
    folder: Path
    batch: SavedBatch
    # The saved summary of each subject in `outcomes`, or None if it has no results.
    overviews: tuple[Overview | None, ...]
    review: Review

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return self.batch.outcomes

    @cached_property
    def included(self) -> np.ndarray:
        """Which subjects enter the means. An outlier does only once the user has accepted it."""
        decisions = np.array(
            [self.review.of(outcome.name).decision for outcome in self.outcomes], str
        )
        is_outlier = np.array([bool(outcome.outlier) for outcome in self.outcomes], bool)
        return (decisions == "accepted") | ~((decisions == "excluded") | is_outlier)

    def review_of(self, index: int) -> SubjectReview:
        return self.review.of(self.outcomes[index].name)

    def is_manual(self, index: int) -> bool:
        overview = self.overviews[index]
        return overview is not None and overview.manual

    def review_label(self, index: int) -> str:
        label = self.review_of(index).decision.capitalize()
        return f"{label}, manual" if self.is_manual(index) else label

    @property
    def review_summary(self) -> str:
        """A one-line count of the user's decisions and corrections."""
        subjects = range(len(self.outcomes))
        counts: Counter[str] = Counter(self.review_of(i).decision for i in subjects)
        counts["corrected manually"] = sum(map(self.is_manual, subjects))
        return ", ".join(f"{count} {text}" for text, count in sorted(counts.items()) if count)

    def by_group(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """For each group, the indices of the included subjects that have one of these values."""
        groups = np.array([self.review_of(i).group for i in range(len(self.outcomes))])
        usable = self.included & np.isfinite(values)
        return {
            str(group): np.flatnonzero(usable & (groups == group))
            for group in sorted(set(groups[usable]), key=natural_key)
        }

    @cached_property
    def measures(self) -> dict[str, np.ndarray]:
        """Every numeric quantity of the long table, with a value or NaN for each subject."""
        columns: dict[str, np.ndarray] = {}
        for index, overview in enumerate(self.overviews):
            for region, quantity, value in overview.values if overview else ():
                if isinstance(value, int | float):
                    title = f"{region}: {quantity}"
                    if title not in columns:
                        columns[title] = np.full(len(self.outcomes), np.nan)
                    columns[title][index] = value
        return columns

    @cached_property
    def typical(self) -> Overview | None:
        """An included subject that has the study's sources and the most common channels."""
        matching = [
            (overview, is_included)
            for overview, is_included in zip(self.overviews, self.included, strict=True)
            if overview and overview.match.is_ordered
        ]
        # The study's curves are still shown even if the user has excluded every subject.
        usable = [candidate for candidate, is_included in matching if is_included]
        usable = usable or [candidate for candidate, _ in matching]
        counts = Counter(candidate.profile.channels for candidate in usable)
        return max(usable, key=lambda candidate: counts[candidate.profile.channels], default=None)

    @cached_property
    def map_titles(self) -> list[str]:
        """The titles of the thumbnails, with those of regions first."""
        overviews = filter(None, (self.typical, *self.overviews))
        thumbnails = (thumbnail for overview in overviews for thumbnail in overview.thumbnails)
        is_region = {thumbnail.title: thumbnail.is_region for thumbnail in thumbnails}
        return sorted(is_region, key=lambda title: not is_region[title])[:MAX_THUMBNAILS]

    @property
    def headline(self) -> str:
        """A one-line count of the subjects, outliers, warnings and failures."""
        states = Counter(outcome.status for outcome in self.outcomes)
        outliers = sum(bool(outcome.outlier) for outcome in self.outcomes)
        warned = sum(outcome.flagged for outcome in self.outcomes) - outliers
        parts = {
            counted(outliers, "outlier"): outliers,
            f"{warned} with warnings": warned,
            f"{states['failed']} failed": states["failed"],
            f"{states['waiting']} still to do": states["waiting"],
        }
        parts["the joint fit has warnings"] = len(self.batch.warnings)
        problems = ", ".join(text for text, count in parts.items() if count)
        return f"{counted(len(self.outcomes), 'subject')}: {problems or 'no warnings'}"

    @property
    def description(self) -> str:
        """A sentence that describes how the signatures were obtained."""
        fit = self.batch.joint_fit
        if self.batch.signatures == "none":
            return "Each subject was measured as a recipe says, without a separation."
        if self.batch.signatures == "fixed":
            return "The signatures of a recipe were applied to every subject."
        if fit is None:
            return "Each subject was separated on its own, and its sources matched to a recipe's."
        fitted = counted(len(fit.subjects), "subject")
        text = f"Each subject was separated on its own, and matched to a joint fit of {fitted}."
        if self.batch.signatures == "joint":
            text = f"One set of signatures was fitted to {fitted} jointly, and applied to each."
        if fit.equalised:
            text += " Each subject's channels were first scaled to one brightness."
        return text

    @cached_property
    def numbers(self) -> tuple[list[str], np.ndarray]:
        """The titles of the numeric summary columns, and their values as (subjects, columns)."""
        titles = self._titles_except(NON_NUMERIC_COLUMNS)
        rows = [[outcome.row.get(title) for title in titles] for outcome in self.outcomes]
        values = np.array(rows, float).reshape(len(rows), len(titles))
        used = np.flatnonzero(np.isfinite(values[self.included]).any(0))
        return [titles[i] for i in used], values[:, used]

    @cached_property
    def extreme_values(self) -> np.ndarray:
        """Which values in `numbers` lie beyond the outer fences of their column."""
        values = self.numbers[1]
        is_extreme = np.zeros(values.shape, bool)
        for i in np.flatnonzero(np.isfinite(values).sum(0) >= MIN_VALUES_FOR_FENCES):
            low, high = np.nanquantile(values[:, i], [0.25, 0.75])
            # Quantised values, such as frame times, can have an interquartile range of zero, so the
            # margin has a lower limit.
            margin = max(OUTER_FENCE * (high - low), 0.25 * max(abs(low), abs(high)))
            is_extreme[:, i] = (values[:, i] < low - margin) | (values[:, i] > high + margin)
        return is_extreme

    @cached_property
    def curves(self) -> StudyCurves | None:
        """The subjects' curves, or None if no subject is done or the model is nonlinear."""
        return align_curves(self.overviews, self.typical, self.included) if self.typical else None

    def remark(self, index: int) -> str:
        """Describe a subject's failure or warnings. The text is empty if there are none."""
        outcome = self.outcomes[index]
        if outcome.status != "done":
            return f"{'Failed' if outcome.status == 'failed' else 'Not run'}. {outcome.message}"
        if self.overviews[index] is None:
            return "Its results are missing. Start the batch again."
        return f"Outlier. {outcome.message}" if outcome.outlier else outcome.message

    def summary(self) -> Table:
        """A row for each subject. The report refers to its `number` column."""
        titles = self._titles_except(TEXT_COLUMNS)
        header = ["name", "status", "number", "outlier", *REVIEW_COLUMNS, *titles, *TEXT_COLUMNS]
        return header, [
            [
                *(outcome.name, outcome.status, i + 1, "yes" if outcome.outlier else "no"),
                *self._review_cells(i),
                *map(outcome.row.get, titles),
                outcome.message,
                *map(outcome.row.get, TEXT_COLUMNS[1:]),
            ]
            for i, outcome in enumerate(self.outcomes)
        ]

    def long_table(self) -> Table:
        """A row for each value of each subject that the user has not excluded."""
        return ["subject", "region", "quantity", "value", *REVIEW_COLUMNS], [
            [self.outcomes[i].name, *row, *self._review_cells(i)]
            for i, overview in enumerate(self.overviews)
            if overview and self.review_of(i).decision != "excluded"
            for row in overview.values
        ]

    def _titles_except(self, skipped: tuple[str, ...]) -> list[str]:
        titles = dict.fromkeys(title for outcome in self.outcomes for title in outcome.row)
        return [title for title in titles if title not in skipped]

    def _review_cells(self, index: int) -> list[str]:
        review = self.review_of(index)
        return [review.group, review.decision, "yes" if self.is_manual(index) else "no"]

    def with_outliers(self) -> "Study":
        """Screen all subjects again, because more may have been added.

        A subject that was excluded from the joint fit remains an outlier.
        """
        fit, pairs = self.batch.joint_fit, zip(self.outcomes, self.overviews, strict=True)
        profiles = {outcome.name: overview.profile for outcome, overview in pairs if overview}
        reasons = {}
        if profiles:
            equalised = bool(fit and fit.equalised)
            screening = screen_subjects([*profiles.values()], equalised=equalised)
            reasons = dict(zip(profiles, screening.reasons, strict=True))
        if fit and self.batch.signatures == "joint":
            reasons |= {
                name: f"{why} It was left out of the joint fit."
                for name, why in fit.left_out.items()
                if name in profiles
            }
        outcomes = tuple(replace(old, outlier=reasons.get(old.name, "")) for old in self.outcomes)
        return replace(self, batch=replace(self.batch, outcomes=outcomes))


def read_study(folder: Path) -> Study:
    """Read a batch's folder of results. A subject whose own folder is gone has no overview."""
    folder = folder.parent if folder.name == MANIFEST_NAME else folder
    if not (folder / MANIFEST_NAME).is_file():
        raise BssError(f"{folder} holds no study. Choose the folder that a batch wrote to.")
    batch = read_batch(folder)
    if not batch.signatures:
        raise BssError(
            "BSS GUI 0.1.0 ran this batch, and did not keep what the study view shows. Its "
            "numbers are in summary.csv. Run the batch again to see it here."
        )
    overviews: list[Overview | None] = []
    for outcome in tracked(batch.outcomes, "Reading the study"):
        overviews.append(None)
        if outcome.status == "done":
            with suppress(BssError):
                overviews[-1] = read_overview(folder / outcome.name)
    return Study(folder, batch, tuple(overviews), read_review(folder))
