"""The tuner's surrogate, with other sources of candidates than a trained policy."""

from unittest import mock

import numpy as np

from ppo_tuner.search.surrogate_ppo import GuidedSearch

CANDIDATES = 256  # the most that the policy writes for a proposal


def replacing_the_search(search):
    return mock.patch("ppo_tuner.search.sampler.GuidedSearch", search)


class Untrained(GuidedSearch):
    """The policy starts as the space's own distribution, and here it stays so."""

    def _random_points(self):
        paths = self._walk(self._remaining.lawful_weights, CANDIDATES)
        return self._axes.draw(paths, self._random)

    def _candidates(self):
        return self._judge(self._random_points())


class Mutation(Untrained):
    """One of the five best trials, with one to three of its values drawn anew."""

    def propose(self, trials):
        self._ended = [trial for trial in trials if trial.score is not None]
        return super().propose(trials)

    def _candidates(self):
        random, fresh = self._random, self._random_points()
        best = np.array([t.point for t in sorted(self._ended, key=lambda t: -t.score)[:5]])
        parents = best[random.integers(len(best), size=CANDIDATES)]
        lots = np.where(np.isnan(parents), 1, random.random(parents.shape)).argsort(1).argsort(1)
        points = np.where(lots < random.integers(1, 4, (CANDIDATES, 1)), fresh, parents)
        for axis in self._axes:  # a change of branch activates other axes
            if axis.branch:
                codes, (parent, option) = points[:, axis.column], axis.branch
                cells = random.integers(len(axis.scale.weights), size=CANDIDATES)
                codes[:] = np.where(np.isnan(codes), axis.scale.draw(cells, random), codes)
                codes[points[:, parent.column] != option] = np.nan
        return self._judge(points)
