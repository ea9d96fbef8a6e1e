"""One database, ready to play dialogues on."""

import hashlib
import json
from functools import cached_property, partial

import numpy as np

from ppo_tuner.dialogue.environment import LOGGED, SYSTEM, Actor, Demonstrations, Duet, Origin
from ppo_tuner.dialogue.worlds.compiled import code_digest
from ppo_tuner.dialogue.worlds.multiwoz import humans, memory
from ppo_tuner.dialogue.worlds.multiwoz.database import build_database
from ppo_tuner.dialogue.worlds.multiwoz.duet import SystemSide, UserSide, pick_goals
from ppo_tuner.dialogue.worlds.multiwoz.features import FEATURE_NAMES
from ppo_tuner.dialogue.worlds.multiwoz.files import read_tables
from ppo_tuner.dialogue.worlds.multiwoz.frequencies import load_frequencies
from ppo_tuner.dialogue.worlds.multiwoz.goal import GOAL
from ppo_tuner.dialogue.worlds.multiwoz.human_users import read_users
from ppo_tuner.dialogue.worlds.multiwoz.listener import Listener
from ppo_tuner.dialogue.worlds.multiwoz.ontology import DOMAIN_NAMES, DOMAINS
from ppo_tuner.dialogue.worlds.multiwoz.scripted import Scripted
from ppo_tuner.dialogue.worlds.multiwoz.simulator import (
    Simulator,
    draw_goals,
    new_dialogues,
    split_number,
)
from ppo_tuner.dialogue.worlds.multiwoz.town import build_town
from ppo_tuner.dialogue.worlds.multiwoz.values import Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.vocabulary import ACT_NAMES
from ppo_tuner.dialogue.worlds.source import Source
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import Arrays, cached

# Raise it when a change to the user, tracker, judge or goals changes a policy's scores.
SIMULATOR_VERSION = 1
TOWN = "the built-in town"


class MultiWozWorld:
    """An `environment.World`."""

    feature_names = FEATURE_NAMES
    act_names = ACT_NAMES
    group_names: tuple[str, ...] = DOMAIN_NAMES[:DOMAINS]
    user_feature_names, user_act_names = memory.FEATURE_NAMES, memory.ACT_NAMES
    tuning_split, final_split = "dev", "test"
    cloning_epochs = 16

    def __init__(self, source: Source | None) -> None:
        """With no source, the built-in town."""
        self.source = source
        tables = read_tables(source) if source else build_town()
        fingerprint = hashlib.sha256(json.dumps(tables, sort_keys=True).encode()).hexdigest()
        name = "MultiWOZ" if source else TOWN
        self.origin = Origin("multiwoz", SIMULATOR_VERSION, name, fingerprint[:16])
        self.lexicon = Lexicon()
        self.db = build_database(tables, self.lexicon)
        self._frequencies = load_frequencies()

    def environment(self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0) -> Simulator:
        return Simulator(self.db, self._frequencies, split, seeds, mishear_rate)

    def duet(self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0) -> Duet:
        if split == LOGGED:
            set_goals = partial(pick_goals, self._users["goals"].view(GOAL))
        else:
            set_goals = partial(draw_goals, self.db, self._frequencies, split_number(split))
        user = UserSide(self.db, new_dialogues(seeds, mishear_rate), set_goals)
        return Duet(user, SystemSide(user))

    def scripted_system(self) -> Actor:
        return Scripted()

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        if role != SYSTEM:
            return Demonstrations(*(self._users[field] for field in Demonstrations._fields))
        source, name, key = self._logs
        start = Listener(self.db, self.lexicon)
        arrays = cached(
            "demonstrations",
            (*key, code_digest(__file__)),
            lambda: humans.read_demonstrations(source, name, start)._asdict(),
        )
        return Demonstrations(**arrays)

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        if not with_demonstrations:
            return None
        _, _, (content, _) = self._logs
        return content[:16]

    @cached_property
    def _logs(self) -> tuple[Source, str, tuple[str, Origin]]:
        """Where the human dialogues are, and a key for what is made of them."""
        if self.source is None:
            raise InputError(
                f"Cloning needs human dialogues, and {TOWN} has none. Get some with "
                "`ppo-tuner data fetch multiwoz` or `sgd`, and name them with --data."
            )
        name = humans.choose_file(self.source)
        content = hashlib.sha256(self.source.read(name, humans.LIMIT)).hexdigest()
        return self.source, name, (content, self.origin)

    @cached_property
    def _users(self) -> Arrays:
        source, name, key = self._logs
        return cached(
            "users",
            (*key, code_digest(__file__)),
            lambda: read_users(source, name, self.db, self.lexicon),
        )
