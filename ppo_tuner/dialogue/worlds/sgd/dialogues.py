"""The compiled steps of a batch of dialogues. A turn is first written, and then taken.

So the script, a policy, a log or a person can each write either side's turn.
"""

import numpy as np

from ppo_tuner.dialogue.environment import Observation, Step
from ppo_tuner.dialogue.worlds.compiled import (
    RANDOM,
    Record,
    below,
    count_bits,
    entry,
    has,
    kernel,
    lowest,
    mix,
    uniform,
)
from ppo_tuner.dialogue.worlds.sgd import judge, memory, progress, system, tracker, user
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.corpus import EMPTY, GOAL, MAX_SLOTS, NOTHING, Corpus

NOBODY, USER, SYSTEM = range(3)
_SPARE_TURNS, _TURNS_A_TASK = 8, 12  # of the user

DIALOGUE = np.dtype(
    [
        ("seed", np.uint64),  # of the next dialogue in this place
        ("random", RANDOM),
        ("mishear_rate", np.float64),
        ("speaker", np.int64),
        ("turns", np.int64),  # of the user
        ("turn_limit", np.int64),
        ("steps_done", np.float64),
        ("slips_made", np.int64),
        ("goal", GOAL),
        ("tracker", tracker.TRACKER),
        ("memory", memory.MEMORY),
        ("judge", judge.JUDGE),
        ("system_turn", t.TURN),
        ("user_turn", t.TURN),
        ("as_heard", t.TURN),
    ]
)


@entry
def draw_goals(goals: np.ndarray, dialogues: np.ndarray, places: np.ndarray) -> None:
    for place in places:
        dialogue = dialogues[place]
        dialogue.random.state, dialogue.seed = mix(dialogue.seed, 1), mix(dialogue.seed, 2)
        dialogue.goal = goals[below(dialogue.random, len(goals))]


@entry
def start(corpus: Corpus, dialogues: np.ndarray, places: np.ndarray) -> None:
    for place in places:
        dialogue = dialogues[place]
        tracker.start_tracker(dialogue.tracker)
        judge.start_judge(dialogue.judge)
        memory.take_up(corpus, dialogue.goal, dialogue.tracker, dialogue.memory, 0)
        t.clear(dialogue.system_turn, NOTHING)
        t.clear(dialogue.as_heard, NOTHING)
        dialogue.speaker, dialogue.turns, dialogue.steps_done, dialogue.slips_made = USER, 0, 0, 0
        dialogue.turn_limit = _SPARE_TURNS + _TURNS_A_TASK * dialogue.goal.task_count


@entry
def show_users(corpus: Corpus, dialogues: np.ndarray, seen: Observation) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.speaker == USER:
            mind, heard = dialogue.memory, dialogue.system_turn
            user.write_features(corpus, mind, heard, seen.features[index])
            user.write_mask(corpus, mind, heard, dialogue.turns, seen.mask[index])


@entry
def show_systems(corpus: Corpus, dialogues: np.ndarray, seen: Observation) -> None:
    for index, dialogue in enumerate(dialogues):
        own, heard = dialogue.system_turn, dialogue.as_heard
        system.write_features(corpus, dialogue.tracker, own, heard, seen.features[index])
        if dialogue.speaker == SYSTEM:
            system.write_mask(corpus, dialogue.tracker, seen.mask[index])


@entry
def script_users(corpus: Corpus, dialogues: np.ndarray) -> None:
    for each in dialogues:
        if each.speaker == USER:
            user.script(each.random, corpus, each.memory, each.system_turn, each.user_turn)


@entry
def word_users(corpus: Corpus, dialogues: np.ndarray, chosen: np.ndarray) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.speaker == USER:
            user.write_turn(corpus, dialogue.memory, chosen[index], dialogue.user_turn)


@entry
def word_systems(corpus: Corpus, dialogues: np.ndarray, chosen: np.ndarray) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.speaker == SYSTEM:
            system.write_turn(corpus, dialogue.tracker, chosen[index], dialogue.system_turn)


@kernel
def _mishear(random: Record, corpus: Corpus, rate: float, said: Record, heard: Record) -> None:
    """A misheard act is lost; or, half the time, a value becomes that of a random row."""
    t.clear(heard, said.intent)
    heard.flags = said.flags
    heard.slots[t.INFORM], heard.slots[t.REQUEST] = said.slots[t.INFORM], said.slots[t.REQUEST]
    for slot in range(MAX_SLOTS):
        heard.facts[slot] = said.facts[slot]
    if rate == 0 or said.intent == NOTHING:
        return
    intent = corpus.intents[said.intent]
    for flag in range(t.GOODBYE):
        heard.flags &= ~((has(said.flags, flag) and uniform(random) < rate) << flag)
    for kind in (t.INFORM, t.REQUEST):
        slots = said.slots[kind]
        while slots:
            slot, slots = lowest(slots), slots & (slots - 1)
            if uniform(random) >= rate:
                continue
            rows = intent.end_row - intent.first_row
            value = corpus.rows[intent.first_row + below(random, rows), slot] if rows else EMPTY
            if kind == t.INFORM and value != EMPTY and uniform(random) < 0.5:
                heard.facts[slot] = value
            else:
                heard.slots[kind] &= ~(1 << slot)


@kernel
def _score(corpus: Corpus, dialogue: Record, step: Step, index: int) -> None:
    done = progress.steps_done(corpus, dialogue.tracker, dialogue.memory, dialogue.judge)
    slips = progress.slips_made(dialogue.judge)
    step.progress[index] += done - dialogue.steps_done
    step.slips[index] += slips - dialogue.slips_made
    dialogue.steps_done, dialogue.slips_made = done, slips


@kernel
def _end(corpus: Corpus, dialogue: Record, verdict: Record) -> None:
    mind, state = dialogue.memory, dialogue.tracker
    complete, is_last = mind.task == NOTHING, mind.finished == dialogue.goal.task_count - 1
    judge.give_verdict(corpus, dialogue.goal, dialogue.judge, complete, verdict)
    verdict.turns = 2 * dialogue.turns
    verdict.goal_voiced = complete or (is_last and mind.opened != 0 and mind.pending == 0)
    served = state.intent == NOTHING or state.offered != 0 or state.notified != 0
    verdict.voiced_met = served and state.open & system.known(corpus, state) == 0


@entry
def take_user_turns(corpus: Corpus, dialogues: np.ndarray, step: Step) -> None:
    """It adds to the progress and slips in `step`."""
    for index, dialogue in enumerate(dialogues):
        if dialogue.speaker != USER:
            continue
        goal, state, said = dialogue.goal, dialogue.tracker, dialogue.user_turn
        dialogue.turns += 1
        if dialogue.turns == dialogue.turn_limit:
            t.clear(said, NOTHING)
            said.flags = 1 << t.GOODBYE
        _mishear(dialogue.random, corpus, dialogue.mishear_rate, said, dialogue.as_heard)
        judge.watch_user(corpus, goal, state, dialogue.judge, said)
        tracker.track_user(corpus, goal, state, dialogue.system_turn, dialogue.as_heard)
        judge.watch_call(corpus, state, dialogue.judge)
        memory.remember(corpus, goal, state, dialogue.memory, said)
        _score(corpus, dialogue, step, index)
        step.lapses[index] = count_bits(said.slots[t.REQUEST]) * count_bits(dialogue.memory.pending)
        step.ended[index] = has(said.flags, t.GOODBYE)
        dialogue.speaker = NOBODY if step.ended[index] else SYSTEM
        if step.ended[index]:
            _end(corpus, dialogue, step.verdicts[index])


@entry
def take_system_turns(corpus: Corpus, dialogues: np.ndarray, step: Step) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.speaker != SYSTEM:
            continue
        goal, state, said = dialogue.goal, dialogue.tracker, dialogue.system_turn
        step.slips[index] = progress.clumsiness(corpus, state, dialogue.memory, said)
        tracker.track_system(corpus, state, said)
        judge.watch_system(corpus, goal, state, dialogue.judge, said)
        memory.hear(corpus, goal, state, dialogue.memory, said)
        _score(corpus, dialogue, step, index)
        step.lapses[index] = count_bits(state.open & system.known(corpus, state))
        dialogue.speaker = USER
