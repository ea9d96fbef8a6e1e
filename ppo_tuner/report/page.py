"""Makes the report, one HTML page, from a list of trials."""

import base64
import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from ppo_tuner.common.escapes import inert
from ppo_tuner.common.summaries import (
    Lead,
    by_budget,
    caption,
    intervals_over,
    over_seeds,
    with_interval,
)
from ppo_tuner.report import charts
from ppo_tuner.report.columns import read_columns, shares_over_time, short, shown
from ppo_tuner.report.importance import FEWEST_TRIALS, analyse
from ppo_tuner.report.listing import list_trials, other_metrics, read_metrics
from ppo_tuner.report.pruned import standings
from ppo_tuner.report.search import Search
from ppo_tuner.space.objects import stored
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.standings import Standings
from ppo_tuner.study.table import flatten
from ppo_tuner.study.trial import Trial, TrialState

_CHARTED, _TRACED, _PERIODS = 6, 12, 8


class Best(NamedTuple):
    """A search's winner, with whatever else is known of it."""

    trial: Trial  # none of the search's, if default settings that it never tried have won
    parameter_file: Path | None  # None for a study, which holds the parameters itself
    file_exists: bool = False
    finalists: Mapping[str, list[float]] = {}  # the scores of their repeats, by trial name
    tests: Mapping[str, Mapping[str, Any]] = {}  # summaries on what no trial has seen
    leads: Mapping[str, Lead] = {}  # its own there, by whom it is compared with
    reason: str | None = None  # why the default settings have won, if they have
    mean: float | None = None  # of its scores on fresh seeds
    interval: tuple[float, float] | None = None  # of that mean, over seeds
    note: str | None = None  # on the tests and the kept model
    kept: str | None = None  # which of the `tests` is the kept model's, if not the winner's
    commands: Mapping[str, str] = {}  # that use it, by their purpose
    dialogues: object | None = None  # how it talks
    no_dialogues: str | None = None  # why that cannot be shown

    @classmethod
    def recommended(cls, standings: Standings, parameter_file: Path | None) -> "Best | None":
        """The winner that the search's own trials show."""
        if (winner := standings.winner) is None:
            return None
        finalists = {each.trials[0].name: each.fresh for each in standings.finals if each.trials}
        best = cls(winner.trials[0], parameter_file, finalists=finalists)
        return best._replace(mean=winner.mean, interval=winner.interval)


def _parameters(search: Search, ended: list[Trial], outcomes: charts.Outcomes) -> dict[str, Any]:
    columns = read_columns([each.params for each in ended], search.space)
    has_scores = not np.isnan(outcomes.scores).all()
    analysis = analyse(columns, standings(ended, search.maximize)) if has_scores else None
    effects = analysis.effects if analysis else []
    count = min(_PERIODS, len(ended) // 4)
    periods = np.array_split(np.arange(len(ended)), count) if count > 1 else []
    traced = ([each.column for each in effects] or columns)[:_TRACED] if periods else []
    others = zip(search.objectives.names, search.objectives.gains(ended).T, strict=True)
    return {
        "analysis": analysis,
        "other_analyses": {name: analyse(columns, gains) for name, gains in list(others)[1:]},
        "effect_charts": [
            (each, charts.effect(each.column, outcomes, search.maximize))
            for each in effects[:_CHARTED]
            if each.share >= 0.01 or not (analysis and analysis.fits)
        ],
        "periods": [outcomes.numbers[period[[0, -1]]].tolist() for period in periods],
        "preferences": [(column, shares_over_time(column, periods)) for column in traced],
    }


def _front(
    objectives: Objectives, ended: list[Trial], outcomes: charts.Outcomes, winner: list[int]
) -> dict[str, Any]:
    """The first objective is charted against each of the others."""
    front, names = objectives.pareto_front(ended), objectives.names
    values, places = objectives.metrics(ended, names), [ended.index(each) for each in front]
    values[np.isnan(outcomes.scores)] = np.nan
    return {
        "front": list_trials(front, front),
        "front_size": len(front),
        "front_charts": {
            name: charts.pareto_front(
                (names[0], name), values[:, [0, nth]], outcomes.feasible, places, winner
            )
            for nth, name in enumerate(names[1 : 1 + _CHARTED], 1)
        },
    }


def _metrics(
    search: Search, ended: list[Trial], outcomes: charts.Outcomes, winner: list[int]
) -> dict[str, Any]:
    objectives, scores = search.objectives, outcomes.scores
    metrics = [each for each in read_metrics(ended) if each.name not in objectives.names]
    metrics.sort(key=lambda each: each.name not in objectives.constraints.names)
    varying = [
        each
        for each in metrics
        if each.lowest < each.highest and not np.array_equal(each.values, scores, equal_nan=True)
    ]
    return {
        "metrics": metrics,
        "winners_metrics": other_metrics(ended[winner[0]]) if winner else {},
        "metric_charts": [
            (m.name, charts.against_score(m.name, m.values, outcomes, winner, search.maximize))
            for m in varying[:_CHARTED]
        ],
    }


def _failures(ended: list[Trial]) -> list[list[Trial]]:
    """The failed trials by cause, the commonest first. Causes that differ in numbers are one."""
    groups = defaultdict(list)
    for trial in ended:
        if trial.state is TrialState.FAILED:
            groups[re.sub(r"[\d.]+", "0", trial.failure or "")].append(trial)
    return sorted(groups.values(), key=len, reverse=True)


def _as_json(value: Any) -> str:
    return json.dumps(stored(value), ensure_ascii=False, indent=2)


def render(search: Search, best: Best | None) -> str:
    """The page. `best` is None while no trial is feasible."""
    ended = [trial for trial in search.trials if trial.has_ended]
    ranked = search.objectives.ranked(ended)
    winner = [place for place, trial in enumerate(ended) if best and trial is best.trial]
    outcomes = charts.Outcomes.of(ended, set(ranked))
    facts: dict[str, Any] = {"search": search, "best": best, "ended": ended, "ranked": ranked}
    facts |= {"failures": _failures(ended), "by_name": {trial.name: trial for trial in ranked}}
    facts["winner_is_a_trial"] = bool(winner)
    facts["counts"] = Counter(trial.state.value for trial in search.trials)
    facts["has_ids"] = any(trial.name != str(trial.number) for trial in search.trials)
    facts["listing"] = list_trials(search.trials, ranked)
    facts |= _parameters(search, ended, outcomes)
    if facts["counts"]["complete"]:
        facts["progress_chart"] = charts.best_so_far(outcomes, search.maximize)
        facts |= _metrics(search, ended, outcomes, winner)
    if best and len(search.objectives.names) > 1:
        facts |= _front(search.objectives, ended, outcomes, winner)
    if reporting := [trial for trial in search.trials if trial.intermediate_values]:
        facts["curves_chart"] = charts.learning_curves(reporting, best.trial if best else None)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    templates.filters.update(
        shown=shown,
        short=short,
        flatten=flatten,
        caption=caption,
        intervals_over=intervals_over,
        with_interval=with_interval,
    )
    templates.filters.update(json=_as_json, over_seeds=over_seeds, by_budget=by_budget)
    # The page may run this script and no other.
    facts["script"] = script = Path(__file__).with_suffix(".js").read_text()
    facts["script_digest"] = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = templates.get_template("page.html")
    return inert(page.render(facts, fewest_trials=FEWEST_TRIALS, most_points=charts.MOST_POINTS))
