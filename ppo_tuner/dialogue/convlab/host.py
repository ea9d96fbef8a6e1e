"""`PPO.vector`: one dialogue with a host, whichever format and kind of tracker the host has."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ppo_tuner.dialogue.convlab import unified
from ppo_tuner.dialogue.convlab.basic.text_tracker import TextActs
from ppo_tuner.dialogue.convlab.turns import Turn, copy_acts, filled_values
from ppo_tuner.dialogue.convlab.vectors import State, Vector, acts_in, says_bye
from ppo_tuner.dialogue.convlab.word_level import infer_acts
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.errors import InputError

_BEFORE_THE_FIRST = Turn(system=[], user=[], belief={}, requests=[])
_ANY_DOMAIN = o.bits(range(o.DOMAINS))


def _last_domain(turns: list[Turn], among: int) -> str | None:
    """Return the last of a set of domains that the user spoke of."""
    names = {o.DOMAIN_NAMES[domain] for domain in o.members(among)}
    spoken = (act[1].lower() for turn in reversed(turns) for act in reversed(turn.user))
    return next((domain for domain in spoken if domain in names), None)


class HostVector:
    """Puts a host's states to a `Vector` as ConvLab-2's, with acts, and translates the replies.

    It knows nothing of the vector's features. A dialogue is resumed by replaying its turns.

    Attributes:
        turns: The turns of this dialogue that have been answered.
    """

    def __init__(self, vector: Vector) -> None:
        self._vector = vector
        self.state_dim, self.da_dim = vector.state_dim, vector.da_dim
        self.restart()

    def restart(self) -> None:
        """Begin a new dialogue."""
        self._vector.restart()
        self.turns: list[Turn] = []
        self._present, self._unified = _BEFORE_THE_FIRST, False

    def resume(self, turns: list[Turn]) -> None:
        """Forget the present dialogue, and stand at the end of `turns`."""
        self.restart()
        for turn in turns:
            self._vector.state_vectorize(turn.state())
            self._vector.end_turn(turn.reply)
            self._present = turn
        self.turns = turns

    def state_vectorize(self, state: State) -> np.ndarray:
        """Return the policy's input. Calling it again for the same turn gives the same."""
        if not isinstance(state, Mapping) or not isinstance(state.get("belief_state"), Mapping):
            raise InputError(
                "The state has no belief_state. Give the state of a tracker, such as RuleDST."
            )
        belief = state["belief_state"]
        system, user = acts_in(state, "system_action"), acts_in(state, "user_action")
        self._unified = unified.is_unified(state)
        if self._unified:
            belief, user = unified.read_belief(belief), unified.read_user_acts(user)
            system = self._read_system_acts(system)
        # ConvLab-2's own training loop never calls init_session.
        if says_bye(self._present.user) and not says_bye(user):
            self.turns = []
        values = filled_values(belief)
        requested = state.get("request_state") or {}
        requests = [[domain, slot] for domain, slots in requested.items() for slot in slots]
        if not user:
            last = self.turns[-1] if self.turns else _BEFORE_THE_FIRST
            user = infer_acts(
                before=last.belief,
                now=values,
                new_requests=[request for request in requests if request not in last.requests],
                last_domain=_last_domain(self.turns, _ANY_DOMAIN),
            )
        self._present = Turn(copy_acts(system), copy_acts(user), values, requests)
        return self._vector.state_vectorize(
            {**state, "system_action": system, "user_action": user, "belief_state": belief}
        )

    def _read_system_acts(self, acts: TextActs) -> TextActs:
        """ConvLab-3 has one act for several of ConvLab-2's, so our own reply is recalled."""
        reply = self.turns[-1].reply if self.turns else []
        written = unified.write_system_acts(reply, _last_domain(self.turns, o.SEARCHED))
        return reply if acts and copy_acts(acts) == written else unified.read_system_acts(acts)

    def action_vectorize(self, action: TextActs) -> np.ndarray:
        """Return the bits of a system turn in either format."""
        acts = unified.read_system_acts(action) if unified.are_unified(action) else action
        return self._vector.action_vectorize(acts)

    def action_devectorize(self, action_vec: np.ndarray) -> list[list[str]]:
        """Return acts with the values and in the format of the state last vectorised."""
        return self._for_host(self._vector.action_devectorize(action_vec))

    def answer(self, action_vec: np.ndarray) -> list[list[str]]:
        """Return what `action_devectorize` would, and end the turn with it."""
        reply = self._vector.action_devectorize(action_vec)
        self._vector.end_turn(reply)
        self.turns.append(replace(self._present, reply=reply))
        return self._for_host(reply)

    def _for_host(self, acts: TextActs) -> list[list[str]]:
        if not self._unified:
            return copy_acts(acts)
        topic = _last_domain([*self.turns, self._present], o.SEARCHED)
        return unified.write_system_acts(acts, topic)
