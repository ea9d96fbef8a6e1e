"""The report's charts, as addresses of SVG images. Inside an image, no text can become markup."""

import base64
import contextlib
import io
import sys
import warnings
from collections.abc import Iterator, Sequence, Set
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ppo_tuner.report.columns import Column, short
from ppo_tuner.study.trial import Trial, TrialState

_BLUE, _ORANGE, _GREY, _RED, _VIOLET = "#2563b8", "#c2570c", "#9aa5b4", "#c03434", "#9b7fd1"
_DOTS: dict[str, Any] = {"ls": "", "marker": "o", "color": _GREY, "ms": 3.5, "mew": 0}
_CROSSES: dict[str, Any] = {"ls": "", "marker": "x", "color": _VIOLET, "ms": 3.5, "mew": 1}
_RINGS = _DOTS | {"mfc": "none", "mew": 0.8, "ms": 4}
_FRONT: dict[str, Any] = _DOTS | {"color": _BLUE, "ms": 5}
_WINNER: dict[str, Any] = {"ls": "", "marker": "o", "color": _ORANGE, "ms": 6, "mew": 0}
MOST_POINTS = 600
_MOST_DECADES = 100  # from 1, beyond which matplotlib's margins and ticks may overflow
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


class Outcomes(NamedTuple):
    """What came of the ended trials, in arrays with one place for each."""

    numbers: np.ndarray
    scores: np.ndarray  # NaN for a trial that is not complete
    stopped_at: np.ndarray  # a pruned trial's last value; NaN for any other
    failed: np.ndarray
    feasible: np.ndarray

    @classmethod
    def of(cls, trials: Sequence[Trial], feasible: Set[Trial]) -> "Outcomes":
        last = [
            each.intermediate_values.get(each.last_step or 0)
            if each.state is TrialState.PRUNED
            else None
            for each in trials
        ]
        return cls(
            np.array([each.number for each in trials], int),
            np.array([each.value for each in trials], float),
            np.array(last, float),
            np.array([each.state is TrialState.FAILED for each in trials], bool),
            np.array([each in feasible for each in trials], bool),
        )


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
    if not len(places := np.flatnonzero(~np.isnan(scores))):
        return places
    extremes = places[[scores[places].argmin(), scores[places].argmax()]]
    return np.union1d(places[:: -(-len(places) // MOST_POINTS)], extremes)


class _Scale:
    """How an axis shows some numbers, which may be any finite floats or NaN.

    Extreme ones are drawn in a unit that the label names, or as their logarithms.
    """

    def __init__(self, name: str, values: np.ndarray, logarithmic: bool = False) -> None:
        sizes = abs(values[np.isfinite(values) & (values != 0)])
        low, high = np.log10([sizes.min(), sizes.max()]) if len(sizes) else (0, 0)
        self._as_exponents = logarithmic and max(-low, high) > _MOST_DECADES
        self._logarithmic, self._decades = logarithmic and not self._as_exponents, high - low
        self._label, self._unit = short(name, 40), 1.0
        if self._as_exponents:
            self._label = f"log10 of {self._label}"
        elif abs(high) > _MOST_DECADES:
            self._unit = 10.0 ** max(int(high), sys.float_info.min_10_exp)
            self._label += f", in units of {self._unit:.0e}"

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.log10(values) if self._as_exponents else values / self._unit)

    def apply(self, axes: Axes, along: str) -> None:
        axes.set(**{f"{along}label": self._label})
        if self._logarithmic:
            axes.set(**{f"{along}scale": "log"})
            axis = getattr(axes, f"{along}axis")
            marks = (1, 3) if self._decades < 2.5 else (1,)
            axis.set_major_locator(LogLocator(subs=marks, numticks=6))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axis.set_minor_locator(NullLocator())


def _spans(values: np.ndarray, factor: int) -> bool:
    """Whether all are positive, and the highest is over that many times the lowest."""
    known = values[~np.isnan(values)]
    return bool(len(known) and 0 < known.min() < known.max() / factor)


def _score_scale(scores: np.ndarray, maximize: bool) -> _Scale:
    """Losses often span decades, and a linear scale would flatten all the good ones."""
    return _Scale("score", scores, not maximize and _spans(scores, 50))


def _legend(axes: Axes) -> None:
    spacing = {"borderaxespad": 0, "columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.3}
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, fontsize=8, **spacing)


def _scatter(axes: Axes, x: np.ndarray, y: np.ndarray, feasible: np.ndarray) -> None:
    """The trials for which `y` is a number."""
    sample = _some(y)
    for wanted, label, style in (True, "a trial", _DOTS), (False, "infeasible", _RINGS):
        if len(some := sample[feasible[sample] == wanted]):
            axes.plot(x[some], y[some], label=label, **style)


def best_so_far(outcomes: Outcomes, maximize: bool) -> str:
    trials, scores, stopped_at, is_failed, feasible = outcomes
    scale = _score_scale(np.fmax(scores, stopped_at), maximize)
    scores, stopped_at = scale(scores), scale(stopped_at)
    best = (np.fmax if maximize else np.fmin).accumulate(np.where(feasible, scores, np.nan))
    with _drawing(4.6, 3.1) as axes:
        _scatter(axes, trials, scores, feasible)
        axes.step(trials, best, where="post", color=_BLUE, label="best so far")
        if len(pruned := _some(stopped_at)):
            axes.plot(trials[pruned], stopped_at[pruned], label="pruned", **_CROSSES)
        if len(failed := trials[is_failed]):
            failed, edge = failed[:: -(-len(failed) // MOST_POINTS)], axes.get_xaxis_transform()
            heights = np.full(len(failed), 0.02)
            axes.plot(failed, heights, "|", color=_RED, transform=edge, label="failed")
        scale.apply(axes, "y")
        axes.set_xlabel("trial")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        _legend(axes)
        return _address(axes)


def effect(column: Column, outcomes: Outcomes, maximize: bool) -> str:
    """The scores and pruned trials' last values against one parameter, with each band's median."""
    scores = np.where(column.bands >= 0, np.fmax(outcomes.scores, outcomes.stopped_at), np.nan)
    scale = _score_scale(scores, maximize)
    sample, scores = _some(scores), scale(scores)
    is_pruned = np.isnan(outcomes.scores[sample])
    kinds = (sample[is_pruned], _CROSSES), (sample[~is_pruned], _DOTS)
    members = [(column.bands == band) & ~np.isnan(scores) for band in range(len(column.labels))]
    bands = [band for band, inside in enumerate(members) if inside.any()]
    medians = [np.median(scores[members[band]]) for band in bands]
    with _drawing(3.3, 2.2) as axes:
        if column.numbers is None:
            heights = column.bands + np.random.default_rng(0).uniform(-0.2, 0.2, len(scores))
            for some, style in kinds:
                axes.plot(scores[some], heights[some], alpha=0.8, **style)
            axes.plot(medians, bands, "|", color=_BLUE, ms=14, mew=2.5)
            axes.set_yticks(range(len(members)), [short(label, 16) for label in column.labels])
            axes.set_ylim(len(members) - 0.5, -0.5)
        else:
            across = _Scale(column.name, column.numbers, column.logarithmic)
            numbers = across(column.numbers)
            for some, style in kinds:
                axes.plot(numbers[some], scores[some], alpha=0.8, **style)
            axes.plot([np.median(numbers[members[band]]) for band in bands], medians, color=_BLUE)
            across.apply(axes, "x")
        scale.apply(axes, "x" if column.numbers is None else "y")
        return _address(axes)


def against_score(
    name: str, values: np.ndarray, outcomes: Outcomes, winner: list[int], maximize: bool
) -> str:
    """Another metric against the scores. `winner` has that trial's place among them, if any."""
    across, scale = _Scale(name, values), _score_scale(outcomes.scores, maximize)
    values, scores = across(values), scale(outcomes.scores)
    with _drawing(3.3, 2.2) as axes:
        _scatter(axes, values, np.where(np.isnan(values), np.nan, scores), outcomes.feasible)
        axes.plot(values[winner], scores[winner], **_WINNER)
        across.apply(axes, "x")
        axes.xaxis.set_major_locator(MaxNLocator(5))
        scale.apply(axes, "y")
        return _address(axes)


def pareto_front(
    names: Sequence[str],
    values: np.ndarray,
    feasible: np.ndarray,
    front: list[int],
    winner: list[int],
) -> str:
    """Two objectives [trial, 2], the second across. `front` and `winner` are places of trials."""
    y, x = values.T
    up, across = _Scale(names[0], y), _Scale(names[1], x, _spans(x, 20))  # as sizes and times do
    y, x = up(y), across(x)
    with _drawing(4.6, 3.4) as axes:
        _scatter(axes, x, y, feasible)
        axes.plot(x[front], y[front], label="the front", **_FRONT)
        if winner:
            axes.plot(x[winner], y[winner], label="the winner", **_WINNER)
        up.apply(axes, "y")
        across.apply(axes, "x")
        _legend(axes)
        return _address(axes)


def _curve(trial: Trial) -> np.ndarray:
    """An even sample of its steps and their values, [2, point]."""
    curve = np.array(sorted(trial.intermediate_values.items()), float)
    some = np.unique(np.linspace(0, len(curve) - 1, 100).astype(int))
    return np.take(curve.T, some, axis=1)


def learning_curves(trials: Sequence[Trial], winner: Trial | None) -> str:
    """`trials` are those that have intermediate values."""
    others = [trial for trial in trials if trial is not winner]
    others = others[:: -(-len(others) // 60) or 1]
    curves = {trial: _curve(trial) for trial in trials if trial is winner or trial in others}
    scale = _Scale("score", np.concatenate([values for _, values in curves.values()]))
    with _drawing(4.6, 3.1) as axes:

        def draw(trial: Trial, label: str, **style: Any) -> None:
            steps, values = curves[trial]
            is_new = label not in axes.get_legend_handles_labels()[1]
            axes.plot(steps, scale(values), label=label if is_new else None, **style)

        for trial in others:
            if trial.state is TrialState.PRUNED:
                draw(trial, "pruned", **_CROSSES | {"ls": "-", "lw": 0.8, "markevery": [-1]})
            else:
                draw(trial, "other trials", color=_GREY, lw=0.8, alpha=0.7)
        if winner and winner.intermediate_values:
            draw(winner, "the winner", color=_ORANGE, marker="o", ms=3)
        axes.set_xlabel("step")
        scale.apply(axes, "y")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        _legend(axes)
        return _address(axes)
