"""Plays logged dialogues through the tracker, the learned user's record and the judge."""

from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, entry, has, kernel
from ppo_tuner.dialogue.data.corpus import Corpus, Logs
from ppo_tuner.dialogue.data.dataset import Stage
from ppo_tuner.dialogue.environment import SYSTEM, USER, VERDICT, Demonstrations, Observation, Step
from ppo_tuner.dialogue.schema import DONT_CARE, NOTHING
from ppo_tuner.dialogue.simulation import learned
from ppo_tuner.dialogue.simulation.actions import ACT_NAMES, column
from ppo_tuner.dialogue.simulation.batch import TwoAgentBatch, scene_of
from ppo_tuner.dialogue.simulation.habits import PLAIN
from ppo_tuner.dialogue.simulation.records import ENDED, SYSTEM_TURN, USER_TURN
from ppo_tuner.dialogue.simulation.sides import blank_observation
from ppo_tuner.dialogue.simulation.tracker import take_row
from ppo_tuner.dialogue.simulation.views import View

_BATCH = 1000


class Replay(NamedTuple):
    """The verdicts on some logged dialogues, and their turns as examples for cloning."""

    verdicts: np.ndarray
    demonstrations: dict[str, Demonstrations]  # by role


@kernel
def _is_new_value(corpus: Corpus, state: Record, act: Record) -> bool:
    """Say whether the user is taken to want a value that no act has given the tracker."""
    said = state.user_turn
    if said.intent == NOTHING or not has(corpus.intents[said.intent].parameters, act.slot):
        return False
    is_new = act.value not in (DONT_CARE, learned.believed(corpus, state, said.intent, act.slot))
    return is_new and not has(said.slots[t.INFORM], act.slot)


@kernel
def _load_users(corpus: Corpus, state: Record, intent: int, acts: np.ndarray) -> None:
    said = state.user_turn
    t.clear(said, intent)
    for act in acts:
        if act.slot == NOTHING:
            said.flags |= 1 << act.kind
        elif act.kind == t.REQUEST:
            said.slots[t.REQUEST] |= 1 << act.slot
        elif act.kind != t.IMPLIED or _is_new_value(corpus, state, act):
            said.slots[t.INFORM] |= 1 << act.slot
            said.facts[act.slot] = act.value


@kernel
def _find_offer(corpus: Corpus, goal: Record, state: Record, offer: Record) -> None:
    """Our tracker goes through the results in order. Logged systems skip some."""
    frame, slots = state.frames[state.current], offer.slots[t.OFFERED]
    if not frame.has_row or t.agreeing(frame.row, offer.facts, slots) == slots:
        return
    for call in corpus.calls[goal.first_call : goal.first_call + goal.call_count]:
        for row in call.results[: call.count if call.intent == frame.search else 0]:
            if t.agreeing(corpus.rows[row], offer.facts, slots) == slots:
                state.rows[state.current] = row
                take_row(corpus.intents, frame, corpus.rows[row])


@kernel
def _load_systems(
    corpus: Corpus, goal: Record, state: Record, acts: np.ndarray, chosen: np.ndarray
) -> None:
    offer = state.system_turn  # until the system has spoken
    t.clear(offer, NOTHING)
    for act in acts:
        if act.slot == NOTHING:
            chosen[act.kind] = True
        elif act.kind != t.CONFIRM:
            chosen[column(act.slot, t.REQUEST if act.kind == t.REQUEST else t.INFORM)] = True
            offer.slots[act.kind] |= 1 << act.slot
            offer.facts[act.slot] = act.value
    _find_offer(corpus, goal, state, offer)


@entry
def _load_turns(
    corpus: Corpus,
    logs: Logs,
    dialogues: np.ndarray,
    states: np.ndarray,
    phase: int,
    chosen: np.ndarray,
) -> None:
    """Write each user's next turn, or choose each system's acts.

    Where the log has no turn of the system, as after a selection, the user goes on.
    """
    for index, dialogue in enumerate(dialogues):
        if dialogue.phase != phase:
            continue
        logged, state = logs.turns[dialogue.goal.first_turn], states[index]
        if logged.by_user != (phase == USER_TURN):
            dialogue.phase = USER_TURN if logged.by_user else SYSTEM_TURN
            continue
        dialogue.goal.first_turn += 1
        acts = logs.acts[logged.first_act : logged.end_act]
        if logged.by_user:
            _load_users(corpus, state, logged.intent, acts)
        else:
            _load_systems(corpus, dialogue.goal, state, acts, chosen[index])


def _usable(obs: Observation, bits: np.ndarray) -> Demonstrations:
    chosen = bits & obs.mask
    rows = chosen.any(1)
    return Demonstrations(obs.features[rows], obs.mask[rows], chosen[rows])


def _replay(
    stage: Stage, logs: Logs, view: View | None, shown: dict[str, list[Demonstrations]]
) -> np.ndarray:
    size, corpus = len(stage.goals), stage.corpus
    batch = TwoAgentBatch(stage, PLAIN, None, np.zeros(size, np.uint64), 0.0)
    dialogues, states, verdicts = batch.dialogues, batch.states, np.zeros(size, VERDICT)
    for index in range(size):
        batch.stage = stage._replace(goals=stage.goals[index : index + 1])
        batch.start(np.array([index]))
    while (batch.phases != ENDED).any():
        obs, step = blank_observation(learned.LAYOUT, size), Step.blank(size)
        chosen = np.zeros((size, len(ACT_NAMES)), bool)
        batch.show(USER, obs)
        _load_turns(corpus, logs, dialogues, states, USER_TURN, chosen)
        shown[USER].append(_usable(obs, learned.as_bits(states["user_turn"])))
        batch.take_user_turns(np.flatnonzero(batch.phases == USER_TURN), step)
        verdicts[step.ended] = step.verdicts[step.ended]

        _load_turns(corpus, logs, dialogues, states, SYSTEM_TURN, chosen)
        scene = scene_of(corpus.intents, dialogues, states)
        seen = (view.observe(scene), view.own_acts(chosen, scene)) if view else (scene.obs, chosen)
        shown[SYSTEM].append(_usable(*seen))
        batch.play(SYSTEM, chosen, step)
    return verdicts


def replay(stage: Stage, logs: Logs, view: View | None = None) -> Replay:
    """The system's examples are in the full layout, or in that of `view`."""
    shown: dict[str, list[Demonstrations]] = {SYSTEM: [], USER: []}
    batches = np.split(stage.goals, range(_BATCH, len(stage.goals), _BATCH))
    verdicts = [_replay(stage._replace(goals=goals), logs, view, shown) for goals in batches]
    demonstrations = {
        role: Demonstrations(*map(np.concatenate, zip(*parts, strict=True)))
        for role, parts in shown.items()
    }
    return Replay(np.concatenate(verdicts), demonstrations)
