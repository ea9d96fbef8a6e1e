"""The users of MultiWOZ's human dialogues: their goals, and their turns in our vocabulary."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ppo_tuner.dialogue.compiled import Record, entry
from ppo_tuner.dialogue.convlab.simulator.codec import code_label, write_acts
from ppo_tuner.dialogue.convlab.simulator.dialogues import DIALOGUE
from ppo_tuner.dialogue.convlab.users import learned
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.database import NO_ROW, Database, next_match
from ppo_tuner.dialogue.data.multiwoz.goal import GOAL, MAX_DOMAINS, TRAIN_GOALS, split_of
from ppo_tuner.dialogue.data.multiwoz.logs import labelled_acts, read_logs
from ppo_tuner.dialogue.data.multiwoz.values import Lexicon
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.environment import Demonstrations, Observation
from ppo_tuner.dialogue.simulation.sides import blank_observation
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import Arrays

Label = tuple[int, int, int]  # domain, intent, slot
_ACT_INDEX = {tuple(label): index for index, label in enumerate(learned.USER_ACTS.tolist())}


def _labels(turn: dict[str, Any]) -> list[Label]:
    labels = (code_label(*act[:3]) for act in labelled_acts(turn))
    return [label for label in labels if label and label[0] < o.DOMAINS]


def _write_values(lexicon: Lexicon, given: dict[str, Any], allowed: int, into: np.ndarray) -> None:
    for slot in o.members(allowed):
        into[slot] = lexicon.code(str(given.get(o.SLOT_NAMES[slot], "")))


def _goal(
    lexicon: Lexicon, logged_goal: dict[str, Any], spoken: list[list[Label]]
) -> Record | None:
    """Code a logged goal, with its domains in the order in which the user came to them."""
    wanted = [domain for domain in range(o.DOMAINS) if logged_goal.get(o.DOMAIN_NAMES[domain])]
    mentioned = [label[0] for labels in spoken for label in labels if label[0] in wanted]
    domains = list(dict.fromkeys([*mentioned, *wanted]))
    if not 1 <= len(domains) <= MAX_DOMAINS:
        return None
    goal = np.zeros(1, GOAL)[0]
    goal["domain_count"], goal["domain_set"] = len(domains), o.bits(domains)
    goal["domains"] = [*domains, *[o.NO_DOMAIN] * (MAX_DOMAINS - len(domains))]
    for domain in domains:
        part = logged_goal[o.DOMAIN_NAMES[domain]]
        for key, allowed, field in (
            ("info", o.CONSTRAINTS, "constraints"),
            ("fail_info", o.CONSTRAINTS, "failing"),
            ("book", o.DETAILS, "details"),
        ):
            _write_values(lexicon, part.get(key, {}), allowed[domain], goal[field][domain])
        goal["failing_set"] |= int(goal["failing"][domain].any()) << domain
        goal["booking_set"] |= int(goal["details"][domain].any()) << domain
        asked = [s for s in o.members(o.COLUMNS[domain]) if o.SLOT_NAMES[s] in part.get("reqt", ())]
        slots = [*asked, *np.flatnonzero(goal["details"][domain])]
        goal["requests"][domain], goal["goal_slot_count"][domain] = o.bits(asked), len(slots)
        goal["goal_slots"][domain, : len(slots)] = slots
    return goal


def _made_up_goals(db: Database, lexicon: Lexicon, logged: list[Record]) -> Iterator[Record]:
    """Yield goals that ask about a random row, for the domains that the logs lack."""
    random = np.random.default_rng(0)
    covered = np.bitwise_or.reduce([0, *(goal["domain_set"] for goal in logged)])
    for domain in o.members(~int(covered) & (1 << o.DOMAINS) - 1):
        constraints, columns = o.CONSTRAINTS[domain], o.COLUMNS[domain]
        for row in db.start[domain] + random.integers(db.size[domain], size=len(logged) // 10):
            given, asked = (
                [slot for slot in o.members(slots) if random.random() < 0.5]
                for slots in (columns & constraints, columns & ~constraints)
            )
            info = {o.SLOT_NAMES[slot]: lexicon.text(db.cells[row, slot]) for slot in given}
            part = {"info": info, "reqt": [o.SLOT_NAMES[slot] for slot in asked]}
            if asked:
                yield _goal(lexicon, {o.DOMAIN_NAMES[domain]: part}, [])


@entry
def _is_playable(db: Database, goal: Record) -> bool:
    """Say whether it is a training goal that a row meets, while none meets its failing part."""
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
        if next_match(db, domain, goal.constraints[domain], NO_ROW) == NO_ROW:
            return False
        failing = goal.failing_set >> domain & 1
        if failing and next_match(db, domain, goal.failing[domain], NO_ROW) != NO_ROW:
            return False
    return split_of(goal) == TRAIN_GOALS


@entry
def _replay(dialogue: Record, domain: int, obs: Observation, chosen: np.ndarray) -> None:
    """Hear the system's turn, turn to `domain` if one is given, look, and say what is allowed."""
    goal, user, memory = dialogue.goal, dialogue.user, dialogue.memory
    if user.turns == 0:
        learned.start_memory(goal, user, memory)
    spoken_of = memory.domain
    learned.hear(goal, user, memory, dialogue.system_turn)
    if domain != o.NO_DOMAIN:
        if spoken_of not in (domain, o.NO_DOMAIN) and user.turns:
            # Labels miss much, so a domain that a person has left counts as finished.
            memory.unvoiced[spoken_of] = user.unanswered[spoken_of] = 0
            user.unbooked_set &= ~(1 << spoken_of)
        learned.focus_on(memory, domain)
    learned.write_features(user, memory, obs.features[0])
    learned.write_mask(goal, user, memory, obs.mask[0])
    for act in range(len(chosen)):
        chosen[act] &= obs.mask[0, act]
    learned.say(goal, user, memory, chosen, dialogue.user_turn)
    user.turns += 1


def _turns(
    lexicon: Lexicon, goal: Record, log: list[dict[str, Any]], spoken: list[list[Label]]
) -> Iterator[tuple[np.ndarray, ...]]:
    dialogue = np.zeros(1, DIALOGUE)[0]
    dialogue["goal"] = goal
    spoken = [[label for label in labels if label[0] in goal["domains"]] for labels in spoken]
    for nth, labels in enumerate(spoken):
        write_acts(lexicon, labelled_acts(log[2 * nth - 1]) if nth else [], dialogue["system_turn"])
        obs, domain = blank_observation(learned.LAYOUT, 1), labels[-1][0] if labels else o.NO_DOMAIN
        chosen = np.zeros(len(learned.ACT_NAMES), bool)
        own = [label[1:] for label in labels if label[0] == domain]
        chosen[[_ACT_INDEX[label] for label in own if label in _ACT_INDEX]] = True
        leaves = chosen[learned.BYE] = not any(spoken[nth:])
        _replay(dialogue, domain, obs, chosen)
        if chosen.any():
            yield obs.features[0], obs.mask[0], chosen
        if leaves:
            return


def read_users(source: Source, name: str, db: Database, lexicon: Lexicon) -> Arrays:
    """Return the fields of `Demonstrations`, and as `goals` the bytes of the playable goals."""

    def read(dialogue: dict[str, Any]) -> Iterator[tuple[Record, list[tuple[np.ndarray, ...]]]]:
        spoken = [_labels(turn) for turn in dialogue["log"][::2]]
        if (goal := _goal(lexicon, dialogue["goal"], spoken)) is not None:
            yield goal, list(_turns(lexicon, goal, dialogue["log"], spoken))

    users = read_logs(source, name, read)
    goals = [goal for goal, _ in users if _is_playable(db, goal)]
    goals += [goal for goal in _made_up_goals(db, lexicon, goals) if _is_playable(db, goal)]
    turns = [turn for _, own in users for turn in own]
    if not (goals and turns):
        raise InputError(f"{name} in {source.path} has no labelled user whose goal a row meets.")
    demonstrations = Demonstrations(*map(np.stack, zip(*turns, strict=True)))
    return {**demonstrations._asdict(), "goals": np.array(goals, GOAL).view(np.uint8)}
