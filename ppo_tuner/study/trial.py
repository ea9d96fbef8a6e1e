"""The one record of a trial, which progress, the CSV, the finals and the report all read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar


class TrialState(Enum):
    RUNNING = "running"
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"


class Job(NamedTuple):
    """The process that ran a trial, as the system that started it knows it."""

    name: str
    status: str | None = None  # in that system's own words
    folder: Path | None = None  # of its logs and its model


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

    @property
    def name(self) -> str:
        """What messages and files call it."""
        return self.job.name if self.job else str(self.number)

    @property
    def folder(self) -> Path | None:
        return self.job.folder if self.job else None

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
    return sorted(valued, key=lambda each: each.value or 0, reverse=maximize)
