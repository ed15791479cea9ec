"""Draws the picture: a row of panels for each partition, and in it a panel for each filled column."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy
from matplotlib import dates, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gfc.ir import DAY_NANOS

# The two kinds differ in shape as well as colour.
_INPUT: dict[str, Any] = {"marker": "o", "color": "#1f5fa8", "label": "input row", "zorder": 3}
_ADDED: dict[str, Any] = {"marker": "D", "color": "#e06c00", "markerfacecolor": "white", "label": "added row"}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is a dollar
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gfc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "grid.color": "#e8e8e8",
    "font.size": 9,
}
_CROWDED = 2000  # more markers than this in a panel are drawn as pixels, which keeps an SVG small


@dataclass
class Panel:
    """One partition's rows, in time order."""

    title: str
    times: list[int]  # nanoseconds from 1970 in UTC, or the values of an integer axis
    values: list[list[float]]  # for each column; NaN for NULL
    is_added: list[bool]
    is_after_gap: list[bool]


def draw(
    path: Path,
    panels: list[Panel],
    columns: list[str],
    time: str,
    is_time: bool,
    zone: str | None,
    note: str | None,
    is_marked: bool,
) -> None:
    start, end = min(panel.times[0] for panel in panels), max(panel.times[-1] for panel in panels)
    # matplotlib's dates and floats are too coarse for these, so they are counted from the first.
    is_relative = end - start < 10**9 if is_time else max(abs(start), abs(end)) > 2**53
    if is_relative and start != end:
        time += f" ({'nanoseconds' if is_time else 'steps'} after the first row)"
    is_calendar = is_time and not (is_relative and start != end)
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        size = (max(9, 5.5 * len(columns)), 0.9 + 2.0 * len(panels))
        figure = Figure(figsize=size, dpi=110, layout="constrained")
        grid = figure.subplots(len(panels), len(columns), sharex=True, squeeze=False)
        for row, panel in zip(grid, panels, strict=True):
            x = [tick / DAY_NANOS if is_calendar else tick - start * is_relative for tick in panel.times]
            for axes, column, values in zip(row, columns, panel.values, strict=True):
                _draw_panel(axes, panel, numpy.array(x, dtype=float), numpy.array(values))
                axes.set_ylabel(_short(column, 28))
            row[0].set_title(_short(panel.title, 70))
        for axes in grid[-1]:
            axes.set_xlabel(f"{time} ({zone})" if zone and is_calendar else time)
            if is_calendar:
                shown_in = ZoneInfo(zone or "UTC")
                locator = dates.AutoDateLocator(shown_in)  # type: ignore[no-untyped-call]
                axes.xaxis.set_major_locator(locator)
                axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, shown_in))  # type: ignore[no-untyped-call]
        styles = (
            [_INPUT, _ADDED]
            if is_marked
            else [_INPUT | {"label": "row (select IS_GENERATED to mark added ones)"}]
        )
        handles = [Line2D([], [], linestyle="", markersize=5, **style) for style in styles]
        figure.legend(handles=handles, loc="outside upper right", ncols=2, frameon=False, title=note)
        figure.savefig(path, metadata={"Date" if path.suffix.lower() == ".svg" else "Software": None})


def _draw_panel(axes: Axes, panel: Panel, x: numpy.typing.NDArray[Any], y: numpy.typing.NDArray[Any]) -> None:
    # A NaN breaks the line.
    breaks = numpy.flatnonzero(panel.is_after_gap)
    axes.plot(
        numpy.insert(x, breaks, numpy.nan), numpy.insert(y, breaks, numpy.nan), color="#9aa3ad", linewidth=1
    )
    is_added = numpy.array(panel.is_added)
    size = 4.5 if len(x) < 150 else 2.5 if len(x) < _CROWDED else 1
    for rows, style in ((~is_added, _INPUT), (is_added, _ADDED)):
        axes.plot(x[rows], y[rows], linestyle="", markersize=size, rasterized=len(x) > _CROWDED, **style)


def _short(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
