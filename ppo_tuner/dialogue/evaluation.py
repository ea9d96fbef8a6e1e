"""Plays a policy on a set of goals, and sums up the verdicts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo_tuner.common.defaults import DEFAULT_DIALOGUES
from ppo_tuner.common.summaries import Z
from ppo_tuner.dialogue.environment import (
    CLEAN_F1,
    VERDICT,
    Actor,
    Environment,
    World,
    dialogue_seeds,
)
from ppo_tuner.dialogue.pairing import FixedUserEnvironment

RATES = ("clean_success", "success", "complete")
SHARES = ("book_rate", "inform_precision", "inform_recall", "inform_f1")
METRICS = (*RATES, *SHARES, "turns", "acts_per_turn")

GOAL_SEED = 0  # every policy meets the same goals
_BATCH = 1000

Estimate = tuple[float, float, float]  # the value, and its interval's ends


def play(
    world: World,
    act: Actor,
    split: str,
    dialogues: int,
    mishear_rate: float = 0.0,
    user: Actor | None = None,
) -> np.ndarray:
    """Return the verdicts of exactly `dialogues` dialogues, by default with the scripted user."""

    def environment(seeds: np.ndarray) -> Environment:
        if user is None:
            return world.environment(split, seeds, mishear_rate)
        return FixedUserEnvironment(world.two_agent_environment(split, seeds, mishear_rate), user)

    seeds = dialogue_seeds(GOAL_SEED, dialogues)
    batches = np.split(seeds, range(_BATCH, dialogues, _BATCH))
    return np.concatenate([_play_out(environment(batch), act) for batch in batches])


def _play_out(environment: Environment, act: Actor) -> np.ndarray:
    # One from each seed: taking the first to end would favour short dialogues.
    obs = environment.observe()
    verdicts, ended = np.zeros(len(obs.mask), VERDICT), np.zeros(len(obs.mask), bool)
    while not ended.all():
        step = environment.step(act(obs))
        verdicts[step.ended] = step.verdicts[step.ended]
        ended |= step.ended
        obs = environment.observe(keep=ended)
    return verdicts


def wilson(hits: np.ndarray) -> Estimate:
    rate, slack = float(hits.mean()), Z**2 / len(hits)
    centre = (rate + slack / 2) / (1 + slack)
    margin = math.sqrt(slack * rate * (1 - rate) + slack**2 / 4) / (1 + slack)
    return rate, min(max(centre - margin, 0.0), rate), max(min(centre + margin, 1.0), rate)


def _ratio(totals: np.ndarray, counts: np.ndarray, most: float) -> Estimate | None:
    """Return sum(totals) / sum(counts), with the delta method's normal interval."""
    if not counts.sum():
        return None
    ratio = float(totals.sum() / counts.sum())
    margin = Z * float(np.linalg.norm(totals - ratio * counts) / counts.sum())
    return ratio, max(ratio - margin, 0.0), min(ratio + margin, most)


def _estimates(verdicts: np.ndarray) -> dict[str, Estimate | None]:
    found: dict[str, Estimate | None] = {name: wilson(verdicts[name]) for name in RATES}
    for name in SHARES:
        found[name] = _ratio(np.nan_to_num(verdicts[name]), ~np.isnan(verdicts[name]), 1.0)
    found["turns"] = _ratio(verdicts["turns"], np.ones(len(verdicts)), math.inf)
    found["acts_per_turn"] = _ratio(verdicts["system_acts"], verdicts["system_turns"], math.inf)
    return found


def means(verdicts: np.ndarray) -> dict[str, float | None]:
    """Return each metric's mean, or None for one that no dialogue defines."""
    return {name: found[0] if found else None for name, found in _estimates(verdicts).items()}


def summarise(verdicts: np.ndarray, group_names: Sequence[str]) -> dict[str, Any]:
    groups = {
        name: verdicts[verdicts["groups"] >> n & 1 == 1] for n, name in enumerate(group_names)
    }
    return {
        **means(verdicts),
        "dialogues": len(verdicts),
        "intervals": {
            name: list(found[1:]) for name, found in _estimates(verdicts).items() if found
        },
        "by_group": {
            name: {**means(part), "dialogues": len(part)}
            for name, part in groups.items()
            if len(part)
        },
    }


def evaluate(
    world: World,
    act: Actor,
    split: str,
    dialogues: int = DEFAULT_DIALOGUES,
    mishear_rate: float = 0.0,
    user: Actor | None = None,
) -> dict[str, Any]:
    verdicts = play(world, act, split, dialogues, mishear_rate, user)
    return report(verdicts, world, split, mishear_rate)


def report(verdicts: np.ndarray, world: World, split: str, mishear_rate: float) -> dict[str, Any]:
    """Return the summary of some verdicts, with the conditions under which they were played."""
    summary = summarise(verdicts, world.group_names)
    hearing = {"mishear_rate": mishear_rate, "mishearing": world.mishearing.value}
    return {**summary, "data": world.origin.data, "split": split, **hearing}


def paired_difference(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    """Return how far each rate is above that of other verdicts, from the same users and goals."""
    found: dict[str, Any] = {"intervals": {}}
    for name in RATES:
        # Half a dialogue in each cell (Agresti and Min 2005), so that no interval is a point.
        wins, losses = (ours[name] & ~theirs[name]).sum(), (theirs[name] & ~ours[name]).sum()
        count, lead = len(ours) + 2, float(wins - losses)
        margin = Z * math.sqrt(wins + losses + 1 - lead**2 / count) / count
        found[name] = lead / len(ours)
        found["intervals"][name] = [max(lead / count - margin, -1), min(lead / count + margin, 1)]
    return found


def fault(verdict: np.void) -> str | None:
    """Return the first reason why a dialogue is no clean success."""
    reasons = {
        "A booking was made that the user had not asked for": verdict["wrong_booking"],
        "The user ran out of patience": verdict["out_of_patience"],
        "A booking or transaction was missing or wrong": verdict["book_rate"] < 1,
        "A request went unanswered": verdict["inform_recall"] < 1,
        "What was offered or done did not fit the goal": not verdict["success"],
        "The user left unsatisfied": not verdict["complete"],
        "It gave too many facts that nobody asked for": verdict["inform_f1"] < CLEAN_F1,
        "A turn was empty or too long, or a venue unnamed": not verdict["clean_success"],
    }
    return next((reason for reason, holds in reasons.items() if holds), None)
