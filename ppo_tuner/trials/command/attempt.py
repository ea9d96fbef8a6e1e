"""Runs a script once, and hands on what it reports."""

import json
import math
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ppo_tuner.common import trial_link
from ppo_tuner.common.json_lines import JsonLines, plain
from ppo_tuner.common.text import readable
from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.outcome import TrialFailed
from ppo_tuner.trials.command import causes
from ppo_tuner.trials.command.log import Log
from ppo_tuner.trials.command.placeholders import FOLDER, SEED, filled, placeholders
from ppo_tuner.trials.command.process import Process
from ppo_tuner.trials.command.readings import OutputReader, Reading
from ppo_tuner.trials.command.scalars import Scalars
from ppo_tuner.trials.command.script import Script
from ppo_tuner.trials.command.series import AmbiguityError, Series

_OUTPUT, _SCALARS, _CLIENT = "output", "scalars", "client"  # the sources of values
# Seconds between two looks at its files. They grow while nothing is new there.
_SOONEST, _LATEST = 0.05, 2.0
# Each report costs the study a verdict. So values wait for this share of the time that the script
# has run, and no longer than `_LATEST`.
_DELAY = 0.05
_NNI_CHANNEL = "import://ppo_tuner.integrations.nni.channel.Channel"


@dataclass(frozen=True)
class Assignment:
    """What an engine gives one run of a script, and how it hears of that run."""

    params: Mapping[str, Any]
    seed: int
    source: str | None
    folder: Path
    code_folder: Path
    watched: str  # the metric of the intermediate results
    logs: tuple[BinaryIO, BinaryIO]  # for its standard output and error
    report: Callable[[list[tuple[float, int]]], None]  # values with their steps
    use_seed: Callable[[], object]
    checkpoint: Callable[[], None] = lambda: None  # after new reports. It may raise, to stop it
    grace: float = 2.0  # the seconds that it then has to end


class Attempt:
    """An attempt is one run of a script."""

    def __init__(self, script: Script, given: Assignment) -> None:
        self._script, self._given = script, given
        self._logs = [Log(file) for file in given.logs]
        self._readers = [OutputReader(script.metrics) for _ in given.logs] if script.metrics else []
        self._series = [Series(name, script.last) for name in script.metrics or [given.watched]]
        self._scalars = Scalars(given.folder) if script.metrics else None
        self._calls = JsonLines(given.folder / trial_link.REPORTS_NAME)
        self._results: list[Any] = []  # from the client

    def run(self) -> Any:
        """Returns its result, or raises TrialFailed."""
        try:
            status = self._follow(self._start())
        except AmbiguityError as error:
            one, other = map(readable, error.args)
            raise causes.hopeless(
                f"the metric may be {one} or {other}. Name one in full."
            ) from None
        if status:
            program = "its command" if self._script.is_shell else self._script.words[0]
            raise causes.crash(status, self._logs[::-1], bool(self._series[0].source), program)
        return self._results[0] if self._results else self._result()

    def _start(self) -> Process:
        given, script, folder = self._given, self._script, self._given.folder
        facts = {"parameters": given.params, "seed": given.seed, "source": given.source}
        (folder / trial_link.GIVEN_NAME).write_text(json.dumps(facts, default=plain))
        self._calls.path.write_bytes(b"")
        if script.is_shell:
            words = [shutil.which("bash") or "/bin/sh", "-c", *script.words]
        else:
            own = {SEED: given.seed, FOLDER: str(folder)}
            words = filled(script.words, given.params, own, script.appends)
            if SEED in placeholders(script.words) and SEED not in given.params:
                given.use_seed()
        variables = {
            trial_link.VARIABLE: str(folder),
            "NNI_OUTPUT_DIR": str(folder),
            "NNI_TRIAL_JOB_ID": folder.name,
            "NNI_TRIAL_COMMAND_CHANNEL": _NNI_CHANNEL,
        }
        try:
            return Process(words, given.code_folder, variables)
        except (OSError, ValueError) as error:
            raise causes.hopeless(f"it cannot start: {readable(str(error))}") from None

    def _follow(self, process: Process) -> int:
        try:
            try:
                status = self._wait(process)
            except BaseException:
                for stream, chunk in process.rest(self._given.grace):
                    self._logs[stream].write(chunk)
                raise
            self._hear(process.rest(0))
        finally:
            process.kill()
        for reader in self._readers:
            self._take(_OUTPUT, reader.feed(b""))
        self._look()
        self._series[0].end_block()
        self._report()
        return status

    def _wait(self, process: Process) -> int:
        start = next_report = time.monotonic()
        next_look = start + (pause := _SOONEST)
        while (status := process.status) is None:
            wake = min(next_look, next_report) if self._series[0].due else next_look
            self._hear(process.read(max(wake - time.monotonic(), 0)))
            if (now := time.monotonic()) >= next_look:
                pause = _SOONEST if self._look() else min(1.5 * pause, _LATEST)
                next_look = time.monotonic() + pause
            if self._series[0].due and now >= next_report:
                self._report()
                next_report = now + min(_DELAY * (now - start), _LATEST)
                if process.status is None and not self._results:  # else nothing is left to save
                    self._given.checkpoint()
        return status

    def _hear(self, chunks: Iterable[tuple[int, bytes]]) -> None:
        for stream, chunk in chunks:
            self._logs[stream].write(chunk)
            if self._readers:
                self._take(_OUTPUT, self._readers[stream].feed(chunk))

    def _look(self) -> bool:
        """Reads what is new in its files, and says whether the client has called."""
        for kind, metric in (calls := self._calls.receive() if self._calls.path.exists() else []):
            if kind == trial_link.USES_SEED:
                self._given.use_seed()
            elif kind == trial_link.FINAL:
                self._results.append(metric)
            else:
                named = metric.get(self._given.watched, metric) if type(metric) is dict else metric
                value = math.nan if (number := read_metric(named)) is None else number
                self._series[0].add(_CLIENT, Reading(self._series[0].name, value))
        if self._scalars and any(each.source in ("", _SCALARS) for each in self._series):
            self._take(_SCALARS, self._scalars.read_new())
        return bool(calls)

    def _take(self, source: str, readings: Iterable[Reading]) -> None:
        for reading in readings:
            for series in self._series:
                series.add(source, reading)

    def _report(self) -> None:
        if due := self._series[0].due:
            self._series[0].due = []
            self._given.report(due)

    def _result(self) -> float | dict[str, float]:
        if self._scalars is None:
            cause = "it ended without calling report_final_result of ppo_tuner.client."
            raise causes.hopeless(f"{cause} For a script that prints its metric, see `tune`.")
        results = {}
        for series in self._series:
            if (result := series.result) is None:
                cause = causes.missing_metric(series.name, self._logs, self._scalars.names)
                if self._scalars.lacks_reader:
                    cause = f"{cause} To read its TensorBoard files: pip install tensorboard"
                raise causes.hopeless(cause)
            if not math.isfinite(result):
                raise TrialFailed(f"its {readable(series.name)} ended at {result}")
            results[series.name] = result
        score = results[self._series[0].name]
        return score if len(results) == 1 else {"default": score} | results
