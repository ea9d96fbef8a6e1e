"""One database, ready to play dialogues on."""

import hashlib
import json
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from ppo_tuner.dialogue.compiled import code_digest
from ppo_tuner.dialogue.environment import (
    LOGGED,
    SPLITS,
    SYSTEM,
    Actor,
    Demonstrations,
    Origin,
    Rates,
    TwoAgentEnvironment,
    World,
)
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.serving import Backend
from ppo_tuner.dialogue.worlds.batch import ScriptedUserEnvironment, both_sides
from ppo_tuner.dialogue.worlds.habits import load_population
from ppo_tuner.dialogue.worlds.multiwoz.batch import LAYOUTS, GoalSource, MultiWozBatch
from ppo_tuner.dialogue.worlds.multiwoz.data import system_logs
from ppo_tuner.dialogue.worlds.multiwoz.data.database import build_database
from ppo_tuner.dialogue.worlds.multiwoz.data.files import read_tables
from ppo_tuner.dialogue.worlds.multiwoz.data.frequencies import load_frequencies
from ppo_tuner.dialogue.worlds.multiwoz.data.ontology import DOMAIN_NAMES, DOMAINS
from ppo_tuner.dialogue.worlds.multiwoz.data.town import build_town
from ppo_tuner.dialogue.worlds.multiwoz.data.user_logs import read_users
from ppo_tuner.dialogue.worlds.multiwoz.data.values import Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import (
    AGENDA_USER,
    DIALOGUE,
    LEARNED_USER,
    draw_goals,
    pick_goals,
)
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import LAYOUT as FULL_LAYOUT
from ppo_tuner.dialogue.worlds.multiwoz.realistic.world import RealisticWorld
from ppo_tuner.dialogue.worlds.multiwoz.serving.responder import MultiWozResponder
from ppo_tuner.dialogue.worlds.multiwoz.system.lookup import Lookup
from ppo_tuner.dialogue.worlds.multiwoz.system.rules import RulePolicy
from ppo_tuner.dialogue.worlds.multiwoz.system.text_tracker import TextTracker
from ppo_tuner.dialogue.worlds.multiwoz.user.goal import GOAL
from ppo_tuner.dialogue.worlds.records import new_dialogues
from ppo_tuner.dialogue.worlds.source import Source
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import Arrays, cached

# Raise it when a change to the user, tracker, judge or goals changes a policy's scores.
SIMULATOR_VERSION = 1
TOWN = "the built-in town"


class MultiWozWorld:
    """The `World` of MultiWOZ's seven domains, on one database."""

    group_names: tuple[str, ...] = DOMAIN_NAMES[:DOMAINS]
    mixes_services = mixes_users = True
    tuning_split, final_split = "dev", "test"
    cloning_epochs = 16

    def __init__(self, source: Source | None) -> None:
        """Read the database from `source`, or without one build the town."""
        self.source = source
        tables = read_tables(source) if source else build_town()
        fingerprint = hashlib.sha256(json.dumps(tables, sort_keys=True).encode()).hexdigest()
        name = "MultiWOZ" if source else TOWN
        self.origin = Origin("multiwoz", SIMULATOR_VERSION, name, fingerprint[:16])
        self.lexicon = Lexicon()
        self.db = build_database(tables, self.lexicon)
        self._frequencies = load_frequencies()
        # The registry adds those in which another simulator plays on this data.
        self.other_layouts: dict[Layout, Callable[[MultiWozWorld, Layout], World]] = {}

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        if realistic_share and layout in self.other_layouts:
            return self.other_layouts[layout](self, layout)
        is_full = layout == FULL_LAYOUT if layout else realistic_share > 0
        if not (is_full or realistic_share):
            return self
        return RealisticWorld(self, load_population(), realistic_share, is_full=is_full)

    def layout(self, role: str = SYSTEM) -> Layout:
        return LAYOUTS[role]

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0
    ) -> ScriptedUserEnvironment:
        goals = self.sampled_goals(split)
        return ScriptedUserEnvironment(self._batch(AGENDA_USER, goals, seeds, mishear_rate))

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        goals = self.logged_goals() if split == LOGGED else self.sampled_goals(split)
        return both_sides(self._batch(LEARNED_USER, goals, seeds, mishear_rate))

    def sampled_goals(self, split: str) -> GoalSource:
        if split not in SPLITS:
            raise InputError(f"The split is {split!r}. Give one of {', '.join(SPLITS)}.")
        return partial(draw_goals, self.db, self._frequencies, SPLITS.index(split))

    def logged_goals(self) -> GoalSource:
        return partial(pick_goals, self._users["goals"].view(GOAL))

    def _batch(
        self, user_kind: int, goals: GoalSource, seeds: np.ndarray, mishear_rate: Rates
    ) -> MultiWozBatch:
        dialogues = new_dialogues(DIALOGUE, seeds, mishear_rate)
        dialogues["user_kind"] = user_kind
        return MultiWozBatch(self.db, self.lexicon, goals, dialogues)

    def responder(self, system: Actor, split: str, backend: Backend | None) -> MultiWozResponder:
        return MultiWozResponder(self.db, self.lexicon, system, backend, is_full=False)

    def text_tracker(self) -> TextTracker:
        """Return the tracker of a new dialogue that is held in ConvLab-2's text format."""
        return TextTracker(self.db, self.lexicon)

    def lookup(self) -> Lookup:
        """Return a new dialogue's view of the database, for ConvLab-2's own weights."""
        return Lookup(self.db, self.lexicon)

    def scripted_system(self) -> Actor:
        return RulePolicy()

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        if role != SYSTEM:
            return Demonstrations(*(self._users[field] for field in Demonstrations._fields))
        source, name, key = self._logs
        arrays = cached(
            "demonstrations",
            (*key, code_digest(__file__)),
            lambda: system_logs.read_demonstrations(source, name, self.text_tracker())._asdict(),
        )
        return Demonstrations(**arrays)

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        if not with_demonstrations:
            return None
        _, _, (content, _) = self._logs
        return content[:16]

    @cached_property
    def _logs(self) -> tuple[Source, str, tuple[str, Origin]]:
        """Return where the human dialogues are, and a key for what is made of them."""
        if self.source is None:
            raise InputError(
                f"Cloning needs human dialogues, and {TOWN} has none. Get some with "
                "`ppo-tuner data fetch multiwoz` or `sgd`, and name them with --data."
            )
        name = system_logs.choose_file(self.source)
        content = hashlib.sha256(self.source.read(name, system_logs.LIMIT)).hexdigest()
        return self.source, name, (content, self.origin)

    @cached_property
    def _users(self) -> Arrays:
        source, name, key = self._logs
        return cached(
            "users",
            (*key, code_digest(__file__)),
            lambda: read_users(source, name, self.db, self.lexicon),
        )
