"""The record of one dialogue, and the compiled loop that plays a batch of them with either user."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, below, entry, kernel
from ppo_tuner.dialogue.convlab.basic.actions import write_mask, write_turn
from ppo_tuner.dialogue.convlab.basic.features import write_features
from ppo_tuner.dialogue.convlab.basic.hearing import mishear
from ppo_tuner.dialogue.convlab.basic.tracker import (
    TRACKER,
    start_tracker,
    track_system,
    track_user,
)
from ppo_tuner.dialogue.convlab.simulator import progress
from ppo_tuner.dialogue.convlab.simulator.judge import (
    JUDGE,
    give_verdict,
    start_judge,
    watch_system,
    watch_user,
)
from ppo_tuner.dialogue.convlab.simulator.turn import ACTS
from ppo_tuner.dialogue.convlab.users import learned, scripted
from ppo_tuner.dialogue.data.multiwoz.database import Database
from ppo_tuner.dialogue.data.multiwoz.goal import GOAL
from ppo_tuner.dialogue.data.multiwoz.ontology import TAXI
from ppo_tuner.dialogue.environment import Observation, Step
from ppo_tuner.dialogue.simulation.records import (
    COMMON_FIELDS,
    ENDED,
    NEW,
    SYSTEM_TURN,
    USER_TURN,
    pick_goal,
    report_totals,
)

# The kinds of user. The caller chooses a learned user's acts.
AGENDA_USER, LEARNED_USER = range(2)

DIALOGUE = np.dtype(
    [
        *COMMON_FIELDS,
        ("user_kind", np.int64),
        ("goal", GOAL),
        ("judge", JUDGE),
        ("tracker", TRACKER),
        ("user", scripted.USER),
        ("system_turn", ACTS),
        ("user_turn", ACTS),
        ("as_heard", ACTS),
        ("memory", learned.MEMORY),
    ],
    align=True,
)


@entry
def pick_goals(goals: np.ndarray, dialogues: np.ndarray, indices: np.ndarray) -> None:
    for index in indices:
        pick_goal(goals, dialogues[index])


@kernel
def begin(db: Database, dialogue: Record) -> None:
    """Ready all parts for `dialogue.goal`. Nobody has spoken yet."""
    if dialogue.user_kind == LEARNED_USER:
        learned.start_memory(dialogue.goal, dialogue.user, dialogue.memory)
    else:
        scripted.start_user(dialogue.random, dialogue.goal, dialogue.user)
    start_tracker(db, dialogue.tracker)
    dialogue.tracker.first_match[TAXI] = below(dialogue.random, db.size[TAXI])
    start_judge(dialogue.judge)
    dialogue.system_turn.count = dialogue.mistakes = 0
    dialogue.phase, dialogue.progress = USER_TURN, 0.0


@kernel
def _report(db: Database, dialogue: Record, step: Step, index: int) -> None:
    goal, judge = dialogue.goal, dialogue.judge
    done = progress.total_progress(db, goal, dialogue.user, dialogue.tracker, judge)
    report_totals(dialogue, done, progress.total_mistakes(db, goal, judge), step, index)


@kernel
def deliver_system_turn(db: Database, dialogue: Record, step: Step, index: int) -> None:
    """Bring `dialogue.system_turn` to the judge and the tracker, and let the user speak next."""
    tracker, said = dialogue.tracker, dialogue.system_turn
    watch_system(db, dialogue.judge, said)
    track_system(tracker, said)
    dialogue.phase = USER_TURN
    if dialogue.user_kind == LEARNED_USER:  # any other replies in this step, and reports then
        learned.hear(dialogue.goal, dialogue.user, dialogue.memory, said)
        step.role_errors[index] = progress.ignored_requests(tracker)
        _report(db, dialogue, step, index)


@kernel
def _play_system(db: Database, dialogue: Record, acts: np.ndarray, step: Step, index: int) -> None:
    write_turn(db, dialogue.tracker, acts[index], dialogue.system_turn)
    step.mistakes[index] = progress.style_mistakes(dialogue.tracker, dialogue.system_turn)
    deliver_system_turn(db, dialogue, step, index)


@kernel
def _play_user(db: Database, dialogue: Record, acts: np.ndarray, step: Step, index: int) -> None:
    goal, user, memory, said = dialogue.goal, dialogue.user, dialogue.memory, dialogue.user_turn
    is_learned = dialogue.user_kind == LEARNED_USER
    if is_learned:
        leaves = learned.respond(goal, user, memory, acts[index], said)
        step.role_errors[index] = 0 if leaves else learned.premature_requests(memory)
    else:
        leaves = scripted.respond(dialogue.random, goal, user, dialogue.system_turn, said)
    watch_user(dialogue.judge, said)
    mishear(dialogue.random, db, dialogue.mishear_rate, said, dialogue.as_heard)
    track_user(db, dialogue.tracker, dialogue.as_heard)
    _report(db, dialogue, step, index)
    dialogue.phase = ENDED if leaves else SYSTEM_TURN
    if leaves:
        step.ended[index], verdict = True, step.verdicts[index]
        give_verdict(db, goal, user, dialogue.judge, verdict)
        if is_learned:
            verdict.goal_voiced = learned.all_voiced(memory)
            verdict.voiced_met = progress.voiced_met(dialogue.tracker, dialogue.judge)


@entry
def advance(
    db: Database,
    dialogues: np.ndarray,
    phase: int,
    system_acts: np.ndarray,
    user_acts: np.ndarray,
    step: Step,
) -> None:
    """Play each dialogue that is in `phase` until it ends, or needs the caller's next acts.

    Only the acts of that phase are read. The system's come from `pack_acts`.
    """
    for index, dialogue in enumerate(dialogues):
        if dialogue.phase != phase:
            continue
        if phase == NEW:
            begin(db, dialogue)
        elif phase == SYSTEM_TURN:
            _play_system(db, dialogue, system_acts, step, index)
        if phase == USER_TURN or dialogue.user_kind != LEARNED_USER:
            _play_user(db, dialogue, user_acts, step, index)


@entry
def show_systems(dialogues: np.ndarray, obs: Observation) -> None:
    for index, dialogue in enumerate(dialogues):
        write_features(dialogue.tracker, obs.features[index])
        # With a scripted user, a dialogue's last observation has a mask too, for Gymnasium.
        if dialogue.phase == SYSTEM_TURN or dialogue.user_kind != LEARNED_USER:
            write_mask(dialogue.tracker, obs.mask[index])


@entry
def show_users(dialogues: np.ndarray, obs: Observation) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.phase == USER_TURN:
            learned.write_features(dialogue.user, dialogue.memory, obs.features[index])
            learned.write_mask(dialogue.goal, dialogue.user, dialogue.memory, obs.mask[index])
