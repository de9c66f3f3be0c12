"""ChartLine charts as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from bss_gui.core.sample_axis import SampleAxis

LEFT, RIGHT, TOP, BOTTOM = 66, 14, 8, 38
TRACE_COLUMNS = 800


@dataclass(frozen=True, eq=False)
class ChartLine:
    y: np.ndarray
    colour: str
    dots: bool = False
    band: tuple[np.ndarray, np.ndarray] | None = None


def chart(
    x: np.ndarray,
    lines: Sequence[ChartLine],
    x_label: str,
    y_label: str,
    *,
    size: tuple[int, int] = (760, 280),
    x_names: Sequence[str] = (),
) -> str:
    """Lines over a shared x. `x_names` label each x in place of its number."""
    width, height = size
    order = np.argsort(x, kind="stable")
    values = np.concatenate(
        [[0], *(part for line in lines for part in (line.y, *(line.band or ())))]
    )
    values = values[np.isfinite(values)]
    inset = 0.4 if x_names else 0
    across = _Scale(x.min() - inset, x.max() + inset, LEFT, width - RIGHT)
    up = _Scale(values.min(), values.max() + 0.04 * np.ptp(values), height - BOTTOM, TOP)
    parts = []
    for tick in up.ticks(height // 55):
        parts.append(f'<path class="grid" d="M{LEFT} {up(tick):.1f}H{width - RIGHT}"/>')
        parts.append(_text(LEFT - 6, up(tick) + 4, f"{tick:.4g}", "end"))
    whole = x.dtype.kind == "i"
    ticks = [(at, f"{at:.6g}") for at in across.ticks(width // 90) if not whole or at % 1 == 0]
    parts += _x_axis(
        across, list(zip(x, x_names, strict=True)) if x_names else ticks, x_label, size
    )
    parts.append(
        f'<g transform="rotate(-90)">{_text((BOTTOM - TOP - height) / 2, 11, y_label)}</g>'
    )
    for line in lines:
        parts += _drawn(line, across(x)[order], up, order)
    return _svg(size, parts, f"{y_label} against {x_label}")


def traces(
    rows: np.ndarray,
    names: Sequence[str],
    colours: Sequence[str],
    axis: SampleAxis,
    first: int = 0,
) -> str:
    """Stacked signals, each on its own scale. Long ones keep their lowest and highest values.

    `first` is the number on the axis of the first sample given.
    """
    width, lane = 760, 74
    size = (width, lane * len(rows) + BOTTOM)
    low, high = sorted(axis.at([first, first + rows.shape[1] - 1]))
    left, right = (RIGHT, width - RIGHT) if axis.step > 0 else (width - RIGHT, RIGHT)
    across = _Scale(low, high, left, right)
    ticks = [(at, f"{at:.8g}") for at in across.ticks(8)]
    parts = _x_axis(across, ticks, axis.label, size)
    starts = np.unique(np.linspace(0, rows.shape[1] - 1, TRACE_COLUMNS).astype(int))
    x = np.repeat(across(axis.at(first + starts)), 2)
    for i, (row, name, colour) in enumerate(zip(rows, names, colours, strict=True)):
        y = np.column_stack([np.fmin.reduceat(row, starts), np.fmax.reduceat(row, starts)])
        # Columns are drawn up and down in turn, or joining them would fill the gaps between peaks.
        y[1::2] = y[1::2, ::-1]
        y = np.nan_to_num(y.ravel().astype(float), posinf=0, neginf=0)
        up = _Scale(y.min(), y.max(), lane * (i + 1) - 5, lane * i + 19)
        parts.append(_text(RIGHT, lane * i + 14, name, "start"))
        parts.append(f'<polyline class="trace" stroke="{colour}" points="{_points(x, up(y))}"/>')
    return _svg(size, parts, "Traces")


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: np.ndarray | float) -> np.ndarray:
        shares = (np.asarray(values) - self.low) / (self.high - self.low or 1)
        return self.start + shares * (self.end - self.start)

    def ticks(self, about: int) -> list[float]:
        rough = (self.high - self.low or 1) / about
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * k for k in (1, 2, 5, 10) if power * k >= 0.7 * rough)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [step * i for i in range(first, last + 1)]


def _drawn(line: ChartLine, x: np.ndarray, up: _Scale, order: np.ndarray) -> list[str]:
    parts, y = [], up(line.y[order])
    known = np.isfinite(y)
    if line.band is not None:
        low, high = (up(edge[order]) for edge in line.band)
        outline = _points(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
        parts.append(f'<polygon class="band" fill="{line.colour}" points="{outline}"/>')
    if line.dots:
        every = len(x) // 80 + 1
        dots = "".join(f"M{point}h0" for point in _points(x[known], y[known]).split()[::every])
        return [*parts, f'<path class="dots" stroke="{line.colour}" d="{dots}"/>']
    return [*parts, f'<polyline stroke="{line.colour}" points="{_points(x[known], y[known])}"/>']


def _x_axis(
    across: _Scale, ticks: Sequence[tuple[float, str]], label: str, size: tuple[int, int]
) -> list[str]:
    level = size[1] - BOTTOM
    marks = "".join(f"M{across(at):.1f} {level}v4" for at, _ in ticks)
    return [
        f'<path class="axis" d="M{across.start} {level}H{across.end}{marks}"/>',
        *(_text(float(across(at)), level + 17, text) for at, text in ticks),
        _text((across.start + across.end) / 2, size[1] - 4, label),
    ]


def _points(x: np.ndarray, y: np.ndarray) -> str:
    return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True))


def _text(x: float, y: float | np.ndarray, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(size: tuple[int, int], parts: Sequence[str], title: str) -> str:
    box = f"0 0 {size[0]} {size[1]}"
    return f'<svg viewBox="{box}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
