"""The default strategy: PPO on a surrogate of the results, as in DyNA-PPO (Angermueller 2020)."""

import copy
import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ppo_tuner.search.neighbourhood import around, centres
from ppo_tuner.search.ranks import ranks
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.settings import PolicySettings
from ppo_tuner.search.strategy import History, Proposal
from ppo_tuner.search.surrogate.acquisition import Surrogate
from ppo_tuner.search.surrogate.experience import Experience
from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.refine import refine
from ppo_tuner.space.axes import Axis, OptionWeights

if TYPE_CHECKING:
    from ppo_tuner.search.policy.learner import Learner
    from ppo_tuner.search.policy.network import Episodes

_log = logging.getLogger(__name__)

_RANDOM_START = 5  # trials; twice as many where a space is large or has branches
_FEWEST_ENDED = 3
_FIRST_TRIALS = 1000  # among which the start is counted, in configurations
_SHORT_EPISODE = 20  # decisions; longer ones cost too much for two PPO updates a proposal
_LAST_CANDIDATES = 128  # written after the updates
_REFINED = 4
_UNIFORM_CANDIDATES = 256
# Where the policy's entropy is held, as a share of the most possible. A tight policy finds the
# surrogate's very peak, which pays only if the surrogate is right.
_TIGHT, _LOOSE = 0.5, 0.9
_PRETRAINING = 20  # updates on the related tasks
_LONGEST_OPENING = 6  # trials that related tasks alone choose
# So many trials after the opening, a random one tests whether those tasks mislead.
_PROBES = 0, 5
_DOUBT = 8  # trials after the opening, which are all random while they do


class Candidates(NamedTuple):
    points: np.ndarray
    acquisition: np.ndarray  # -inf for a point that has been seen or breaks a constraint

    def best(self, count: int) -> "Candidates":
        rows = np.argsort(-self.acquisition, kind="stable")[:count]
        rows = rows[np.isfinite(self.acquisition[rows])]
        return Candidates(self.points[rows], self.acquisition[rows])


def _opening(history: History) -> int:
    """How many results a search with related tasks waits for: about one for each task."""
    return min(max(len(history.related), _FEWEST_ENDED), _LONGEST_OPENING)


class SurrogatePPO:
    """This strategy trains the policy on imagined trials, and proposes the best that it wrote.

    A subclass may replace `candidates`, to put another source of points on the same surrogate.
    """

    def __init__(
        self,
        remaining: Remaining,
        random: np.random.Generator,
        settings: PolicySettings | None = None,
    ) -> None:
        self.axes, self.remaining, self.random = remaining.axes, remaining, random
        self.free_axes: Sequence[Axis] = self.axes  # along which a candidate may be refined
        self._settings, self._policy_random = settings or PolicySettings(), copy.deepcopy(random)
        random.integers(2**63)  # the policy's seed, which it draws from the copy
        typical = self.axes.draw(self._walk(self.axes.weights, 64), random)
        self._surrogate = Surrogate(Features(self.axes, typical), random)
        self._is_small = len(self.axes.widths) <= _SHORT_EPISODE
        is_plain = self._is_small and not any(axis.branch for axis in self.axes)
        self._random_start = _RANDOM_START * (1 if is_plain else 2)
        self._acquisition: Callable[[np.ndarray], np.ndarray] = self._surrogate.acquisition
        self._entropy_share = _TIGHT

    @cached_property
    def _learner(self) -> "Learner":
        """Made when it is first needed, as importing torch takes longer than a random start."""
        from ppo_tuner.search.policy.learner import Learner

        return Learner(self.axes.widths, self._settings, self._policy_random)

    def propose(self, history: History) -> Proposal | None:
        self._entropy_share = _LOOSE if history.is_noisy or history.related else _TIGHT
        if history.related and not self._surrogate.experience:
            self._surrogate.experience = Experience(history.related, self._surrogate.features)
            self.pretrain()
        if proposal := self._guided(history):
            return proposal
        if history.suggested and len(history.points) % 2:
            suggested = self.random.choice(np.array(history.suggested), _LAST_CANDIDATES)
            if len(points := self._unseen_near(suggested)):
                return Proposal(points[0], "nearby")
        point = self.remaining.find(self._walk, self.random)
        return None if point is None else Proposal(point, "random")

    def pretrain(self) -> None:
        """Trains the policy on the models of the related tasks, before the first proposal."""
        for _ in range(_PRETRAINING):
            self._aim_at_related(np.empty((0, len(self.axes))))
            self._practise(self.remaining.feasible_weights)

    def candidates(self, history: History) -> Candidates:
        """Trains the policy on the surrogate, and returns everything that it wrote."""
        size = self._learner.settings.trials_per_update
        written = [self._practise(self.prior(history, size)) for _ in range(1 + self._is_small)]
        written.append(self._write(self.prior(history, _LAST_CANDIDATES), _LAST_CANDIDATES)[1])
        if solver := self.remaining.solver:  # the policy hardly ever meets such tight constraints
            written.append(self.evaluate(solver.draw(_LAST_CANDIDATES, self.random)))
        return Candidates(*map(np.concatenate, zip(*written, strict=True)))

    def prior(self, history: History, count: int) -> OptionWeights:
        """What the policy's logits add to, in so many episodes.

        A model of noisy results cannot be trusted far from the trials, so those are centred on the
        leaders. Some are centred on what the user or related tasks suggest.
        """
        if not (history.is_noisy or history.suggested or history.related):
            return self.remaining.feasible_weights
        points = centres(history, count, self.random)
        if history.related:
            first = 0 if history.ended.sum() < _opening(history) else count // 2
            winners = np.array([task.points[task.scores.argmax()] for task in history.related])
            points[first:] = self.random.choice(winners, count - first)
        elif not history.is_noisy:
            points[count // 2 :] = np.nan
        return around(points, self.axes, self.remaining.feasible_weights)

    def random_points(self, weights: OptionWeights | None = None) -> np.ndarray:
        """Candidates as an untrained policy would write them, by default all over the space."""
        paths = self._walk(weights or self.remaining.feasible_weights, _UNIFORM_CANDIDATES)
        return self.axes.draw(paths, self.random)

    def evaluate(self, points: np.ndarray) -> Candidates:
        """The points with their acquisition values."""
        acquisition = self._acquisition(points)
        return Candidates(points, np.where(self.remaining.admits(points), acquisition, -np.inf))

    def _guided(self, history: History) -> Proposal | None:
        """None where a random trial is due."""
        count = len(history.points)
        if history.is_noisy:  # its repeats do not count
            count = len({point.tobytes() for point in history.points[:_FIRST_TRIALS]})
        ended, since_opening = history.ended.sum(), count - _opening(history)
        if history.related:
            if since_opening in _PROBES:
                return None
            if ended < _opening(history):
                self._aim_at_related(history.points)
                return self._choose(self.candidates(history), may_refine=False)
        elif ended < _FEWEST_ENDED or count < self._random_start:
            return None
        self._surrogate.update(history)
        self._acquisition = self._surrogate.acquisition
        if self._surrogate.is_misled and since_opening < _DOUBT:
            return None
        if history.is_noisy:  # uphill on such a model lie the bounds, and a stall may be chance
            return self._choose(self.candidates(history), may_refine=False)
        # A model that has stopped finding better trials misleads most where it is trusted most.
        # In a large space, though, no random point can compete.
        if self._surrogate.is_stalled and self._is_small and len(history.points) % 2 == 0:
            best = self.evaluate(self.random_points()).best(1)
            if len(best.points):
                return Proposal(best.points[0], "uniform")
        return self._choose(self.candidates(history), may_refine=True)

    def _aim_at_related(self, tried: np.ndarray) -> None:
        experience, features = self._surrogate.experience, self._surrogate.features
        assert experience is not None
        worth = experience.opening(features(tried), self.random)
        self._acquisition = lambda points: worth(features(points))

    def _unseen_near(self, points: np.ndarray) -> np.ndarray:
        weights = around(points, self.axes, self.remaining.feasible_weights)
        near = self.axes.draw(self._walk(weights, len(points)), self.random)
        return np.asarray(near[self.remaining.admits(near)])

    def _practise(self, weights: OptionWeights) -> Candidates:
        episodes, candidates = self._write(weights, self._learner.settings.trials_per_update)
        rewards = 2 * ranks(candidates.acquisition, candidates.acquisition) - 1
        diagnostics = self._learner.learn(episodes, rewards, entropy_share=self._entropy_share)
        _log.debug("PPO update on %d imagined trials: %s", len(rewards), diagnostics)
        return candidates

    def _write(self, weights: OptionWeights, count: int) -> tuple["Episodes", Candidates]:
        episodes = self._learner.sample(weights, count)
        return episodes, self.evaluate(self.axes.draw(episodes.actions.numpy(), self.random))

    def _choose(self, candidates: Candidates, may_refine: bool) -> Proposal | None:
        best = candidates.best(_REFINED)
        if not len(best.points):
            return None
        if may_refine and len(moved := refine(best.points, self.free_axes, self._surrogate)):
            refined = self.evaluate(moved).best(1)
            if (refined.acquisition > best.acquisition[0]).any():
                return Proposal(refined.points[0], "refined")
        return Proposal(best.points[0], "policy")

    def _walk(self, option_weights: OptionWeights, count: int) -> np.ndarray:
        return self.axes.walk(option_weights, count, self.random)
