"""Strategies on the tuner's surrogate, with other sources of candidates than a trained policy."""

import numpy as np

from ppo_tuner.search.surrogate_ppo import SurrogatePPO


class Untrained(SurrogatePPO):
    """The policy starts as the space's own distribution, and here it stays so."""

    def candidates(self, history):
        return self.evaluate(self.random_points())


class Mutation(Untrained):
    """Each candidate is one of the five best trials, with one to three of its values drawn anew."""

    def candidates(self, history):
        random, fresh, ended = self.random, self.random_points(), history.ended
        count = len(fresh)
        best = history.points[ended][np.argsort(-history.scores[ended], kind="stable")[:5]]
        parents = best[random.integers(len(best), size=count)]
        lots = np.where(np.isnan(parents), 1, random.random(parents.shape)).argsort(1).argsort(1)
        points = np.where(lots < random.integers(1, 4, (count, 1)), fresh, parents)
        for axis in self.axes:  # a change of branch activates other axes
            if axis.branch:
                codes, (parent, option) = points[:, axis.column], axis.branch
                cells = random.integers(len(axis.scale.weights), size=count)
                codes[:] = np.where(np.isnan(codes), axis.scale.draw(cells, random), codes)
                codes[points[:, parent.column] != option] = np.nan
        return self.evaluate(points)
