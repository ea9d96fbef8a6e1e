"""What every runner does, and the plainest one."""

from abc import ABC, abstractmethod

from ppo_tuner.study.outcome import Objective, Outcome, attempt
from ppo_tuner.study.trial import Trial


class Runner(ABC):
    """A runner calls one objective on trials, up to `slots` of them at a time."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._ended: list[tuple[Trial, Outcome]] = []

    @abstractmethod
    def start(self, trial: Trial) -> None: ...

    def adopt(self, trial: Trial) -> bool:
        """Takes over a trial that a killed process had started, if that has outlived it."""
        return False

    @abstractmethod
    def wait(self) -> None:
        """Returns when a trial has ended. Only this call and `close` may be interrupted."""

    def collect(self) -> list[tuple[Trial, Outcome]]:
        """The trials that have ended since the last call."""
        ended, self._ended = self._ended, []
        return ended

    @abstractmethod
    def close(self) -> None:
        """Ends whatever still runs."""


class InProcess(Runner):
    """This runner calls the objective itself, so a debugger and all of the caller's state work."""

    def __init__(self, objective: Objective) -> None:
        super().__init__(slots=1)
        self._objective = objective
        self._started: list[Trial] = []

    def start(self, trial: Trial) -> None:
        self._started.append(trial)

    def wait(self) -> None:
        trial = self._started.pop()
        self._ended.append((trial, attempt(self._objective, trial)))

    def close(self) -> None:
        self._started.clear()
