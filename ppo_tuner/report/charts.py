"""The report's charts, as addresses of SVG images. Inside an image, no text can become markup."""

import base64
import contextlib
import io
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
    best = (np.fmax if maximize else np.fmin).accumulate(np.where(feasible, scores, np.nan))
    with _drawing(4.6, 3.1) as axes:
        _scatter(axes, trials, scores, feasible)
        axes.step(trials, best, where="post", color=_BLUE, label="best so far")
        if len(pruned := _some(stopped_at)):
            axes.plot(trials[pruned], stopped_at[pruned], label="pruned", **_CROSSES)
        if len(failed := trials[is_failed]):
            failed, edge = failed[:: -(-len(failed) // MOST_POINTS)], axes.get_xaxis_transform()
            axes.plot(failed, 0 * failed + 0.02, "|", color=_RED, transform=edge, label="failed")
        _score_scale(axes, np.fmax(scores, stopped_at), maximize)
        axes.set_xlabel("trial")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        _legend(axes)
        return _address(axes)


def effect(column: Column, outcomes: Outcomes, maximize: bool) -> str:
    """The scores and pruned trials' last values against one parameter, with each band's median."""
    scores = np.where(column.bands >= 0, np.fmax(outcomes.scores, outcomes.stopped_at), np.nan)
    sample = _some(scores)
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
            for some, style in kinds:
                axes.plot(column.numbers[some], scores[some], alpha=0.8, **style)
            middles = [np.median(column.numbers[members[band]]) for band in bands]
            axes.plot(middles, medians, color=_BLUE)
            axes.set_xlabel(short(column.name, 40))
            if column.logarithmic:
                axes.set_xscale("log")
                _plain_logarithm(axes.xaxis)
        _score_scale(axes, scores, maximize, "x" if column.numbers is None else "y")
        return _address(axes)


def against_score(
    name: str, values: np.ndarray, outcomes: Outcomes, winner: list[int], maximize: bool
) -> str:
    """Another metric against the scores. `winner` has that trial's place among them, if any."""
    scores = outcomes.scores
    with _drawing(3.3, 2.2) as axes:
        _scatter(axes, values, np.where(np.isnan(values), np.nan, scores), outcomes.feasible)
        axes.plot(values[winner], scores[winner], **_WINNER)
        axes.set_xlabel(short(name, 40))
        axes.xaxis.set_major_locator(MaxNLocator(5))
        _score_scale(axes, scores, maximize)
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
    with _drawing(4.6, 3.4) as axes:
        _scatter(axes, x, y, feasible)
        axes.plot(x[front], y[front], label="the front", **_FRONT)
        axes.plot(x[winner], y[winner], label="the winner", **_WINNER)
        if np.nanmin(x) > 0 and np.nanmax(x) > 20 * np.nanmin(x):  # as sizes and times often do
            axes.set_xscale("log")
            _plain_logarithm(axes.xaxis)
        axes.set(ylabel=short(names[0], 40), xlabel=short(names[1], 40))
        _legend(axes)
        return _address(axes)


def learning_curves(trials: Sequence[Trial], winner: Trial | None) -> str:
    """`trials` are those that have intermediate values."""
    others = [trial for trial in trials if trial is not winner]
    with _drawing(4.6, 3.1) as axes:

        def draw(trial: Trial, label: str, **style: Any) -> None:
            curve = np.array(sorted(trial.intermediate_values.items()))
            some = np.unique(np.linspace(0, len(curve) - 1, 100).astype(int))
            is_new = label not in axes.get_legend_handles_labels()[1]
            axes.plot(*curve[some].T, label=label if is_new else None, **style)

        for trial in others[:: -(-len(others) // 60) or 1]:
            if trial.state is TrialState.PRUNED:
                draw(trial, "pruned", **_CROSSES | {"ls": "-", "lw": 0.8, "markevery": [-1]})
            else:
                draw(trial, "other trials", color=_GREY, lw=0.8, alpha=0.7)
        if winner and winner.intermediate_values:
            draw(winner, "the winner", color=_ORANGE, marker="o", ms=3)
        axes.set(xlabel="step", ylabel="score")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        _legend(axes)
        return _address(axes)
