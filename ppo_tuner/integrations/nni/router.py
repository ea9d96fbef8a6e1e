"""Routes each of NNI's results to the right trial of a study, once.

A proposal goes out under a parameter id, and its result comes back with that id and the name of the
job that ran it. The journal stores the id under the key `ticket`.
"""

import copy
import logging
from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from typing import Any

from ppo_tuner.space.scales import OutOfSpaceError, identity
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.events import for_each_event
from ppo_tuner.study.journal import Event
from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.trial import Trial

_log = logging.getLogger(__name__)


class Router:
    """A router knows which trial went out under which id, and which jobs have reported.

    Call its methods within a transaction of the study, whose lock guards it too.
    """

    def __init__(self, study: StudyCore, earlier: list[Event]) -> None:
        """`earlier` are the events from which the study was restored."""
        self.study = study
        self.sent: dict[int, Trial] = {}  # by parameter id
        self.reported: set[Trial] = set()  # a trial may also fail in silence
        # The ids under which each job has reported.
        self._ids_by_job: dict[str, set[int | None]] = defaultdict(set)
        self._by_params: dict[str, list[Trial]] = defaultdict(list)
        self._running_in: dict[str, Trial] = {}  # by job, as its intermediate results tell
        self._results: dict[str, Trial] = {}  # by job
        self._crashed: set[str] = set()  # jobs
        self._unsent: deque[Trial] = deque()
        self._is_seeded = any(trial.used_seed for trial in study.trials)
        for trial in study.trials:
            self._index(trial)
        for_each_event(earlier, self._restore)

    def propose(self, parameter_id: int, budget: int | None = None) -> dict[str, Any] | None:
        """Returns the parameters to send under an id, or None if the study has none left.

        The finals take the last trials of the `budget`.
        """
        while self._unsent and not self.study.is_in_space(self._unsent[0]):
            self._unsent.popleft()  # the space has changed
        if self._unsent:
            trial = self._unsent.popleft()
        elif asked := self.study.ask(budget=budget):
            trial = self._index(asked)
        else:
            return None
        self.study.record("sent", trial=trial.number, ticket=parameter_id)
        self.sent[parameter_id] = trial
        return dict(copy.deepcopy(trial.params))

    def facts(self, parameter_id: int) -> dict[str, Any]:
        """What goes out with the parameters, for the trial and for whoever reads NNI's records."""
        trial = self.sent.get(parameter_id)
        if trial is None:
            return {}
        return {"seed": trial.given_seed, "source": trial.source, "uses_seed": self._is_seeded}

    def note_use_of_seed(self, parameter_id: int | None) -> None:
        self._is_seeded = True
        if parameter_id is not None and (trial := self.sent.get(parameter_id)):
            trial.used_seed = True

    def must_finish(self, job: str) -> bool:
        return job in self._running_in and self._running_in[job].must_finish

    def has_counted(self, job: str, parameter_id: int | None) -> bool:
        return parameter_id in self._ids_by_job.get(job, ())

    def report(self, parameter_id: int | None, job: str | None, value: Any, params: Any) -> None:
        """Takes a final result. `params` are used only if the id is not one of ours."""
        trial = None if parameter_id is None else self.sent.get(parameter_id)
        if job is not None and self.has_counted(job, parameter_id):
            _log.warning("Job %s reported again; its first result stands.", job)
            return
        if trial is None:
            if not isinstance(params, dict):
                _log.warning("Skipped the result %.300r, whose parameters are unknown.", value)
                return
            trial = self._index(self.study.add(params, "customised"))
        elif trial in self.reported:
            if job is None:
                _log.warning("Trial %s reported again; its first result stands.", parameter_id)
                return
            # After a resume, NNI can give a second job the parameters that one has finished.
            trial = self._index(self.study.add(trial.params, "repeated"))
        if self.study.objectives.read(value).failure:
            _log.warning("Trial %s reported %.300r, which is a failure.", parameter_id, value)
        self._tell(trial, value, parameter_id, job)

    def report_step(self, parameter_id: int | None, job: str, step: int, value: Any) -> None:
        """Takes an intermediate result, which NNI may deliver after the final one."""
        if parameter_id is None or (trial := self.sent.get(parameter_id)) is None:
            return
        self._running_in[job] = trial
        if step not in trial.intermediate_values:
            if isinstance(value, Mapping):
                value = value.get(self.study.objectives.names[0], value)
            self.study.record(
                "intermediate", trial=trial.number, step=step, value=read_metric(value)
            )

    def should_prune(self, job: str) -> bool:
        trial = self._running_in.get(job)
        if trial is None or trial in self.reported:
            return False
        return self.study.should_prune(trial.number)

    def prune(self, job: str) -> None:
        """Notes that an assessor has stopped a job. A result that still comes replaces that."""
        if trial := self._running_in.get(job):
            self.study.prune(trial)

    def end(self, parameter_id: int) -> None:
        """A trial that ends with no result has failed, unless its result still comes."""
        if trial := self.sent.get(parameter_id):
            self.study.fail(trial)

    def crash(self, job: str) -> None:
        """A job that crashes has failed, even if it has reported. NNI may tell either first."""
        self._crashed.add(job)
        if (trial := self._results.get(job)) and trial.value is not None:
            self.study.revoke(trial, f"it reported {trial.value:.4g}, and then crashed")

    def send_again(self, submitted: Collection[int]) -> None:
        """After a restart, queues the proposals whose ids never reached a job."""
        reached = {self.sent[each] for each in submitted if each in self.sent}
        self._unsent = deque(t for t in self.study.trials if not t.has_ended and t not in reached)

    def take(self, entry: Any) -> None:
        """Takes an imported result. A resume replays all earlier ones, and the study's own."""
        result = entry.get("value") if isinstance(entry, Mapping) else None
        if (values := self.study.objectives.read(result).values) is None:
            _log.warning("Skipped the entry %.300r: it has no finite value.", entry)
            return
        params = entry.get("parameter")
        alike = self._by_params.get(identity(params), [])
        # By job too, because NNI may pair a job's result with another's parameters.
        if str(entry.get("trialJobId")) in self._ids_by_job or any(
            t.values == values for t in alike
        ):
            return
        try:
            self.study.check_params(params)
        except OutOfSpaceError as error:
            _log.warning("Skipped %r, which does not fit the space: %s.", params, error)
            return
        waiting = [trial for trial in alike if trial not in self.reported]
        trial = waiting[0] if waiting else self._index(self.study.add(params, "imported"))
        self._tell(trial, entry["value"], None, None)

    def _index(self, trial: Trial) -> Trial:
        self._by_params[identity(trial.params)].append(trial)
        return trial

    def _tell(self, trial: Trial, value: Any, parameter_id: int | None, job: str | None) -> None:
        self.study.tell(trial, value, job, ticket=parameter_id)
        self._note_report(trial, parameter_id, job)
        if job in self._crashed:
            self.crash(job)

    def _note_report(self, trial: Trial, parameter_id: int | None, job: str | None) -> None:
        self.reported.add(trial)
        if job is not None:
            self._ids_by_job[job].add(parameter_id)
            self._results[job] = trial

    def _restore(self, event: Event) -> None:
        if event["event"] == "sent":
            self.sent[event["ticket"]] = self.study.trials[event["trial"]]
        elif event["event"] == "result":
            self._note_report(self.study.trials[event["trial"]], event.get("ticket"), event["job"])
