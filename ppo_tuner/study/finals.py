"""The finals: a search's leaders run again on fresh seeds, since a top score is partly luck."""

from ppo_tuner.common.settings import Settings, whole
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.standings import Standings
from ppo_tuner.study.trial import Trial

_FEWEST = 2  # finalists, and seeds, that finals shrink to


class Finals(Settings):
    """These are the finals' size. How far they have got follows from the trials alone."""

    finalists: int = whole(3, 1)
    n_seeds: int = whole(3, 1)

    @classmethod
    def of(cls, settings: StudySettings) -> "Finals | None":
        """The finals that a tuner's settings ask for, if they do."""
        if not settings.finalists:
            return None
        return cls(finalists=settings.finalists, n_seeds=settings.final_seeds)

    @property
    def trials(self) -> int:
        return self.finalists * self.n_seeds

    def within(self, budget: int) -> "Finals | None":
        """The finals that leave at least half of a budget of trials to the search, if any do."""
        for finalists in range(self.finalists, min(self.finalists, _FEWEST) - 1, -1):
            n_seeds = min(self.n_seeds, budget // 2 // finalists)
            if n_seeds >= min(self.n_seeds, _FEWEST):
                return Finals(finalists=finalists, n_seeds=n_seeds)
        return None

    def next_entrant(self, standings: Standings) -> Trial | None:
        """A trial whose configuration runs next. None once all the finals' trials have begun.

        A finalist is chosen only at its turn, so that the search's last results still count.
        """
        for trials in standings.finals.values():
            if len(trials) < self.n_seeds:
                return trials[0]
        if len(standings.finals) >= self.finalists:
            return None
        return next((c.trials[0] for c in standings.ranked if c not in standings.finals), None)
