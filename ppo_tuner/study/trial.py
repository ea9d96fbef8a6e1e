"""The one record of a trial, which progress, the CSV, the finals and the report all read."""

import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from ppo_tuner.common.seeds import FINALS, LEADER
from ppo_tuner.errors import InputError
from ppo_tuner.study.folders import Folders
from ppo_tuner.study.metric import plain


class TrialPruned(Exception):  # noqa: N818 (Optuna's name)
    """An objective raises this to end its trial early, which is no failure."""


class TrialState(str, Enum):
    RUNNING = "running"
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"


class Job(NamedTuple):
    """The process that ran a trial, as the system that started it knows it."""

    name: str
    folder: Path | None = None  # of its logs and its model


class Attempt(NamedTuple):
    """A trial that a retry stands in for."""

    number: int
    source: str


class Host(Protocol):
    """What a running trial reports to: its study, or a line to it from a worker process."""

    def report_all(self, number: int, reports: Sequence[tuple[Any, int]]) -> None: ...

    def should_prune(self, number: int) -> bool: ...

    def set_user_attr(self, number: int, key: str, value: Any) -> None: ...


def copied(value: Any) -> Any:
    """A copy of nested dictionaries and lists. Other options are known by identity, so stay."""
    if isinstance(value, Mapping):
        return {key: copied(part) for key, part in value.items()}
    return [copied(part) for part in value] if type(value) is list else value


def _attribute(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}. Give text, numbers, lists or dictionaries")


@dataclass(eq=False)
class Trial:
    """A trial is one configuration, with what came of trying it."""

    number: int  # from 0, in the order in which the trials were proposed
    params: Any
    source: str  # what chose it; docs/tuner.md lists the sources
    state: TrialState = TrialState.RUNNING
    value: float | None = None  # its score, if it is complete
    metrics: dict[str, Any] = field(default_factory=dict)  # its result, if that is a dictionary
    intermediate_values: dict[int, float] = field(default_factory=dict)  # by step
    start_time: float | None = None  # in seconds since 1970
    end_time: float | None = None
    failure: str | None = None  # why it has no value, where that is known
    job: Job | None = None
    values: list[float] | None = None  # of every objective, if it is complete; `value` is the first
    traceback: str | None = field(default=None, repr=False)  # of the exception that failed it
    interrupted: bool = False  # it failed through no fault of its own, and teaches nothing
    given_seed: int | None = None  # as `seed`, but reading it tells the study nothing
    used_seed: bool = field(default=False, repr=False)  # it read `seed` while it ran
    retried: Attempt | None = field(default=None, repr=False)  # the first, if this one is a retry
    user_attrs: dict[str, Any] = field(default_factory=dict, repr=False)
    host: Host | None = field(default=None, repr=False)
    folders: Folders | None = field(default=None, repr=False)

    @property
    def seed(self) -> int | None:
        """A whole number for the training's luck. None if no study has proposed the trial."""
        self.used_seed |= not self.has_ended
        return self.given_seed

    def report(self, value: Any, step: int) -> None:
        """Records how the trial does at a step, such as an epoch, in the unit of its result."""
        number = plain(value)
        if not isinstance(number, float | dict):
            raise InputError(f"The reported value is {value!r}. Give one number.")
        if not hasattr(step, "__index__") or step < 0:
            raise InputError(
                f"The step is {step!r}. Give report(value, step) a whole number of at least 0."
            )
        self._study().report_all(self.number, [(number, operator.index(step))])
        if isinstance(number, float):  # a worker's copy of the trial knows them too
            self.intermediate_values.setdefault(operator.index(step), number)

    def should_prune(self) -> bool:
        """Whether the values reported so far say that the trial is not worth finishing."""
        return self._study().should_prune(self.number)

    def set_user_attr(self, key: str, value: Any) -> None:
        """Stores anything that JSON can hold with the trial, such as the path of its model."""
        if not isinstance(key, str):
            raise InputError(f"The attribute's key is {key!r}. Give a text.")
        try:
            stored = json.loads(json.dumps(value, default=_attribute))
        except (TypeError, ValueError) as error:
            raise InputError(f"The attribute {key!r} cannot be stored as JSON: {error}.") from None
        self._study().set_user_attr(self.number, key, stored)
        self.user_attrs[key] = stored  # a worker's copy of the trial knows them too

    def _study(self) -> Host:
        if self.host is None:
            raise InputError(f"This copy of trial {self.number} has no study. Use study.trials.")
        return self.host

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"host": None}

    @property
    def name(self) -> str:
        """What messages and files call it."""
        return self.job.name if self.job else str(self.number)

    @property
    def folder(self) -> Path | None:
        """A folder of its own, which a retry takes over."""
        if self.job:
            return self.job.folder
        return self.folders and self.folders.make(self.first_attempt.number)

    @property
    def first_attempt(self) -> Attempt:
        return self.retried or Attempt(self.number, self.source)

    @property
    def must_finish(self) -> bool:
        """Whether it runs again to measure a good configuration, which pruning would flatter."""
        return self.first_attempt.source in (LEADER, FINALS)

    @property
    def seconds(self) -> float | None:
        """How long it ran."""
        if self.start_time is None or self.end_time is None:
            return None
        return self.end_time - self.start_time

    @property
    def last_step(self) -> int | None:
        """The step of its last intermediate value."""
        return max(self.intermediate_values, default=None)

    @property
    def has_ended(self) -> bool:
        return self.state is not TrialState.RUNNING


class _Valued(Protocol):
    @property
    def value(self) -> float | None: ...


_Item = TypeVar("_Item", bound=_Valued)


def best_first(items: Iterable[_Item], maximize: bool) -> list[_Item]:
    """Those that have a value, from best to worst. Of equal ones, the earlier comes first."""
    valued = [each for each in items if each.value is not None]
    return sorted(valued, key=operator.attrgetter("value"), reverse=maximize)
