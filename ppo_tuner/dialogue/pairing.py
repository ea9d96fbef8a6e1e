"""Turns a two-agent environment into the system's alone, by giving it a policy for the user."""

import numpy as np

from ppo_tuner.dialogue.environment import Actor, Observation, Step, TwoAgentEnvironment


def whole_exchange(system: Step, user: Step) -> Step:
    """Combine the outcomes of both sides' turns into one. Its role errors are the system's."""
    return user._replace(
        progress=system.progress + user.progress,
        mistakes=system.mistakes + user.mistakes,
        role_errors=system.role_errors,
    )


class FixedUserEnvironment:
    """The system's `Environment`, in which the actor `user` chooses the user's acts."""

    def __init__(self, sides: TwoAgentEnvironment, user: Actor) -> None:
        self._sides, self._user = sides, user

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        opening = self._sides.user.observe(keep)
        if opening.mask.any():
            self._sides.user.step(self._user(opening))
        return self._sides.system.observe()

    def step(self, chosen: np.ndarray) -> Step:
        said = self._sides.system.step(chosen)
        obs = self._sides.user.observe(keep=np.ones(len(chosen), bool))
        return whole_exchange(said, self._sides.user.step(self._user(obs)))
