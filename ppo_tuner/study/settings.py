"""What a user asks of a study, whichever strategy it runs."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field, field_validator

from ppo_tuner.common.settings import Settings, one_of, whole
from ppo_tuner.errors import InputError
from ppo_tuner.study.journal import Event, last_event
from ppo_tuner.study.trial import copied

_STORED = "direction", "objectives", "constraints", "metric_constraints"
SHIPPED = "builtin:"  # begins the name of related searches that come with the package


class StudySettings(Settings):
    """The settings of a study. docs/study.md explains each."""

    direction: str = one_of("maximize", "maximize", "minimize")
    seed: int | None = Field(
        default=None, ge=0, description="a whole number of at least 0, or None"
    )
    try_first: list[dict[Any, Any]] = Field(
        default=[], description="a list of configurations, such as [{'rate': 0.01}]"
    )
    constraints: list[str] = Field(
        default=[], description="a list of texts, such as ['a + b <= 10']"
    )
    objectives: dict[str, Literal["maximize", "minimize"]] = Field(
        default={},
        description="a dictionary such as {'accuracy': 'maximize', 'latency': 'minimize'}",
    )  # they take the place of `direction`
    metric_constraints: list[str] = Field(
        default=[], description="a list of texts, such as ['latency <= 5']"
    )
    warm_start: str | None = Field(
        default=None, min_length=1, description="the folder of a study or a run, or its trials.csv"
    )
    related: list[str] = Field(
        default=[], description="a list of the folders of studies or runs, or of their trials.csv"
    )
    n_warmup_steps: int = whole(0, 0)
    finalists: int = whole(0, 0)  # that take the last trials of a budget
    final_seeds: int = whole(3, 1)  # for each of those

    @field_validator("warm_start", mode="before")
    @classmethod
    def _in_full(cls, given: Any) -> Any:
        is_path = isinstance(given, str | os.PathLike) and given
        return os.path.abspath(os.path.expanduser(given)) if is_path else given

    @field_validator("related", mode="before")
    @classmethod
    def _each_in_full(cls, given: Any) -> Any:
        if "" in (sources := cls._listed(given)):
            raise ValueError(given)
        return [each if str(each).startswith(SHIPPED) else cls._in_full(each) for each in sources]

    @field_validator("objectives", mode="before")
    @classmethod
    def _in_lower_case(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return {} if given is None else given
        return {name: str(direction).lower() for name, direction in given.items()}

    @field_validator("try_first", "constraints", "metric_constraints", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        """One item will do for a list of one. A copy keeps out the caller's later changes."""
        if given is None:
            return []
        return copied(list(given) if isinstance(given, list | tuple) else [given])

    @property
    def maximize(self) -> bool:
        """Whether a higher value is better. With objectives, that is of the first."""
        return next(iter(self.objectives.values()), self.direction) == "maximize"


class RunSettings(Settings):
    """The budgets of one call of `optimize`."""

    n_trials: int | None = whole(None, 0)
    timeout: float | None = Field(default=None, ge=0, description="seconds, or None")
    trial_timeout: float | None = Field(default=None, gt=0, description="seconds above 0, or None")
    n_seeds: int = whole(1, 1)
    n_jobs: int = Field(1, ge=-1, description="a whole number of at least 1, or -1 for every core")

    @field_validator("n_jobs")
    @classmethod
    def _not_zero(cls, given: int) -> int:
        if not given:
            raise ValueError(given)
        return given


def stored_part(settings: StudySettings) -> dict[str, Any]:
    """The settings that a storage remembers."""
    return {name: getattr(settings, name) for name in _STORED}


def stored_settings(events: Sequence[Event]) -> dict[str, Any]:
    last = last_event(events, "settings")
    return {name: last[name] for name in _STORED if name in last} if last else {}


def with_stored(
    given: Mapping[str, Any], events: Sequence[Event]
) -> tuple[StudySettings, dict[str, Any]]:
    """The settings, with a journal's for those that are not given; and the journal's alone.

    Raises InputError if the stored trials were scored by other objectives.
    """
    stored = stored_settings(events)
    chosen: dict[str, Any] = {"direction": "minimize", **stored}
    if "direction" in given:
        chosen["objectives"] = {}
    settings = StudySettings(**chosen | dict(given))
    before = StudySettings(**stored)
    old, new = (each.objectives or each.direction for each in (before, settings))
    if stored and old != new and any(event["event"] == "trial" for event in events):
        raise InputError(
            f"The storage holds a study of {old!r}, and not of {new!r}. Give the same, or use "
            "another folder."
        )
    if stored and old == new:  # in their stored order, as the first one gives each trial's value
        settings = settings.model_copy(update={"objectives": before.objectives})
    return settings, stored
