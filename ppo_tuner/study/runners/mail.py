"""How a trial on another machine talks to its study: through two files that both can reach."""

import contextlib
import secrets
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ppo_tuner.common.json_lines import JsonLines
from ppo_tuner.errors import InputError
from ppo_tuner.study.outcome import Objective, Outcome, attempt
from ppo_tuner.study.trial import Trial, TrialPruned

_FOLDER = ".mail"  # beside the trials' folders
_BEGUN, _REPORT, _ATTRIBUTE, _ASK, _ENDED = "begun", "report", "attribute", "ask", "ended"
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.1  # seconds

Call = list[Any]


def longer(pause: float) -> float:
    """The pause after one in which nothing came. A quick answer is heard quickly."""
    return min(max(1.5 * pause, _SHORTEST_PAUSE), _LONGEST_PAUSE)


class Inbox:
    """This is the study's end. Once it is closed, the trial's next report ends that trial.

    Attributes:
        begun: When the trial was first heard to enter its objective.
        outcome: What it has mailed as such, unless it has begun again since.
        is_poor: Whether the study has said that it should be pruned.
    """

    def __init__(self, trial: Trial) -> None:
        assert trial.folders is not None
        self.trial, self.path = trial, trial.folders.make(_FOLDER) / f"{trial.number}.calls"
        self._calls, self._answers = _both_files(self.path)
        self.begun: float | None = None
        self.outcome: Outcome | None = None
        self.is_poor = False
        for each in self._calls, self._answers:
            each.path.touch()

    def hear(self) -> bool:
        """Hands the trial's new calls to its study, and says whether there were any."""
        self.take(calls := self._calls.receive())
        return bool(calls)

    def take(self, calls: list[Call]) -> None:
        host, number, questions = self.trial.host, self.trial.number, []
        assert host is not None
        for kind, *arguments in calls:
            if kind == _BEGUN:
                self.begun, self.outcome = self.begun or time.monotonic(), None
            elif kind == _REPORT:
                with contextlib.suppress(InputError):  # it lacks the objective, as its result will
                    host.report_all(number, *arguments)
            elif kind == _ATTRIBUTE:
                host.set_user_attr(number, *arguments)
            elif kind == _ASK:
                questions.append(arguments[0])
            elif kind == _ENDED:
                self.outcome = Outcome(**arguments[0])
        if questions and self.outcome is None:
            self.is_poor = host.should_prune(number)
            for question in questions:
                self._answers.send(question, self.is_poor)

    def close(self) -> None:
        for each in self._calls, self._answers:
            each.path.unlink(missing_ok=True)


class Outbox:
    """This is the trial's end, which stands in for its study.

    Args:
        patience: The seconds for which `should_prune` waits. A study that is slower, or was killed,
            is not waited for again until it has answered.

    Attributes:
        unsent: The calls, where this machine cannot reach the study's folder.
    """

    def __init__(self, path: Path, patience: float) -> None:
        self._calls, self._answers = _both_files(path)
        self._is_connected, self._patience = path.parent.is_dir(), patience
        self._lock, self._is_heard = threading.Lock(), True
        self.unsent: list[Call] = []

    def run(self, objective: Objective, trial: Trial) -> Outcome:
        def announced(trial: Trial) -> Any:
            self._send(_BEGUN)
            return objective(trial)

        trial.host = self
        return attempt(announced, trial)

    def end(self, outcome: Outcome) -> None:
        with contextlib.suppress(TrialPruned):
            self._send(_ENDED, outcome._replace(error=None)._asdict())

    def report_all(self, number: int, reports: Sequence[tuple[Any, int]]) -> None:
        self._send(_REPORT, reports)

    def set_user_attr(self, number: int, key: str, value: Any) -> None:
        self._send(_ATTRIBUTE, key, value)

    def should_prune(self, number: int) -> bool:
        if not self._is_connected:
            return False
        with self._lock:
            self._send(_ASK, question := secrets.token_hex(4))
            deadline, pause = time.monotonic() + self._patience, 0.0
            while question not in (answers := self._new_answers()):
                self._is_heard |= bool(answers)
                if not self._is_heard or time.monotonic() >= deadline:
                    self._is_heard = False
                    return False
                time.sleep(pause := longer(pause))
            self._is_heard = True
            return answers[question]

    def _new_answers(self) -> dict[str, bool]:
        try:
            return {answer[0]: answer[1] for answer in self._answers.receive()}
        except FileNotFoundError:
            raise TrialPruned from None

    def _send(self, *call: Any) -> None:
        if not self._is_connected:
            self.unsent.append(list(call))
            return
        try:
            self._calls.send(*call)
        except FileNotFoundError:
            raise TrialPruned from None


def _both_files(path: Path) -> tuple[JsonLines, JsonLines]:
    return JsonLines(path), JsonLines(path.with_suffix(".answers"))
