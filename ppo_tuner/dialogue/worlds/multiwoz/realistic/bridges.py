"""Lets the agenda user hear the full layout's acts, and realistic users the basic layout's."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, entry, has, kernel
from ppo_tuner.dialogue.environment import Step
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import FIRST_REF, NONE, UNKNOWN
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import deliver_system_turn
from ppo_tuner.dialogue.worlds.multiwoz.progress import style_mistakes
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.system import tracker as basic
from ppo_tuner.dialogue.worlds.multiwoz.system.actions import write_turn
from ppo_tuner.dialogue.worlds.multiwoz.turn import append, insert


@kernel
def _simplify(tracker: Record, act: Record, turn: Record) -> None:
    """Add the nearest of ConvLab-2's acts. Its user answers no confirmation, but a question."""
    domain, intent, slot = int(act.domain), int(act.intent), int(act.slot)
    if intent == o.BOOK or intent == v.AMEND:
        insert(turn, 0, o.BOOKING, o.BOOK, o.REF, FIRST_REF + tracker.row[domain])
    elif intent == o.OFFER_BOOK:
        insert(turn, 0, o.BOOKING, o.INFORM, o.NO_SLOT, NONE)
    elif intent == o.REQUEST or intent == v.CONFIRM:
        about = o.BOOKING if has(o.DETAILS[domain], slot) else domain
        append(turn, about, o.REQUEST, slot, UNKNOWN)
    elif intent == o.INFORM or (intent == o.NO_OFFER and slot == o.NO_SLOT):
        append(turn, domain, intent, slot, act.value)
    elif intent != o.NO_OFFER and intent != v.REFUSE:
        append(turn, o.GENERAL, o.REQUEST_MORE, o.NO_SLOT, NONE)


@entry
def tell_agenda_users(
    db: Database, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray, step: Step
) -> None:
    """Deliver each system turn to the agenda user and its judge."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        dialogue.system_turn.count = 0
        for nth in range(state.said.count):
            _simplify(state.tracker, state.said.items[nth], dialogue.system_turn)
        step.mistakes[index] = style_mistakes(dialogue.tracker, dialogue.system_turn)
        deliver_system_turn(db, dialogue)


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
