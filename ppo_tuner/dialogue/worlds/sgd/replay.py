"""Plays logged dialogues through our tracker, user's memory and judge."""

from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.environment import SYSTEM, USER, VERDICT, Demonstrations, Observation
from ppo_tuner.dialogue.worlds.compiled import Record, entry, has, kernel
from ppo_tuner.dialogue.worlds.sgd import dialogues as steps
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.corpus import DONT_CARE, NOTHING, Corpus
from ppo_tuner.dialogue.worlds.sgd.simulator import Batch
from ppo_tuner.dialogue.worlds.sgd.tracker import counter_offer, parameters, settled


class Replay(NamedTuple):
    verdicts: np.ndarray
    demonstrations: dict[str, Demonstrations]  # by role


@kernel
def _is_news(corpus: Corpus, dialogue: Record, act: Record) -> bool:
    """Whether the user's annotated state holds a value that no act has given the tracker."""
    said, tracker = dialogue.user_turn, dialogue.tracker
    if said.intent == NOTHING or not has(parameters(corpus, said.intent), act.slot):
        return False
    accepts = has(said.flags, t.AFFIRM) and counter_offer(corpus, dialogue.system_turn) != 0
    is_new = act.value not in (DONT_CARE, settled(corpus, tracker, said.intent, act.slot))
    return is_new and not accepts and not has(said.slots[t.INFORM], act.slot)


@entry
def _load_turns(corpus: Corpus, dialogues: np.ndarray, speaker: int) -> None:
    """Where the log has no turn of the system, as after a selection, the user goes on."""
    for dialogue in dialogues:
        if dialogue.speaker != speaker:
            continue
        logged = corpus.turns[dialogue.goal.first_turn]
        said = dialogue.user_turn if speaker == steps.USER else dialogue.system_turn
        t.clear(said, logged.intent if speaker == steps.USER else dialogue.tracker.intent)
        if logged.by_user != (speaker == steps.USER):
            dialogue.speaker = steps.USER if logged.by_user else steps.SYSTEM
            continue
        dialogue.goal.first_turn += 1
        for act in corpus.acts[logged.first_act : logged.end_act]:
            if act.slot == NOTHING:
                said.flags |= 1 << act.kind
                if speaker == steps.SYSTEM and act.kind == t.OFFER_INTENT:
                    said.offered_intent = act.value
            elif act.kind != t.IMPLIED or _is_news(corpus, dialogue, act):
                kind = t.INFORM if act.kind == t.IMPLIED else act.kind
                said.slots[kind] |= 1 << act.slot
                if kind != t.REQUEST:
                    (said.proposals if kind == t.CONFIRM else said.facts)[act.slot] = act.value


def _usable(seen: Observation, bits: np.ndarray) -> Demonstrations:
    chosen = bits & seen.mask
    rows = chosen.any(1)
    return Demonstrations(seen.features[rows], seen.mask[rows], chosen[rows])


def replay(corpus: Corpus, goals: np.ndarray) -> Replay:
    batch = Batch(corpus, goals, np.zeros(len(goals), np.uint64), 0.0)
    dialogues, verdicts = batch.dialogues, np.zeros(len(goals), VERDICT)
    dialogues["goal"] = goals
    steps.start(corpus, dialogues, np.arange(len(goals)))
    shown: dict[str, list[Demonstrations]] = {SYSTEM: [], USER: []}
    while (dialogues["speaker"] != steps.NOBODY).any():
        seen, step = batch.show_users(), batch.blank_step()
        _load_turns(corpus, dialogues, steps.USER)
        bits = t.as_bits(dialogues["user_turn"], len(t.USER_FLAGS), len(t.USER_KINDS))
        shown[USER].append(_usable(seen, bits))
        steps.take_user_turns(corpus, dialogues, step)
        verdicts[step.ended] = step.verdicts[step.ended]

        seen = batch.show_systems()
        _load_turns(corpus, dialogues, steps.SYSTEM)
        bits = t.as_bits(dialogues["system_turn"], len(t.SYSTEM_FLAGS), t.KINDS)
        shown[SYSTEM].append(_usable(seen, bits))
        steps.take_system_turns(corpus, dialogues, step)
    demonstrations = {
        role: Demonstrations(*map(np.concatenate, zip(*parts, strict=True)))
        for role, parts in shown.items()
    }
    return Replay(verdicts, demonstrations)
