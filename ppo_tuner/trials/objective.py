"""A built-in trial as the objective of a study, for worker processes that run many."""

import contextlib
import faulthandler
import os
import re
import shutil
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from ppo_tuner.common.text import readable_lines
from ppo_tuner.study.outcome import is_pruning
from ppo_tuner.study.trial import Trial, TrialPruned
from ppo_tuner.trials import script
from ppo_tuner.trials.base import MODEL_FOLDER, BuiltinTrial, Metrics

_TIMEOUT = re.compile(rb"Timeout \(\d+:\d\d:\d\d\)!\n")


def _log_into(folder: Path) -> None:
    """Redirects the descriptors, so that the output of compiled code is kept too."""
    for stream, name in (sys.stdout, "trial.stdout"), (sys.stderr, "trial.stderr"):
        stream.flush()
        with (folder / name).open("wb") as file:
            os.dup2(file.fileno(), stream.fileno())


@contextlib.contextmanager
def _time_limit(seconds: int | None) -> Iterator[None]:
    """Ends the process when the time is up, whatever it is stuck in, and logs where that was."""
    own = os.getpid()
    if seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        yield
    finally:
        if os.getpid() == own:  # a fork would wait for ever for the watchdog, which it lacks
            faulthandler.cancel_dump_traceback_later()


@dataclass(frozen=True)
class BuiltinObjective:
    """This objective does what the trial's script would do under NNI, and takes over its process.

    The imports and the data are loaded once, by the first trial.
    """

    kind: type[BuiltinTrial]
    arguments: list[str]
    code_folder: Path
    watched: str  # the metric that is reported on the way
    prunes: bool = False
    seconds: int | None = None  # that a trial may take

    @cached_property
    def _builtin(self) -> BuiltinTrial:
        os.chdir(self.code_folder)
        sys.path.insert(0, str(self.code_folder))  # as `python -m` does, for users' environments
        return self.kind(self.arguments, self.code_folder, None)

    def has_timed_out(self, trial: Trial) -> bool:
        """Whether a trial's log has the words with which `faulthandler` ends a process."""
        log = Path(trial.folder or "", "trial.stderr")
        return bool(self.seconds and log.is_file() and _TIMEOUT.search(log.read_bytes()))

    def __call__(self, trial: Trial) -> Metrics:
        folder = trial.folder
        assert folder is not None
        _log_into(folder)
        steps = count(1)

        def report(metrics: Metrics) -> None:
            trial.report(metrics.get(self.watched, metrics["default"]), next(steps))
            if self.prunes and trial.should_prune():
                raise TrialPruned

        try:
            with _time_limit(self.seconds):
                builtin, source = self._builtin, trial.first_attempt.source
                builtin.options.out = folder / MODEL_FOLDER
                builtin.options.seed = builtin.seed_of(source, lambda: trial.seed or 0)
                return builtin(trial.params, report)
        except Exception as error:
            if is_pruning(error):
                script.say("Pruned.")
                shutil.rmtree(folder / MODEL_FOLDER, ignore_errors=True)  # a checkpoint at most
            else:
                print(readable_lines(traceback.format_exc()), end="", file=sys.stderr, flush=True)
            raise
