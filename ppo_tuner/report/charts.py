"""The report's charts, as addresses of SVG images. Inside an image, no text can become markup."""

import base64
import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ppo_tuner.report.columns import Column, short

_BLUE, _ORANGE, _GREY, _RED = "#2563b8", "#c2570c", "#9aa5b4", "#c03434"
MOST_POINTS = 600
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",  # the same trials give the same page
    "text.parse_math": False,
    "font.family": ["sans-serif"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e9edf2",
    "xtick.color": "#4b5563",
    "ytick.color": "#4b5563",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
}


@contextlib.contextmanager
def _drawing(width: float, height: float) -> Iterator[Axes]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of letters that its font lacks; the browser's is used
        yield Figure((width, height), layout="constrained").add_subplot()


def _address(axes: Axes) -> str:
    """Call it within `_drawing`, whose style also governs the saving."""
    figure, content = axes.figure.figure, io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"


def _some(scores: np.ndarray) -> np.ndarray:
    """The places of an even sample of the scored trials, and of the extreme ones."""
    places = np.flatnonzero(~np.isnan(scores))
    extremes = places[[scores[places].argmin(), scores[places].argmax()]]
    return np.union1d(places[:: -(-len(places) // MOST_POINTS)], extremes)


def _plain_logarithm(axis: Any) -> None:
    axis.set_major_locator(
        LogLocator(
            subs=(1, 3) if np.ptp(np.log10(axis.get_data_interval())) < 2.5 else (1,), numticks=6
        )
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def _score_scale(axes: Axes, scores: np.ndarray, maximize: bool, along: str = "y") -> None:
    """Losses often span decades, and a linear scale would flatten all the good ones."""
    if not maximize and np.nanmin(scores) > 0 and np.nanmax(scores) > 50 * np.nanmin(scores):
        axes.set(**{f"{along}scale": "log"})
        _plain_logarithm(getattr(axes, f"{along}axis"))
    axes.set(**{f"{along}label": "score"})


def best_so_far(scores: np.ndarray, maximize: bool) -> str:
    """`scores` are NaN for failures."""
    best = (np.fmax if maximize else np.fmin).accumulate(scores)
    trials, some = np.arange(1, len(scores) + 1), _some(scores)
    with _drawing(4.6, 3.1) as axes:
        axes.plot(trials[some], scores[some], "o", color=_GREY, ms=3.5, mew=0, label="a trial")
        axes.step(trials, best, where="post", color=_BLUE, label="best so far")
        if len(failed := trials[np.isnan(scores)]):
            failed, edge = failed[:: -(-len(failed) // MOST_POINTS)], axes.get_xaxis_transform()
            axes.plot(failed, 0 * failed + 0.02, "|", color=_RED, transform=edge, label="failed")
        _score_scale(axes, scores, maximize)
        axes.set_xlabel("trial")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
        return _address(axes)


def effect(column: Column, scores: np.ndarray, maximize: bool) -> str:
    """The scores against one parameter, with the median of each band."""
    scores = np.where(column.bands >= 0, scores, np.nan)
    some = _some(scores)
    members = [(column.bands == band) & ~np.isnan(scores) for band in range(len(column.labels))]
    bands = [band for band, inside in enumerate(members) if inside.any()]
    medians = [np.median(scores[members[band]]) for band in bands]
    dots: dict[str, Any] = {"color": _GREY, "ms": 3.5, "mew": 0, "alpha": 0.8}
    with _drawing(3.3, 2.2) as axes:
        if column.numbers is None:
            jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(some))
            axes.plot(scores[some], column.bands[some] + jitter, "o", **dots)
            axes.plot(medians, bands, "|", color=_BLUE, ms=14, mew=2.5)
            axes.set_yticks(range(len(members)), [short(label, 16) for label in column.labels])
            axes.set_ylim(len(members) - 0.5, -0.5)
        else:
            axes.plot(column.numbers[some], scores[some], "o", **dots)
            middles = [np.median(column.numbers[members[band]]) for band in bands]
            axes.plot(middles, medians, color=_BLUE)
            axes.set_xlabel(short(column.name, 40))
            if column.logarithmic:
                axes.set_xscale("log")
                _plain_logarithm(axes.xaxis)
        _score_scale(axes, scores, maximize, "x" if column.numbers is None else "y")
        return _address(axes)


def learning_curves(curves: Mapping[str, Sequence[float]], winner: str | None) -> str:
    others = [curve for job, curve in curves.items() if job != winner]
    with _drawing(4.6, 3.1) as axes:

        def draw(curve: Sequence[float], **style: Any) -> None:
            steps = np.unique(np.linspace(0, len(curve) - 1, 100).astype(int))
            axes.plot(steps + 1, np.array(curve)[steps], **style)

        for nth, curve in enumerate(others[:: -(-len(others) // 60) or 1]):
            draw(curve, color=_GREY, lw=0.8, alpha=0.7, label=None if nth else "other trials")
        if winner and winner in curves:
            draw(curves[winner], color=_ORANGE, marker="o", ms=3, label="the winner")
        axes.set(xlabel="intermediate report", ylabel="score")
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
        return _address(axes)
