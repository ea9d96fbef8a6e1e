"""What the tuner does for a running experiment, to make up for the faults of NNI 3.0.

Most of it needs NNI's dispatcher, the object that calls the tuner, and its private state.
"""

import contextlib
import gc
import json
import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nni
import psutil
from nni.runtime import msg_dispatcher
from nni.runtime.tuner_command_channel import CommandType

from ppo_tuner.common.offspring import is_alive
from ppo_tuner.integrations.nni.floats import space_as_written, with_floats
from ppo_tuner.integrations.nni.interpreter import check_command, check_errors
from ppo_tuner.integrations.nni.payloads import decode, is_opaque
from ppo_tuner.integrations.nni.rest import ENDED, USES_SEED, Rest, sent_to

if TYPE_CHECKING:
    from ppo_tuner.integrations.nni.router import Router

_log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.1
_POLL_SECONDS = 1.0


def _parameter_id(stored: Any) -> int | None:
    """Reads a parameter id from NNI's database, which holds them as text."""
    return int(stored) if str(stored).isdigit() else None


def _load(text: Any, layers: int = 1) -> Any:
    """Decodes in place of `nni.load`, which would end the tuner at a tensor from a GPU."""
    value = decode(text, layers)
    if is_opaque(value):
        with contextlib.suppress(Exception):  # its class may be the trial's own
            return nni.load(json.dumps(value))
    return value


def decode_with_care() -> None:
    msg_dispatcher.load = _load


def send_with_parameters(facts: Callable[[int], dict[str, Any]]) -> None:
    """Adds keys to the record in which a parameter id goes out, ahead of the parameters."""
    pack = msg_dispatcher._pack_parameter

    def pack_with_facts(parameter_id: int, *values: Any, **options: Any) -> str:
        added = "".join(f'"{k}": {json.dumps(v)}, ' for k, v in facts(parameter_id).items())
        text: str = pack(parameter_id, *values, **options)
        return text.replace('"parameters": ', f'{added}"parameters": ', 1)

    msg_dispatcher._pack_parameter = pack_with_facts


def running_dispatcher() -> Any:
    """NNI's dispatcher, which it hands to no tuner or assessor; None outside an experiment."""
    if os.environ.get("SDK_PROCESS") != "dispatcher":
        return None
    # Not isinstance, which would wake lazy objects.
    return next((o for o in gc.get_objects() if type(o) is msg_dispatcher.MsgDispatcher), None)


def manager() -> Rest:
    """The manager that has started this dispatcher."""
    return Rest.beside(os.environ["NNI_TUNER_COMMAND_CHANNEL"], "/tuner")


class _Reported(list[Exception]):
    """The tuner's errors. NNI only lists them, and exits with no word of the cause."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def append(self, error: Exception) -> None:
        self._dispatcher.report_error(f"{type(error).__name__}: {error}")
        super().append(error)


class Dispatcher:
    """Our handle on NNI's dispatcher, with which the tuner mends what that would get wrong."""

    @classmethod
    def find(cls) -> "Dispatcher | None":
        """Returns None outside an experiment."""
        found = running_dispatcher()
        return None if found is None else cls(found)

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self.tuner = dispatcher, dispatcher.tuner
        self._rest = manager()
        self._sent: set[int] = set()
        self._refused = 0  # requests that the space could not fill
        self._refusal = ""  # and why
        # NNI writes only its own loggers to dispatcher.log.
        logging.getLogger("ppo_tuner").parent = logging.getLogger("nni")
        dispatcher.worker_exceptions = _Reported(dispatcher)
        threading.Thread(target=self._watch, daemon=True).start()

    def as_written(self, space: Any) -> Any:
        """A space from the manager, with its floats restored."""
        return space_as_written(self._rest.config() | {"searchSpace": space})

    def take_over(self, router: "Router") -> None:
        """Takes over ids, imports and decoding. Call it before NNI asks for the first trial."""
        check_command(self._rest.config()["trainingService"])
        # After a resume NNI would reuse ids, and pass late results on without theirs.
        self._dispatcher.handle_add_customized_trial = lambda jobs_in_flight: None
        msg_dispatcher._next_parameter_id = max(router.sent, default=-1) + 1
        # It drops the results of ids that it does not know. None is a customised trial's.
        msg_dispatcher._trial_params.update(dict.fromkeys([*router.sent, None]))
        self.tuner._accept_customized_trials()
        # An imported value that is not JSON would kill it, and again at every resume.
        self._dispatcher.handle_import_data = self._import
        decode_with_care()
        send_with_parameters(router.facts)
        if router.study.settings.finalists and self.budget() is None:
            _log.warning("The finals take a search's last trials, so they need a maxTrialNumber.")
        self._follow_curves(router)
        self._follow_crashes(router)
        self._catch_up(router)
        threading.Thread(target=self._finish_when_spent, daemon=True).start()

    def budget(self) -> int | None:
        """The experiment's trials in all. A user may change that at any time."""
        return self._rest.config().get("maxTrialNumber")

    def note_sent(self, parameter_ids: list[int], asked: int, refusal: str) -> None:
        self._refusal = refusal
        self._sent = self._sent | set(parameter_ids)  # a new set: another thread reads the old one
        self._refused += asked - len(parameter_ids)

    def ask_again(self) -> None:
        """Repeats the refused requests, which a new space may fill. NNI never would."""
        if self._refused:
            self._dispatcher.enqueue_command(CommandType.RequestTrialJobs, self._refused)
            self._refused = 0

    def customised_parameters(self, job: str | None) -> Any:
        """The parameters of the customised trial that a job ran; None if that cannot be told."""
        sent = {each["trialJobId"]: sent_to(each) for each in self._rest.get("trial-jobs")}
        customised = {name: each for name, each in sent.items() if each["parameter_id"] is None}
        if job not in customised and len(customised) == 1:
            (job,) = customised  # NNI's queue gave them to another job
        parameters = customised[job]["parameters"] if job in customised else None
        return with_floats(parameters, space_as_written(self._rest.config()))

    def check_failures(self) -> None:
        """Raise if the trials fail whatever their parameters. NNI would end in DONE."""
        for job in self._rest.get("trial-jobs"):
            # Not those from before a resume, which may have mended the cause.
            if job["status"] == "FAILED" and sent_to(job)["parameter_id"] in self._sent:
                with contextlib.suppress(OSError):  # its log is on another machine
                    check_errors(Path(job["logPath"], "trial.stderr").read_text(errors="replace"))

    def deliver_last_results(self) -> None:
        """Hands the tuner the results that are still queued, which NNI drops when it stops."""
        for command, data in list(self._dispatcher.default_command_queue.queue):
            if command is CommandType.ReportMetricData and data["parameter_id"] is not None:
                self._dispatcher.handle_report_metric_data(data)

    def _follow_curves(self, router: "Router") -> None:
        """NNI tells a tuner neither intermediate results, nor which jobs its assessor stops."""
        handle, send = self._dispatcher.handle_report_metric_data, self._dispatcher.send

        def handle_and_note(data: dict[str, Any]) -> None:
            if data["type"] == USES_SEED:
                with router.study.transaction():
                    router.note_use_of_seed(data["parameter_id"])
                return
            if data["type"] == "PERIODICAL":
                job, value = data["trial_job_id"], _load(data.get("value"))
                with router.study.transaction():
                    router.report_step(data["parameter_id"], job, data["sequence"] + 1, value)
            handle(data)

        def note_and_send(command: CommandType, data: Any) -> None:
            if command is CommandType.KillTrialJob:
                with router.study.transaction():
                    if router.must_finish(job := json.loads(data)):
                        return
                    router.prune(job)
            send(command, data)

        self._dispatcher.handle_report_metric_data = handle_and_note
        self._dispatcher.send = note_and_send

    def _follow_crashes(self, router: "Router") -> None:
        """NNI tells a tuner no difference between a job that crashed and one that was stopped."""
        handle = self._dispatcher.handle_trial_end

        def note_and_handle(data: dict[str, Any]) -> None:
            if data["event"] == "FAILED":
                with router.study.transaction():
                    router.crash(data["trial_job_id"])
            handle(data)

        self._dispatcher.handle_trial_end = note_and_handle

    def _import(self, entries: Any) -> None:
        entries = entries if isinstance(entries, list) else [entries]
        self.tuner.import_data(
            [e | {"value": _load(e.get("value"))} if isinstance(e, dict) else e for e in entries]
        )

    def _catch_up(self, router: "Router") -> None:
        """File what NNI stored while no tuner listened.

        Its own replay pairs results with the wrong parameters, and leaves out failures.
        """
        for metric in self._rest.get("metric-data?type=PERIODICAL"):
            job, parameter_id = metric["trialJobId"], _parameter_id(metric["parameterId"])
            router.report_step(parameter_id, job, metric["sequence"] + 1, _load(metric["data"], 2))
        for metric in self._rest.get("metric-data?type=FINAL"):
            job, parameter_id = metric["trialJobId"], _parameter_id(metric["parameterId"])
            if not router.has_counted(job, parameter_id):
                parameters = self.customised_parameters(job) if parameter_id is None else None
                router.report(parameter_id, job, _load(metric["data"], 2), parameters)
        jobs = self._rest.get("trial-jobs")
        statuses = {sent_to(job)["parameter_id"]: job["status"] for job in jobs}
        for parameter_id, status in statuses.items():
            if status in ENDED:
                router.end(parameter_id)
        for job in jobs:
            if job["status"] == "FAILED":
                router.crash(job["trialJobId"])
        router.send_again(statuses)

    def _watch(self) -> None:
        manager = next((p for p in psutil.Process().parents() if p.name() == "node"), None)
        while True:
            time.sleep(_WATCH_SECONDS)
            if self._dispatcher.stopping:
                # Its idle workers would notice only after 3 seconds.
                self._dispatcher.default_command_queue.put((CommandType.Ping, None))
                self._dispatcher.assessor_command_queue.put((CommandType.Ping, None))
            if manager and not is_alive(manager):
                # Otherwise it lingers, and its attempts to reconnect crash a resumed manager.
                os._exit(1)

    def _finish_when_spent(self) -> None:
        """Lowers the budget to the trials that have run, as NNI reaches DONE in no other way."""
        while True:
            time.sleep(_POLL_SECONDS)
            if not self._refused:
                continue
            with contextlib.suppress(OSError):  # the manager is stopping
                if self._rest.get("check-status")["status"] != "TUNER_NO_MORE_TRIAL":
                    continue
                jobs = self._rest.get("trial-jobs")
                unsubmitted = self._sent - {sent_to(job)["parameter_id"] for job in jobs}
                running = any(job["status"] in ("WAITING", "RUNNING") for job in jobs)
                if self._refused and not unsubmitted and not running:
                    _log.info("The search ends. %s", self._refusal)
                    self._rest.set_budget(len(jobs))
