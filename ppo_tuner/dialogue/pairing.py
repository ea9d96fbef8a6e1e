"""Makes a duet into the system's environment, by giving it a user."""

import numpy as np

from ppo_tuner.dialogue.environment import Actor, Duet, Observation, Step


def whole_exchange(system: Step, user: Step) -> Step:
    """Both sides' turns as one, with the system's lapses."""
    return user._replace(
        progress=system.progress + user.progress,
        slips=system.slips + user.slips,
        lapses=system.lapses,
    )


class Facing:
    """An `environment.Environment`."""

    def __init__(self, duet: Duet, user: Actor) -> None:
        self._duet, self._user = duet, user

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        opening = self._duet.user.observe(keep)
        if opening.mask.any():
            self._duet.user.step(self._user(opening))
        return self._duet.system.observe()

    def step(self, chosen: np.ndarray) -> Step:
        said = self._duet.system.step(chosen)
        seen = self._duet.user.observe(keep=np.ones(len(chosen), bool))
        return whole_exchange(said, self._duet.user.step(self._user(seen)))
