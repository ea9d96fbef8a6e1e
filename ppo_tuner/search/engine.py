"""Ask for configurations, tell their results, in any order and without waiting."""

import contextlib
import copy
import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ppo_tuner.search.controller import Episodes
from ppo_tuner.search.learner import Learner
from ppo_tuner.search.settings import SearchSettings
from ppo_tuner.search.visited import Visited
from ppo_tuner.space.parameters import Group, MisfitError

_log = logging.getLogger(__name__)

_MOST_UPDATES = 16  # before one proposal


@dataclass(eq=False)
class Trial:
    configuration: dict[str, Any]
    score: float | None = None  # higher is better; -inf is a failure; None is pending
    path: list[int] | None = None  # its decisions; None if the space no longer has it
    # How the policy came to it, and how likely that was, until the policy has learned from it.
    sampled: tuple[Episodes, torch.Tensor] | None = None


def rank_rewards(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each score's rank, from -1 to 1, so that the metric's scale and outliers do not matter."""
    ordered = np.sort(among)
    ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return np.where(np.isneginf(scores), -1.0, ranks / len(ordered) - 1)


class Engine:
    """Not thread-safe."""

    def __init__(self, space: Group, settings: SearchSettings) -> None:
        self._settings = settings
        self._random = np.random.default_rng(settings.seed)
        self._trials: list[Trial] = []
        self.set_space(space)

    def set_space(self, space: Group) -> None:
        """Start a new policy, which learns from the trials that still fit."""
        self._space, self._visited = space, Visited(space)
        self._learner = Learner(space.widths, self._settings, int(self._random.integers(2**63)))
        self._unlearned: list[Trial] = []
        for trial in self._trials:
            with contextlib.suppress(MisfitError):
                self._adopt(trial)
                if trial.score is not None:
                    self._unlearned.append(trial)

    def ask(self) -> Trial | None:
        """A configuration that has not been seen, or None if the space has none left."""
        if self._visited.exhausted:
            return None
        self._learn()
        episode = self._learner.controller.sample(self._visited.weights, 1, self._learner.generator)
        path = episode.actions[0].tolist()
        trial = Trial(copy.deepcopy(self._visited.draw(path, self._random)), path=path)
        self._visited.add(path, trial.configuration)
        trial.sampled = self._with_log_prob(episode)
        self._trials.append(trial)
        return trial

    def tell(self, trial: Trial, value: float | None) -> None:
        """Record a finite result, or None for a failure, in place of any earlier one."""
        first = trial.score is None
        if value is None:
            trial.score = -np.inf
        else:
            trial.score = value if self._settings.maximize else -value
        if first and trial.path is not None:
            self._unlearned.append(trial)

    def add(self, configuration: Any, value: float | None) -> None:
        """Record a trial that was not asked for. Raises MisfitError if it is off the space."""
        trial = Trial(copy.deepcopy(configuration))
        self._adopt(trial)
        self._trials.append(trial)
        self.tell(trial, value)

    def _adopt(self, trial: Trial) -> None:
        """Find the decisions by which the present space gives a trial's configuration."""
        trial.path, trial.sampled = None, None
        trial.path, exact = self._space.locate(trial.configuration)
        self._visited.add(trial.path, exact)

    @torch.no_grad()
    def _with_log_prob(self, episode: Episodes) -> tuple[Episodes, torch.Tensor]:
        return episode, self._learner.controller.score(episode).log_prob

    def _learn(self) -> None:
        """Update on each full batch of results. A large import makes larger batches."""
        size = max(self._settings.trials_per_update, len(self._unlearned) // _MOST_UPDATES)
        while len(self._unlearned) >= size:
            batch, self._unlearned = self._unlearned[:size], self._unlearned[size:]
            self._update(batch)

    def _update(self, batch: list[Trial]) -> None:
        own = [trial for trial in batch if trial.sampled]
        others = [trial for trial in batch if not trial.sampled]
        parts = [trial.sampled for trial in own if trial.sampled]
        if others:  # treated as if the present policy had written them
            paths = np.array([trial.path for trial in others])
            parts.append(
                self._with_log_prob(self._learner.controller.retrace(self._space.weights, paths))
            )
        episodes, log_probs = zip(*parts, strict=True)
        known = np.array([trial.score for trial in self._trials if trial.score is not None])
        rewards = rank_rewards(np.array([trial.score for trial in own + others]), known)
        diagnostics = self._learner.learn(
            Episodes(*map(torch.cat, zip(*episodes, strict=True))),
            torch.cat(log_probs),
            torch.tensor(rewards, dtype=torch.float32),
        )
        _log.info("PPO update on %d trials: %s", len(batch), diagnostics)
        for trial in own:
            trial.sampled = None
