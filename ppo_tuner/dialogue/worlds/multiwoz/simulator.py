"""Plays a batch of dialogues between a system and the agenda user."""

import numpy as np

from ppo_tuner.dialogue.environment import SPLITS, Observation, Step, check_acts
from ppo_tuner.dialogue.worlds.compiled import (
    RANDOM,
    Record,
    below,
    clear_places,
    entry,
    kept,
    kernel,
    mix,
)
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
from ppo_tuner.dialogue.worlds.multiwoz.progress import clumsiness, slips_made, steps_done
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
from ppo_tuner.errors import InputError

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
def start_system(db: Database, dialogue: Record) -> None:
    start_tracker(db, dialogue.tracker)
    dialogue.tracker.first_match[TAXI] = below(dialogue.random, db.size[TAXI])
    start_judge(dialogue.judge)
    dialogue.system_turn.count = 0


@kernel
def begin(db: Database, dialogue: Record) -> None:
    """Ready all parts for `dialogue.goal`. Nobody has spoken yet."""
    start_user(dialogue.random, dialogue.goal, dialogue.user)
    start_system(db, dialogue)


@kernel
def pass_on(db: Database, dialogue: Record) -> None:
    """Bring the user's turn to the judge and the tracker."""
    watch_user(dialogue.judge, dialogue.user_turn)
    mishear(dialogue.random, db, dialogue.mishear_rate, dialogue.user_turn, dialogue.as_heard)
    track_user(db, dialogue.tracker, dialogue.as_heard)


@kernel
def take_stock(db: Database, dialogue: Record) -> None:
    goal, judge = dialogue.goal, dialogue.judge
    dialogue.steps_done = steps_done(db, goal, dialogue.user, dialogue.tracker, judge)
    dialogue.slips_made = slips_made(db, goal, judge)


@kernel
def play_user(db: Database, dialogue: Record) -> None:
    respond(dialogue.random, dialogue.goal, dialogue.user, dialogue.system_turn, dialogue.user_turn)
    pass_on(db, dialogue)
    take_stock(db, dialogue)


@kernel
def play_exchange(db: Database, dialogue: Record) -> None:
    """Say `dialogue.system_turn`, and take the user's reply."""
    watch_system(db, dialogue.judge, dialogue.system_turn)
    track_system(dialogue.tracker, dialogue.system_turn)
    play_user(db, dialogue)


@kernel
def reseed(dialogue: Record) -> None:
    dialogue.random.state = mix(dialogue.seed, 1)
    dialogue.seed = mix(dialogue.seed, 2)


@entry
def draw_goals(
    db: Database, frequencies: Frequencies, split: int, dialogues: np.ndarray, places: np.ndarray
) -> None:
    for place in places:
        reseed(dialogues[place])
        draw_goal(dialogues[place].random, db, frequencies, split, dialogues[place].goal)


@entry
def _step_all(db: Database, dialogues: np.ndarray, packed: np.ndarray, step: Step) -> None:
    for index, dialogue in enumerate(dialogues):
        if has_left(dialogue.user):
            continue
        done, slips = dialogue.steps_done, dialogue.slips_made
        write_turn(db, dialogue.tracker, packed[index], dialogue.system_turn)
        clumsy = clumsiness(dialogue.tracker, dialogue.system_turn)
        play_exchange(db, dialogue)
        step.progress[index] = dialogue.steps_done - done
        step.slips[index] = dialogue.slips_made - slips + clumsy
        if has_left(dialogue.user):
            step.ended[index] = True
            give_verdict(db, dialogue.goal, dialogue.user, dialogue.judge, step.verdicts[index])


@entry
def _observe_all(db: Database, dialogues: np.ndarray, fresh: np.ndarray, seen: Observation) -> None:
    for index, dialogue in enumerate(dialogues):
        if fresh[index]:
            begin(db, dialogue)
            play_user(db, dialogue)
        write_features(dialogue.tracker, seen.features[index])
        write_mask(dialogue.tracker, seen.mask[index])


def new_dialogues(seeds: np.ndarray, mishear_rate: float) -> np.ndarray:
    dialogues = np.zeros(len(seeds), DIALOGUE)
    dialogues["seed"], dialogues["mishear_rate"] = seeds, mishear_rate
    return dialogues


def split_number(split: str) -> int:
    if split not in SPLITS:
        raise InputError(f"The split is {split!r}. Give one of {', '.join(SPLITS)}.")
    return SPLITS.index(split)


def blank_observation(size: int) -> Observation:
    features = np.zeros((size, len(FEATURE_NAMES)), bool)
    return Observation(features, np.zeros((size, len(ACT_NAMES)), bool))


class Simulator:
    """An `environment.Restartable`."""

    def __init__(
        self,
        db: Database,
        frequencies: Frequencies,
        split: str,
        seeds: np.ndarray,
        mishear_rate: float,
    ) -> None:
        self._db, self._frequencies, self._split = db, frequencies, split_number(split)
        self.dialogues = new_dialogues(seeds, mishear_rate)
        # An empty agenda means that the user has left, so the first look starts them all.
        self._agenda_sizes = self.dialogues["user"]["agenda"]["stack"]["count"]

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        size = len(self.dialogues)
        fresh, seen = (self._agenda_sizes == 0) & ~kept(keep, size), blank_observation(size)
        draw_goals(self._db, self._frequencies, self._split, self.dialogues, np.flatnonzero(fresh))
        _observe_all(self._db, self.dialogues, fresh, seen)
        return seen

    def step(self, chosen: np.ndarray) -> Step:
        check_acts(chosen, len(self.dialogues), len(ACT_NAMES))
        step = Step.blank(len(self.dialogues))
        _step_all(self._db, self.dialogues, pack_acts(chosen), step)
        return step

    def restart(self, places: np.ndarray, seeds: np.ndarray) -> None:
        clear_places(self.dialogues, places, seeds)
