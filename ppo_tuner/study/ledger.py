"""A ledger of trials: it starts them, takes their reports and results, and journals all that."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ppo_tuner.common.seeds import FINALS, SEEDS
from ppo_tuner.errors import InputError
from ppo_tuner.study.events import apply_event, for_each_event
from ppo_tuner.study.evidence import Evidence
from ppo_tuner.study.folders import Folders
from ppo_tuner.study.interrupts import uninterrupted
from ppo_tuner.study.journal import Event, Journal
from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Trial, TrialState, copied

RETRIED = "retried"  # the source of a trial that repeats an interrupted one

# Starts a trial in a ledger, and stores its keyword arguments with it. None if none is left.
Ask = Callable[..., Trial | None]


class Ledger:
    """A ledger holds trials, and knows nothing of the space or of what proposes them.

    Any thread may call it. Every change is in the journal before its call returns, and the ledger
    goes on from what was there.

    Args:
        entropy: The whole numbers from which the trials' seeds follow. None draws them afresh.
        folders: Those of the trials. By default they lie beside the journal.
    """

    def __init__(
        self,
        journal: Journal,
        objectives: Objectives,
        entropy: Sequence[int] | None,
        folders: Folders | None = None,
    ) -> None:
        self.journal, self.objectives, self._entropy = journal, objectives, entropy
        self.folders = folders or Folders.beside(journal.path)
        self.evidence = Evidence(objectives)
        self._lock, self._depth = threading.RLock(), 0
        self._unsaved: list[Event] = []
        self.trials: list[Trial] = []
        self._given: list[Any] = []  # each trial's parameters, out of its user's reach
        self._seeds: set[int | None] = set()
        self._retried: set[int | None] = set()  # numbers
        for_each_event(journal.events, self._apply)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Keeps other threads and processes out, and journals all changes made within at once."""
        with self._lock, contextlib.ExitStack() as outermost:
            if not self._depth:
                outermost.enter_context(self.journal.lock())
                outermost.enter_context(uninterrupted())
                self._catch_up()
                outermost.callback(self._save)
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1

    def add(self, params: dict[str, Any] | None, source: str, **notes: Any) -> Trial:
        """Starts a trial that was chosen elsewhere. `notes` are stored with the event."""
        with self.transaction():
            written = copied(self._as_written(params))
            fields = {"source": source, "parameters": written, "time": time.time()}
            self.record("trial", trial=len(self.trials), **fields, **notes)
            trial = self.trials[-1]
            self._given[-1], trial.params = copied(params), copied(params)
            return trial

    def start(self, params: dict[str, Any], source: str, **notes: Any) -> Trial:
        """Starts a trial with a seed that no other has."""
        with self.transaction():
            entropy = None if self._entropy is None else [len(self.trials), SEEDS, *self._entropy]
            random = np.random.default_rng(entropy)
            while (seed := int(random.integers(SEEDS))) in self._seeds:
                pass
            return self.add(params, source, seed=seed, **notes)

    def retry(self, *, only_finals: bool = False, **notes: Any) -> Trial | None:
        """Starts the first interrupted trial again, with its seed and folder. None if none is."""
        with self.transaction():
            waiting = (t for t in self.trials if t.interrupted and t.number not in self._retried)
            wanted = (t for t in waiting if t.source == FINALS or not only_finals)
            if (trial := next(filter(self._may_retry, wanted), None)) is None:
                return None
            source = FINALS if trial.source == FINALS else RETRIED
            params, notes = self._given[trial.number], {"retries": trial.number, **notes}
            if trial.given_seed is None:
                return self.start(params, source, **notes)
            return self.add(params, source, seed=trial.given_seed, **notes)

    def report(self, number: int, value: Any, step: int) -> None:
        """Takes a running trial's intermediate value. The first one at a step stands."""
        if isinstance(value, dict):
            name = self.objectives.names[0]
            if name not in value:
                raise InputError(f"The report {value!r} lacks {name!r}. Add it, or give a number.")
            value = value[name]
        with self.transaction():
            if (trial := self.trials[number]).has_ended and not trial.interrupted:
                raise InputError(f"Trial {number} has ended. Report before you tell its result.")
            if step not in trial.intermediate_values:
                self.record("intermediate", trial=number, step=step, value=read_metric(value))

    def report_all(self, number: int, reports: Sequence[tuple[Any, int]]) -> None:
        """Takes values with their steps, and journals them at once."""
        with self.transaction():
            for value, step in reports:
                self.report(number, value, step)

    def should_prune(self, number: int) -> bool:
        """Whether a running trial's intermediate values say that it is not worth finishing."""
        with self.transaction():
            trial = self.trials[number]
            return not trial.must_finish and self.evidence.should_prune(trial, self.trials)

    def set_user_attr(self, number: int, key: str, value: Any) -> None:
        self.record("user_attr", trial=number, key=key, value=value)

    def tell(self, trial: Trial, result: Any, job: str | None = None, **notes: Any) -> None:
        """Ends a trial with its result, in place of any earlier end.

        A result that `Objectives.read` refuses fails the trial. `job` names the process that ran
        it, and `notes` are stored with the event.
        """
        values, metrics, failure = self.objectives.read(result)
        fields: dict[str, Any] = {"value": values[0] if values else None, "metrics": metrics}
        if failure:
            fields["failure"] = failure
        elif len(self.objectives.names) > 1:
            fields["values"] = values
        if trial.used_seed:
            fields["used_seed"] = True
        with self.transaction():
            for name, text in result.items() if isinstance(result, Mapping) else ():
                if isinstance(text, str):  # metrics are numbers
                    self.set_user_attr(trial.number, str(name), text)
            self.record("result", trial=trial.number, **notes, job=job, **fields, time=time.time())

    def fail(self, trial: Trial, failure: str | None = None, traceback: str | None = None) -> None:
        """Ends a running trial that has given no result. A late one may still be told."""
        self._end(trial, failure=failure, traceback=traceback)

    def revoke(self, trial: Trial, failure: str, traceback: str | None = None) -> None:
        """Fails a trial that has crashed, whatever result it had given before."""
        cause = {"failure": failure} | ({"traceback": traceback} if traceback else {})
        self.record("ended", trial=trial.number, **cause, time=time.time())

    def prune(self, trial: Trial) -> None:
        """Ends a running trial that was stopped early for its intermediate values."""
        self._end(trial, state=TrialState.PRUNED.value)

    def interrupt(self, trial: Trial, cause: str) -> None:
        """Ends a running trial through no fault of its own, so that it is tried again."""
        self._end(trial, failure=cause, interrupted=True)

    def record(self, event: str, **fields: Any) -> None:
        """Applies an event and journals it. An adapter may store events of its own this way."""
        with self.transaction():
            self._apply(entry := {"event": event, **fields})
            self._unsaved.append(entry)

    def _as_written(self, params: Any) -> Any:
        return params

    def _may_retry(self, trial: Trial) -> bool:
        return True

    def _apply(self, event: Event) -> None:
        apply_event(self.trials, event)
        if event["event"] == "trial":
            self._given.append(event["parameters"])
            self._seeds.add(event.get("seed"))
            self._retried.add(event.get("retries"))
            self.trials[-1].host, self.trials[-1].folders = self, self.folders
        elif event["event"] in ("result", "ended"):  # its code may have changed them
            self.trials[event["trial"]].params = copied(self._given[event["trial"]])

    def _end(self, trial: Trial, **fields: Any) -> None:
        with self.transaction():
            if trial.state is TrialState.RUNNING:
                known = {name: value for name, value in fields.items() if value}
                self.record("ended", trial=trial.number, **known, time=time.time())

    def _save(self) -> None:
        if self._unsaved:
            self.journal.append(self._unsaved)  # after an error, the next transaction writes them
            self._unsaved = []

    def _catch_up(self) -> None:
        """Applies what other processes have added to the journal."""
        line = len(self.journal.events) + 2
        for_each_event(self.journal.read_new(may_grow=not self._unsaved), self._apply, line)
