"""Lets ConvLab-2's users hear the full layout's acts, and realistic users the basic layout's."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, entry, has, kernel
from ppo_tuner.dialogue.environment import Step
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import FIRST_REF, NONE, UNKNOWN
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import deliver_system_turn
from ppo_tuner.dialogue.worlds.multiwoz.progress import style_mistakes
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.realistic.shaping import lapses
from ppo_tuner.dialogue.worlds.multiwoz.system import tracker as basic
from ppo_tuner.dialogue.worlds.multiwoz.system.actions import write_turn
from ppo_tuner.dialogue.worlds.multiwoz.turn import append, insert


@kernel
def _add_nearest(tracker: Record, act: Record, turn: Record) -> None:
    domain, intent, slot = int(act.domain), int(act.intent), int(act.slot)
    if intent == v.CANCEL:
        insert(turn, 0, o.BOOKING, o.NO_BOOK, o.NO_SLOT, NONE)
    elif slot == o.REF:
        insert(turn, 0, o.BOOKING, o.BOOK, o.REF, FIRST_REF + tracker.row[domain])
    elif intent == o.OFFER_BOOK:
        insert(turn, 0, o.BOOKING, o.INFORM, o.NO_SLOT, NONE)
    elif intent == o.REQUEST or intent == v.CONFIRM:
        about = o.BOOKING if has(o.DETAILS[domain], slot) else domain
        append(turn, about, o.REQUEST, slot, UNKNOWN)
    elif intent == v.REPEAT:
        append(turn, o.GENERAL, o.REQUEST_MORE, o.NO_SLOT, NONE)
    elif intent != v.REFUSE and (intent != o.NO_OFFER or slot == o.NO_SLOT):
        append(turn, domain, intent, slot, act.value)


@kernel
def simplify(tracker: Record, said: Record, turn: Record) -> None:
    """Write the nearest of ConvLab-2's acts. Its user answers no confirmation, but a question."""
    turn.count = 0
    for nth in range(said.count):
        _add_nearest(tracker, said.items[nth], turn)


@entry
def tell_other_users(
    db: Database, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray, step: Step
) -> None:
    """Deliver each system turn to the agenda user or the learned one, and to its judge."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        simplify(state.tracker, state.said, dialogue.system_turn)
        # Its question would count as one for a value that is known.
        if not has(state.tracker.system_intents, v.CONFIRM):
            step.mistakes[index] = style_mistakes(dialogue.tracker, dialogue.system_turn)
        step.mistakes[index] += lapses(state.tracker)
        deliver_system_turn(db, dialogue, step, index)


@entry
def track_for_basic_systems(
    db: Database, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray
) -> None:
    """Bring what was heard to the basic tracker, which passes over the intents that it lacks."""
    for index in indices:
        if states[index].user.turns == 1:
            basic.start_tracker(db, dialogues[index].tracker)
        basic.track_user(db, dialogues[index].tracker, states[index].heard.acts)


@entry
def play_basic_systems(
    db: Database, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray, packed: np.ndarray
) -> None:
    """Say the chosen acts, and show the judge the rows and details that they stand for."""
    for index in indices:
        tracker, said, shown = dialogues[index].tracker, states[index].said, states[index].tracker
        write_turn(db, tracker, packed[index], said)
        basic.track_system(tracker, said)
        for nth in range(said.count):
            act = said.items[nth]
            if act.domain == o.BOOKING:
                act.domain = tracker.topic
                act.intent = o.OFFER_BOOK if act.intent == o.INFORM else act.intent
        for domain in range(o.DOMAINS):
            shown.row[domain] = tracker.first_match[domain]
            for slot in range(o.SLOTS):
                shown.belief[domain, slot] = tracker.belief[domain, slot]
