"""Holds what a search has left of its finals, in a ledger of their own beside its records."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ppo_tuner.common.seeds import FINALS
from ppo_tuner.experiment.engine import Config
from ppo_tuner.experiment.progress import with_metrics
from ppo_tuner.experiment.record import FINALS_NAME
from ppo_tuner.experiment.winner import DEFAULTS
from ppo_tuner.space.scales import identity
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.journal import JOURNAL_NAME, FileJournal
from ppo_tuner.study.ledger import Ask, Ledger
from ppo_tuner.study.standings import Configuration, Standings
from ppo_tuner.study.trial import Trial

Play = Callable[[Ledger, Ask], None]  # runs every trial that it is handed, and tells the ledger


class Playoff:
    """The playoff is the finals' trials that run after a search, whichever tuner it had.

    Attributes:
        defaults: The parameters of the default settings, which are a finalist too, if known.
    """

    def __init__(
        self,
        searched: Sequence[Trial],
        config: Config,
        experiment: Path,
        defaults: Mapping[str, Any] | None,
    ) -> None:
        self._searched = sorted(searched, key=lambda trial: trial.number)
        self._config, self.defaults = config, defaults
        self._space = config.written_space
        # A search that goes on has other leaders, and so other finals.
        self._journal = experiment / FINALS_NAME / f"after-{len(searched)}" / JOURNAL_NAME
        self._ledger: Ledger | None = None

    def standings(self) -> Standings:
        trials = [*self._searched, *(self._ledger.trials if self._ledger else ())]
        return Standings.of(trials, self._config.objectives, self._space)

    def hold(self, finals: Finals, play: Play, say: Callable[[str], None]) -> None:
        """Runs the trials that are missing, after a stop too."""
        seed = self._config.class_arguments.get("seed")
        entropy = [seed, len(self._searched)] if type(seed) is int and seed >= 0 else None
        self._ledger = ledger = Ledger(FileJournal(self._journal), self._config.objectives, entropy)
        known = len(ledger.trials)

        def ask(**notes: Any) -> Trial | None:
            trial = ledger.retry(**notes)
            if trial is None and (params := self._next(finals)) is not None:
                trial = ledger.start(params, FINALS, **notes)
            if trial and trial.number == known:
                also = "" if self.defaults is None else ", and the default settings,"
                say(f"The finals: the leaders{also} run on fresh seeds.")
            return trial

        play(ledger, ask)

    def name(self, configuration: Configuration) -> str:
        """That of its first trial. Default settings that the search never scored have their own."""
        first = (configuration.trials or configuration.unsound)[0]
        return DEFAULTS if self._ledger and first in self._ledger.trials else first.name

    def with_defaults(self, standings: Standings) -> Configuration | None:
        """The finalist that has the default settings."""
        wanted = identity(self.defaults)
        found = (c for c, runs in standings.finals.items() if identity(runs[0].params) == wanted)
        return next(found, None)

    def announce(self, standings: Standings, say: Callable[[str], None]) -> None:
        constrained = self._config.objectives.constraints.names
        for each in standings.finals:
            then = "no score" if each.mean is None else f"{each.mean:.4g}"
            if self.name(each) == DEFAULTS:
                say(f"The default settings, which no trial had scored: {then}")
            else:
                say(f"Trial {self.name(each)}: {each.trials[0].value:.4g}, then {then}")
            for repeat in each.unsound:
                if repeat.value is None:
                    say(f"  One repeat has no score: {repeat.failure}. See {repeat.folder}.")
                else:
                    broken = with_metrics(repeat, constrained)
                    say(f"  One repeat breaks a constraint with {broken}.")

    def _next(self, finals: Finals) -> Any:
        standings = self.standings()
        if entrant := finals.next_entrant(standings):
            return entrant.params
        if self.defaults is None:
            return None
        entered = self.with_defaults(standings)
        is_done = entered and len(standings.finals[entered]) >= finals.n_seeds
        return None if is_done else self.defaults
