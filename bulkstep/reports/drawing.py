"""Charts as matplotlib figures, each about as wide as a column of a paper."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from bulkstep.defaults import DPI
from bulkstep.reports.charts import Axis, Chart, Density, Points
from bulkstep.reports.text import visible

_WIDTH, _HEIGHT, _TITLE_LINE = 4.2, 3.1, 0.2  # inches
_LEFT, _RIGHT, _BOTTOM, _TOP, _COLOR_BAR = 0.72, 0.18, 0.52, 0.24, 0.56
_TITLE_CHARACTERS = 40
_MANY_POINTS = 150
_MOST_VECTOR_POINTS = 1000  # more are stored as pixels, which keeps a vector file small
_INK, _ACCENT, _GREY = "#1f5fa8", "#b5441f", "#555555"  # no transparency, which EPS lacks
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SAVING: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.hashsalt": "bulkstep"}  # no Type 3 fonts; repeatable ids
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class _ShownFigure(Figure):
    """A notebook shows matplotlib's own figures only once pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", int(self.dpi))


def draw(charts: Sequence[Chart], title: str = "") -> Figure:
    """Draw charts side by side. The margins are fixed, as a layout engine would draw everything twice."""
    lines = textwrap.wrap(visible(title), _TITLE_CHARACTERS * len(charts), max_lines=3, placeholder=" ...")
    width = _WIDTH * len(charts)
    height = _HEIGHT + _TITLE_LINE * len(lines)
    figure = _ShownFigure((width, height), dpi=120)
    if lines:
        middle = 0.5 + (_LEFT - _RIGHT) / 2 / width
        figure.suptitle("\n".join(lines), x=middle, y=1 - 0.08 / height, fontsize=10, **_AS_TEXT)

    def add_axes(left: float, right: float) -> Axes:
        return figure.add_axes(
            (left / width, _BOTTOM / height, (right - left) / width, (_HEIGHT - _BOTTOM - _TOP) / height)
        )

    for number, chart in enumerate(charts):
        left = _WIDTH * number + _LEFT
        right = _WIDTH * (number + 1) - _RIGHT
        if isinstance(chart, Density):
            right -= _COLOR_BAR
            _draw_density(chart, add_axes(left, right), add_axes(right + 0.08, right + 0.18))
        elif isinstance(chart, Points):
            _draw_points(chart, add_axes(left, right))
    return figure


def rendered(figure: Figure, format: str, dpi: int = DPI) -> bytes:
    file = io.BytesIO()
    with matplotlib.rc_context(_SAVING), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the plot shows that itself, as a box
        figure.savefig(file, format=format, dpi=dpi, metadata=_UNDATED.get(format))
    return file.getvalue()


def _draw_points(chart: Points, axes: Axes) -> None:
    _frame(chart, axes, chart.xs, chart.ys)
    axes.grid(color="#e6e6e6", linewidth=0.6)
    axes.plot(
        chart.xs,
        chart.ys,
        linestyle="",
        marker="o",
        markersize=4.5 if len(chart.xs) < 40 else 3.2 if len(chart.xs) < _MANY_POINTS else 2.4,
        markeredgewidth=0,
        color=_INK,
        rasterized=len(chart.xs) > _MOST_VECTOR_POINTS,
    )
    if chart.connected and len(chart.xs) < _MANY_POINTS:
        gaps = np.flatnonzero(np.diff(chart.xs) > 1) + 1  # a line across one would suggest counts that are not there
        axes.plot(*np.insert(np.array([chart.xs, chart.ys], float), gaps, np.nan, axis=1), color=_INK, linewidth=1)
    if chart.mark and len(chart.xs):
        place, label = chart.mark
        axes.axvline(place, color=_ACCENT, linewidth=0.9, linestyle="--")
        side = "left" if place < np.mean(axes.get_xlim()) else "right"
        axes.text(place, 0.04, f" {label} ", transform=axes.get_xaxis_transform(), ha=side, fontsize=8, color=_ACCENT)


def _draw_density(chart: Density, axes: Axes, bar: Axes) -> None:
    x_edges, y_edges, counts = chart.grid
    if not counts.any():
        _frame(chart, axes, x_edges[:0], y_edges[:0])
        bar.remove()
        return
    _frame(chart, axes, x_edges, y_edges)
    norm = LogNorm(1, max(counts.max(), 10))
    mesh = axes.pcolormesh(x_edges, y_edges, np.ma.masked_equal(counts.T, 0), norm=norm, rasterized=True)
    axes.figure.colorbar(mesh, bar).set_label("Vertices", fontsize=8, labelpad=2)
    bar.yaxis.set_major_formatter(_log_label)
    bar.minorticks_off()
    bar.tick_params(labelsize=7, length=2, pad=2)


def _frame(chart: Chart, axes: Axes, xs: np.ndarray, ys: np.ndarray) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8.5)
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    axes.set(xlim=_scale(axes.xaxis, chart.x, xs), ylim=_scale(axes.yaxis, chart.y, ys))
    axes.text(1, 1.02, chart.note, transform=axes.transAxes, ha="right", va="bottom", fontsize=7.5, color=_GREY)
    if not len(xs):
        axes.set(xticks=[], yticks=[])
        axes.minorticks_off()
        axes.text(0.5, 0.5, "Nothing to show", transform=axes.transAxes, ha="center", va="center", color=_GREY)


def _scale(ruler: Ruler, axis: Axis, values: np.ndarray) -> tuple[float, float]:
    """Set the label and the ticks, and return the limits. Even a single value has labelled ticks on both sides."""
    ruler.set_label_text(textwrap.shorten(visible(axis.label), 50, placeholder=" ..."), fontsize=9.5, **_AS_TEXT)
    low, high = (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)
    if not axis.log:
        ruler.set_major_locator(ticker.MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
        ruler.set_major_formatter("{x:,.0f}")
        margin = max(0.04 * (high - low), 1.1 - (high - low) / 2)
        return max(low - margin, -0.04 * (high + margin)), high + margin
    decades = np.log10(high) - np.log10(low)
    digits = (1,) if decades > 2 else (1, 3) if decades > 1.3 else (1, 2, 5)
    ruler.set_major_locator(ticker.LogLocator(subs=digits, numticks=8))
    ruler.set_minor_locator(ticker.LogLocator(subs="auto", numticks=10) if decades < 7 else ticker.NullLocator())
    ruler.set_major_formatter("{x:,g}" if decades <= 2 and low > 2e-3 and high < 2e4 else _log_label)
    ruler.set_minor_formatter(ticker.NullFormatter())
    margin = 10 ** max(0.04 * decades, 0.42 - decades / 2)
    floor = 0.8 if low >= 1 and decades < 2 else np.finfo(float).smallest_subnormal  # no count is a half
    return max(low / margin, floor), high * margin


def _log_label(value: float, position: float = 0) -> str:
    """Label a tick in plain characters. matplotlib's own labels are TeX, which takes longer than all the rest."""
    digit, exponent = f"{value:.0e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if digit == "1" else f"{digit}·{power}"
