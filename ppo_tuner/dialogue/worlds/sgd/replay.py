"""Plays logged dialogues through our tracker, user's memory and judge."""

from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.compiled import Record, entry, has, kernel
from ppo_tuner.dialogue.environment import SYSTEM, USER, VERDICT, Demonstrations, Observation, Step
from ppo_tuner.dialogue.worlds.batch import blank_observation
from ppo_tuner.dialogue.worlds.records import ENDED, SYSTEM_TURN, USER_TURN
from ppo_tuner.dialogue.worlds.sgd import dialogues as steps
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.batch import LAYOUTS
from ppo_tuner.dialogue.worlds.sgd.data.corpus import DONT_CARE, NOTHING, Corpus
from ppo_tuner.dialogue.worlds.sgd.system.tracker import counter_offer, effective_value, parameters


class Replay(NamedTuple):
    """The verdicts on some logged dialogues, and their turns as examples for cloning."""

    verdicts: np.ndarray
    demonstrations: dict[str, Demonstrations]  # by role


@kernel
def _is_new_value(corpus: Corpus, dialogue: Record, act: Record) -> bool:
    """Say whether the user's annotated state holds a value that no act has given the tracker."""
    said, tracker = dialogue.user_turn, dialogue.tracker
    if said.intent == NOTHING or not has(parameters(corpus, said.intent), act.slot):
        return False
    accepts = has(said.flags, t.AFFIRM) and counter_offer(corpus, dialogue.system_turn) != 0
    is_new = act.value not in (DONT_CARE, effective_value(corpus, tracker, said.intent, act.slot))
    return is_new and not accepts and not has(said.slots[t.INFORM], act.slot)


@entry
def _load_turns(corpus: Corpus, dialogues: np.ndarray, phase: int) -> None:
    """Where the log has no turn of the system, as after a selection, the user goes on."""
    for dialogue in dialogues:
        if dialogue.phase != phase:
            continue
        logged = corpus.turns[dialogue.goal.first_turn]
        said = dialogue.user_turn if phase == USER_TURN else dialogue.system_turn
        t.clear(said, logged.intent if phase == USER_TURN else dialogue.tracker.intent)
        if logged.by_user != (phase == USER_TURN):
            dialogue.phase = USER_TURN if logged.by_user else SYSTEM_TURN
            continue
        dialogue.goal.first_turn += 1
        for act in corpus.acts[logged.first_act : logged.end_act]:
            if act.slot == NOTHING:
                said.flags |= 1 << act.kind
                if phase == SYSTEM_TURN and act.kind == t.OFFER_INTENT:
                    said.offered_intent = act.value
            elif act.kind != t.IMPLIED or _is_new_value(corpus, dialogue, act):
                kind = t.INFORM if act.kind == t.IMPLIED else act.kind
                said.slots[kind] |= 1 << act.slot
                if kind != t.REQUEST:
                    (said.proposals if kind == t.CONFIRM else said.facts)[act.slot] = act.value


def _usable(obs: Observation, bits: np.ndarray) -> Demonstrations:
    chosen = bits & obs.mask
    rows = chosen.any(1)
    return Demonstrations(obs.features[rows], obs.mask[rows], chosen[rows])


def replay(corpus: Corpus, goals: np.ndarray) -> Replay:
    size = len(goals)
    dialogues, verdicts = np.zeros(size, steps.DIALOGUE), np.zeros(size, VERDICT)
    dialogues["goal"] = goals
    steps.start(corpus, dialogues, np.arange(size))
    shown: dict[str, list[Demonstrations]] = {SYSTEM: [], USER: []}
    while (dialogues["phase"] != ENDED).any():
        obs, step = blank_observation(LAYOUTS[USER], size), Step.blank(size)
        steps.show_users(corpus, dialogues, obs)
        _load_turns(corpus, dialogues, USER_TURN)
        bits = t.as_bits(dialogues["user_turn"], len(t.USER_FLAGS), len(t.USER_KINDS))
        shown[USER].append(_usable(obs, bits))
        steps.take_user_turns(corpus, dialogues, step)
        verdicts[step.ended] = step.verdicts[step.ended]

        obs = blank_observation(LAYOUTS[SYSTEM], size)
        steps.show_systems(corpus, dialogues, obs)
        _load_turns(corpus, dialogues, SYSTEM_TURN)
        bits = t.as_bits(dialogues["system_turn"], len(t.SYSTEM_FLAGS), t.KINDS)
        shown[SYSTEM].append(_usable(obs, bits))
        steps.take_system_turns(corpus, dialogues, step)
    demonstrations = {
        role: Demonstrations(*map(np.concatenate, zip(*parts, strict=True)))
        for role, parts in shown.items()
    }
    return Replay(verdicts, demonstrations)
