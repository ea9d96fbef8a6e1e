"""One dialogue between a system of the full layout and a user outside the simulator."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.acts import Act, Topic
from ppo_tuner.dialogue.environment import SYSTEM, Actor
from ppo_tuner.dialogue.worlds.batch import blank_observation
from ppo_tuner.dialogue.worlds.confidence import CERTAIN
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.clock import read_time
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import UNLISTED, Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.realistic import dialogues as loop
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import LAYOUT
from ppo_tuner.dialogue.worlds.multiwoz.realistic.plain import as_acts, code_user_act
from ppo_tuner.dialogue.worlds.multiwoz.turn import MAX_ACTS
from ppo_tuner.errors import InputError

_TIME_SLOTS = [o.SLOT_NAMES[slot] for slot in (o.TIME, o.LEAVE_AT, o.ARRIVE_BY)]


class FullSession:
    """A `Session` in which every act is certain."""

    def __init__(self, db: Database, lexicon: Lexicon, system: Actor) -> None:
        self.topic: Topic | None = None
        self._db, self._lexicon, self._system = db, lexicon, system
        self._states = np.zeros(1, loop.STATE)
        self._given: dict[tuple[str | None, str | None], str | None] = {}
        loop.start_trackers(db, self._states)

    def respond(self, acts: Sequence[Act]) -> list[Act]:
        if len(acts) > MAX_ACTS:
            raise InputError(f"A turn has {len(acts)} acts. Give at most {MAX_ACTS}.")
        heard, only = self._states[0]["heard"], np.zeros(1, np.int64)
        heard["acts"]["count"], heard["confidences"] = len(acts), CERTAIN
        for nth, act in enumerate(acts):
            heard["acts"]["items"][nth] = self._hear(act)
        loop.track_users(self._db, self._states, only)
        obs = blank_observation(LAYOUT, 1)
        loop.show_systems(self._states, obs)
        loop.play_systems(self._db, self._states, only, self._system(obs) & obs.mask)
        reply = as_acts(self._lexicon, self._states[0]["said"], SYSTEM)
        return [self._in_users_words(act) for act in reply]

    def _hear(self, act: Act) -> tuple[int, int, int, int]:
        if act.service:
            self.topic = Topic(act.service)
        if act.slot in _TIME_SLOTS and act.value:
            act = act._replace(value=read_time(act.value) or act.value)
        if act.kind == "inform":
            self._given[act.service, act.slot] = act.value
        return code_user_act(self._lexicon, act)

    def _in_users_words(self, act: Act) -> Act:
        """All values that the data lacks share one code, so one is read back as it was given."""
        if act.value != self._lexicon.text(UNLISTED):
            return act
        return act._replace(value=self._given[act.service, act.slot])
