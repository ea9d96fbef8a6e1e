"""Strategies on the tuner's surrogate, with other sources of candidates than a trained policy."""

import numpy as np

from ppo_tuner.search.surrogate_ppo import SurrogatePPO
from ppo_tuner.space.parse import parse_space
from ppo_tuner.study.related import read_related, related_tasks


class Untrained(SurrogatePPO):
    """The policy's logits start at zero, and here they stay so."""

    def pretrain(self):
        pass

    def candidates(self, history):
        return self.evaluate(self.random_points(self.prior(history, 256)))


class Mutation(Untrained):
    """Each candidate is one of the five best trials, with one to three of its values drawn anew."""

    def candidates(self, history):
        random, fresh, ended = self.random, self.random_points(), history.ended
        if not ended.any():
            return self.evaluate(fresh)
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


def earlier_winners(related, space):
    """The best configuration of each related search, for `try_first` in place of `related`."""
    parsed = parse_space(space)
    tasks = related_tasks(read_related([*map(str, related)]), parsed, maximize=False)
    return [parsed.configuration(task.points[task.scores.argmax()]) for task in tasks]


# The arguments of each way to use related searches, given those and the space.
WITH_RELATED = {
    "PPOTuner, related": lambda related, space: {"related": related},
    "Untrained policy, related": lambda related, space: {
        "related": related,
        "strategy": "benchmarks.tuner.parts.ablations:Untrained",
    },
    "Mutation, related": lambda related, space: {
        "related": related,
        "strategy": "benchmarks.tuner.parts.ablations:Mutation",
    },
    "Earlier winners first": lambda related, space: {"try_first": earlier_winners(related, space)},
}
