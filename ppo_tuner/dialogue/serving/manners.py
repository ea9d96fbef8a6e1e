"""Keeps a served turn from what would only vex a person, whatever its policy has learned."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import bits, members
from ppo_tuner.dialogue.schema import DONT_CARE
from ppo_tuner.dialogue.serving.calls import Calls
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.simulation.actions import column
from ppo_tuner.dialogue.simulation.confidence import CERTAIN, MARKS
from ppo_tuner.dialogue.simulation.tracker import SURE


def _set(chosen: np.ndarray, slots: int, kind: int, is_said: bool) -> None:
    chosen[[column(place, kind) for place in members(int(slots))]] = is_said


def _mind_questions(chosen: np.ndarray, memory: Memory, calls: Calls) -> None:
    frame, service = memory.frame, memory.service
    known = bits(np.flatnonzero((frame["belief"] != 0) & (frame["confidence"] == CERTAIN)).tolist())
    idle = known & service.details | bits(service.places[slot] for slot in calls.uniform)
    if calls.refusal and frame["has_row"]:
        idle |= service.searched
    if frame["notices"] >> t.NO_MATCH & 1:
        idle |= service.details
    _set(chosen, idle, t.REQUEST, False)
    asked = [at for at in range(len(service.slots)) if chosen[column(at, t.REQUEST)]]
    # A bare yes could not answer two.
    _set(chosen, bits([at for at in asked if service.slots[at].by_truth][1:]), t.REQUEST, False)


def _ask_to_widen(chosen: np.ndarray, memory: Memory) -> None:
    """Where nothing matches, a further wish cannot help. A change of one that stands can."""
    service = memory.service
    wished = service.searched & bits(np.flatnonzero(memory.frame["belief"] > DONT_CARE).tolist())
    if any(chosen[column(at, t.REQUEST)] for at in members(service.searched & ~wished)):
        _set(chosen, service.searched, t.REQUEST, False)
        _set(chosen, wished, t.REQUEST, True)


def spare_doubts(memory: Memory) -> None:
    """Nobody wants to confirm what they have typed plainly. A booking is read back all the same."""
    frame = memory.frame
    frame["confidence"][frame["confidence"] >= MARKS[-1]] = CERTAIN
    if frame["notices"] >> t.NO_MATCH & 1:  # that notice says every wish anyway
        frame["checked"] |= (frame["confidence"][frame["belief"] != 0] >= SURE).all()


def mind_manners(chosen: np.ndarray, memory: Memory, calls: Calls, *, is_stored: bool) -> None:
    """Change the chosen acts in place. A released model keeps the replies that it gave."""
    frame, service = memory.frame, memory.service
    _mind_questions(chosen, memory, calls)
    if calls.refusal and frame["has_row"] and not frame["named"]:
        chosen[t.OFFER] = True
    if is_stored:
        return
    chosen[t.GREET] &= bool(frame["user_flags"] >> t.USER_GREET & 1)
    if frame["notices"] >> t.NO_MATCH & 1:
        _ask_to_widen(chosen, memory)
    if frame["notices"] and not chosen[t.OFFER]:  # any other question takes its place
        chosen[t.REQ_MORE] = True
    if frame["named"] and not frame["informed"] & service.searched:  # the row is the same
        chosen[t.OFFER] &= bool(frame["open"] & service.bits(memory.name_slot))
        _set(chosen, service.facts & ~int(frame["open"]), t.INFORM, False)
    if not frame["searched"] and any(
        chosen[column(at, t.REQUEST)] for at in members(service.searched)
    ):
        lacking = bits(service.places[s] for s in memory.required if s not in memory.belief)
        _set(chosen, lacking, t.REQUEST, True)
