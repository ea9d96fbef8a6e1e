"""ConvLab-2's states and acts as the inputs and outputs of our policies."""

from typing import Any, Protocol, TypeAlias

import numpy as np

from ppo_tuner.dialogue.convlab.basic.text_tracker import TextActs, TextTracker
from ppo_tuner.dialogue.convlab.bridge.text_tracker import BridgedTextTracker
from ppo_tuner.dialogue.convlab.world import ConvLabWorld
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.simulation.world import find_view

State: TypeAlias = dict[str, Any]


class Vector(Protocol):
    """Converts ConvLab-2's states and acts to and from one kind of policy's vectors."""

    state_dim: int
    da_dim: int

    def state_vectorize(self, state: State) -> np.ndarray:
        """Return the policy's input. Calling it again for the same turn gives the same."""

    def action_vectorize(self, action: TextActs) -> np.ndarray: ...

    def action_devectorize(self, action_vec: np.ndarray) -> list[list[str]]:
        """Return acts with the values that fit the state last vectorised."""

    def restart(self) -> None:
        """A new dialogue begins."""

    def end_turn(self, said: TextActs) -> None:
        """The system has answered the state last vectorised."""


def acts_in(state: State, key: str) -> TextActs:
    """A pipeline with no act-level user leaves text there, or nothing."""
    acts = state.get(key)
    return acts if isinstance(acts, list | tuple) else []


def says_bye(user: TextActs) -> bool:
    return any(act[0].lower() == "bye" for act in user)


class TrackedVector:
    """The `Vector` for our policies: the features, then the mask, of the dialogue so far."""

    def __init__(self, world: ConvLabWorld, layout: Layout) -> None:
        self._start: TextTracker | BridgedTextTracker = (
            TextTracker(world.db, world.lexicon)
            if layout == world.layout()
            else BridgedTextTracker(world.dataset, find_view(world.views, layout))
        )
        self.da_dim = len(layout.act_names)
        self.state_dim = len(layout.feature_names) + self.da_dim
        self.restart()

    def restart(self) -> None:
        self._past = self._present = self._start
        self._said: TextActs = []
        self._over = False

    def end_turn(self, said: TextActs) -> None:
        self._past, self._said = self._present, said

    def state_vectorize(self, state: State) -> np.ndarray:
        user = acts_in(state, "user_action")
        over = says_bye(user)
        # ConvLab-2's own training loop never calls init_session.
        if self._over and not over:
            self.restart()
        self._over = over
        system = acts_in(state, "system_action") or self._said
        self._present = self._past.after(system, user, state["belief_state"])
        return np.concatenate([part[0] for part in self._present.obs], dtype=np.float32)

    def action_vectorize(self, action: TextActs) -> np.ndarray:
        return self._present.nearest_bits(action).astype(np.float32)

    def action_devectorize(self, action_vec: np.ndarray) -> list[list[str]]:
        return self._present.lexicalise(np.asarray(action_vec) > 0.5)
