"""MultiWOZ as ConvLab-2 plays it, with the way from there to the simulator."""

import copy
from functools import cached_property, partial

import numpy as np

from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.compiled import code_digest
from ppo_tuner.dialogue.convlab.basic.logs import read_demonstrations
from ppo_tuner.dialogue.convlab.basic.rules import RulePolicy
from ppo_tuner.dialogue.convlab.basic.text_tracker import TextTracker
from ppo_tuner.dialogue.convlab.basic.view import BasicView
from ppo_tuner.dialogue.convlab.bridge.world import BridgedWorld
from ppo_tuner.dialogue.convlab.simulator.batch import LAYOUTS, MultiWozBatch
from ppo_tuner.dialogue.convlab.simulator.dialogues import (
    AGENDA_USER,
    DIALOGUE,
    LEARNED_USER,
    pick_goals,
)
from ppo_tuner.dialogue.convlab.users.logs import read_users
from ppo_tuner.dialogue.data.multiwoz.dataset import MultiWoz
from ppo_tuner.dialogue.data.multiwoz.goal import GOAL
from ppo_tuner.dialogue.data.multiwoz.sampler import draw_goals
from ppo_tuner.dialogue.environment import (
    LOGGED,
    SPLITS,
    SYSTEM,
    Actor,
    Demonstrations,
    Rates,
    TwoAgentEnvironment,
    World,
)
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.simulation.features import LAYOUT
from ppo_tuner.dialogue.simulation.records import new_dialogues
from ppo_tuner.dialogue.simulation.sides import ScriptedUserEnvironment, both_sides
from ppo_tuner.dialogue.simulation.world import find_view
from ppo_tuner.dialogue.stored import VIEWS
from ppo_tuner.dialogue.stored.multiwoz_full import MultiWozFull
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import Arrays, cached


class ConvLabWorld:
    """The `World` of the agenda user, ConvLab-2's evaluator and the basic layout."""

    views = BasicView(), MultiWozFull(), *VIEWS
    first_version, cloning_epochs = 1, 16
    mixes_services = mixes_users = True
    mishearing = Mishearing.MEASURED  # of the worlds that have the simulator's tracker

    def __init__(self, dataset: MultiWoz) -> None:
        self.dataset, self.db, self.lexicon = dataset, dataset.db, dataset.lexicon
        self.origin, self.group_names = dataset.origin, dataset.group_names
        self.tuning_split, self.final_split = dataset.tuning_split, dataset.final_split

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        is_other = layout == LAYOUT or find_view(self.views[1:], layout)
        return BridgedWorld(self, realistic_share, layout) if realistic_share or is_other else self

    def with_mishearing(self, mishearing: Mishearing) -> "ConvLabWorld":
        world = copy.copy(self)
        world.mishearing = mishearing
        return world

    def layout(self, role: str = SYSTEM) -> Layout:
        return LAYOUTS[role]

    def batch(self, user_kind: int, split: str, seeds: np.ndarray, rates: Rates) -> MultiWozBatch:
        if split == LOGGED and user_kind == LEARNED_USER:
            goals = partial(pick_goals, self._users["goals"].view(GOAL))
        elif split in SPLITS:
            goals = partial(draw_goals, self.db, self.dataset.frequencies, SPLITS.index(split))
        else:
            raise InputError(f"The split is {split!r}. Give one of {', '.join(SPLITS)}.")
        dialogues = new_dialogues(DIALOGUE, seeds, rates)
        dialogues["user_kind"] = user_kind
        return MultiWozBatch(self.db, self.lexicon, goals, dialogues)

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0
    ) -> ScriptedUserEnvironment:
        return ScriptedUserEnvironment(self.batch(AGENDA_USER, split, seeds, mishear_rate))

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        return both_sides(self.batch(LEARNED_USER, split, seeds, mishear_rate))

    def scripted_system(self) -> Actor:
        return RulePolicy()

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        if role != SYSTEM:
            return Demonstrations(*(self._users[field] for field in Demonstrations._fields))
        source, name, content = self.dataset.log_file
        start = TextTracker(self.db, self.lexicon)
        key = (content, self.origin, code_digest(__file__))
        arrays = cached(
            "demonstrations", key, lambda: read_demonstrations(source, name, start)._asdict()
        )
        return Demonstrations(**arrays)

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        return self.dataset.training_fingerprint(with_demonstrations)

    @cached_property
    def _users(self) -> Arrays:
        source, name, content = self.dataset.log_file
        key = content, self.origin, code_digest(__file__)
        return cached("users", key, lambda: read_users(source, name, self.db, self.lexicon))
