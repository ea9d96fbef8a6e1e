"""Plays a batch of dialogues between a system and the agenda user."""

import numpy as np

from ppo_tuner.dialogue.environment import SPLITS, VERDICT, Observation, Step
from ppo_tuner.dialogue.worlds.compiled import RANDOM, Record, below, entry, kernel, mix
from ppo_tuner.dialogue.worlds.multiwoz.acts import ACTS
from ppo_tuner.dialogue.worlds.multiwoz.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.features import FEATURE_NAMES, write_features
from ppo_tuner.dialogue.worlds.multiwoz.frequencies import Frequencies
from ppo_tuner.dialogue.worlds.multiwoz.goal import GOAL
from ppo_tuner.dialogue.worlds.multiwoz.hearing import mishear
from ppo_tuner.dialogue.worlds.multiwoz.judge import (
    JUDGE,
    give_verdict,
    start_judge,
    watch_system,
    watch_user,
)
from ppo_tuner.dialogue.worlds.multiwoz.ontology import TAXI
from ppo_tuner.dialogue.worlds.multiwoz.progress import slips_made, steps_done
from ppo_tuner.dialogue.worlds.multiwoz.sampler import draw_goal
from ppo_tuner.dialogue.worlds.multiwoz.tracker import (
    TRACKER,
    start_tracker,
    track_system,
    track_user,
)
from ppo_tuner.dialogue.worlds.multiwoz.user import USER, has_left, respond, start_user
from ppo_tuner.dialogue.worlds.multiwoz.vocabulary import (
    ACT_NAMES,
    pack_acts,
    write_mask,
    write_turn,
)

DIALOGUE = np.dtype(
    [
        ("seed", np.uint64),  # of the next dialogue in this place
        ("random", RANDOM),
        ("mishear_rate", np.float64),
        ("steps_done", np.int64),
        ("slips_made", np.int64),
        ("goal", GOAL),
        ("judge", JUDGE),
        ("tracker", TRACKER),
        ("user", USER),
        ("system_turn", ACTS),
        ("user_turn", ACTS),
        ("as_heard", ACTS),
    ],
    align=True,
)


@kernel
def begin(db: Database, dialogue: Record) -> None:
    """Ready all parts for `dialogue.goal`. Nobody has spoken yet."""
    start_user(dialogue.random, dialogue.goal, dialogue.user)
    start_tracker(db, dialogue.tracker)
    dialogue.tracker.first_match[TAXI] = below(dialogue.random, db.size[TAXI])
    start_judge(dialogue.judge)
    dialogue.system_turn.count = 0


@kernel
def play_user(db: Database, dialogue: Record) -> None:
    goal, user = dialogue.goal, dialogue.user
    respond(dialogue.random, goal, user, dialogue.system_turn, dialogue.user_turn)
    watch_user(dialogue.judge, dialogue.user_turn)
    mishear(dialogue.random, db, dialogue.mishear_rate, dialogue.user_turn, dialogue.as_heard)
    track_user(db, dialogue.tracker, dialogue.as_heard)
    dialogue.steps_done = steps_done(db, goal, user, dialogue.judge)
    dialogue.slips_made = slips_made(db, goal, dialogue.judge)


@kernel
def play_exchange(db: Database, dialogue: Record) -> None:
    """Say `dialogue.system_turn`, and take the user's reply."""
    watch_system(db, dialogue.judge, dialogue.system_turn)
    track_system(dialogue.tracker, dialogue.system_turn)
    play_user(db, dialogue)


@kernel
def _restart(db: Database, frequencies: Frequencies, split: int, dialogue: Record) -> None:
    dialogue.random.state = mix(dialogue.seed, 1)
    dialogue.seed = mix(dialogue.seed, 2)
    draw_goal(dialogue.random, db, frequencies, split, dialogue.goal)
    begin(db, dialogue)
    play_user(db, dialogue)


@entry
def _step_all(db: Database, dialogues: np.ndarray, packed: np.ndarray, step: Step) -> None:
    for index, dialogue in enumerate(dialogues):
        if has_left(dialogue.user):
            continue
        done, slips = dialogue.steps_done, dialogue.slips_made
        write_turn(db, dialogue.tracker, packed[index], dialogue.system_turn)
        play_exchange(db, dialogue)
        step.progress[index] = dialogue.steps_done - done
        step.slips[index] = dialogue.slips_made - slips
        if has_left(dialogue.user):
            step.ended[index] = True
            give_verdict(db, dialogue.goal, dialogue.user, dialogue.judge, step.verdicts[index])


@entry
def _observe_all(
    db: Database,
    frequencies: Frequencies,
    split: int,
    dialogues: np.ndarray,
    keep: np.ndarray,
    seen: Observation,
) -> None:
    for index, dialogue in enumerate(dialogues):
        if has_left(dialogue.user) and not keep[index]:
            _restart(db, frequencies, split, dialogue)
        write_features(dialogue.tracker, seen.features[index])
        write_mask(dialogue.tracker, seen.mask[index])


class Simulator:
    """An `environment.Environment`."""

    def __init__(
        self,
        db: Database,
        frequencies: Frequencies,
        split: str,
        seeds: np.ndarray,
        mishear_rate: float,
    ) -> None:
        self._db, self._frequencies, self._split = db, frequencies, SPLITS.index(split)
        # An empty agenda means that the user has left, so the first look starts them all.
        self.dialogues = np.zeros(len(seeds), DIALOGUE)
        self.dialogues["seed"], self.dialogues["mishear_rate"] = seeds, mishear_rate

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        size = len(self.dialogues)
        kept = np.zeros(size, bool)
        if keep is not None:
            kept[:] = keep
        seen = Observation(
            features=np.zeros((size, len(FEATURE_NAMES)), bool),
            mask=np.empty((size, len(ACT_NAMES)), bool),
        )
        _observe_all(self._db, self._frequencies, self._split, self.dialogues, kept, seen)
        return seen

    def step(self, chosen: np.ndarray) -> Step:
        size = len(self.dialogues)
        # Kernels check no bounds.
        if chosen.shape != (size, len(ACT_NAMES)):
            raise ValueError(f"Acts have shape {chosen.shape}; give {(size, len(ACT_NAMES))}.")
        step = Step(
            ended=np.zeros(size, bool),
            verdicts=np.zeros(size, VERDICT),
            progress=np.zeros(size, np.float32),
            slips=np.zeros(size, np.float32),
        )
        _step_all(self._db, self.dialogues, pack_acts(chosen), step)
        return step
