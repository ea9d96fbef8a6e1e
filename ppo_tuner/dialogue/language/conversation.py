"""Plays a simulated dialogue, and writes it down as a transcript."""

from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import BOOK, SEARCH, Act
from ppo_tuner.dialogue.environment import SYSTEM, USER, Actor, World
from ppo_tuner.dialogue.evaluation import fault
from ppo_tuner.dialogue.language.sentences import Context, describe_task, sentences


class Transcript(NamedTuple):
    """One dialogue in plain words, with the reason why it is no clean success, if it is none."""

    goal: list[str]
    turns: list[str]  # the user's and the system's, alternating
    fault: str | None


def _naming_the_topic(acts: list[Act], service: str | None) -> list[Act]:
    """Every table has the intents `search` and `book`, so those alone do not say which is meant."""
    named = []
    for act in acts:
        if act.kind == "inform_intent" and act.value in (SEARCH, BOOK):
            if act.value == SEARCH or act.service != service:
                named.append(act._replace(value=None))
            if act.value == SEARCH:
                continue
        named.append(act)
    return named


def transcribe(
    world: World, system: Actor, split: str, seed: int, mishear_rate: float = 0.0
) -> Transcript:
    """Return the dialogue that an evaluation plays for this one of its seeds."""
    environment = world.environment(split, np.array([seed], np.uint64), mishear_rate)
    turns: list[str] = []
    service = None  # that the user last spoke of

    def write_turn(role: str) -> None:
        nonlocal service
        acts, about = environment.last_turn(0, role), service
        if role == USER:
            acts = _naming_the_topic(acts, service)
            opened = next((act.service for act in acts if act.kind == "inform_intent"), service)
            about, service = opened, next((act.service for act in acts if act.service), service)
        turns.append(
            sentences(acts, role == USER, Context(about if world.mixes_services else None))
        )

    obs = environment.observe()
    write_turn(USER)
    while True:
        step = environment.step(system(obs))
        write_turn(SYSTEM)
        write_turn(USER)
        if step.ended[0]:
            goal = [describe_task(task) for task in environment.goal(0)]
            return Transcript(goal, turns, fault(step.verdicts[0]))
        obs = environment.observe()
