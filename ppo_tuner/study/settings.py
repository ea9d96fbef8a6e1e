"""What a user asks of a study, whichever strategy it runs."""

import copy
from typing import Any

from pydantic import Field, field_validator

from ppo_tuner.common.settings import Settings, one_of


class StudySettings(Settings):
    """The settings of a study. docs/tuner.md explains each."""

    direction: str = one_of("maximize", "maximize", "minimize")
    seed: int | None = Field(None, ge=0, description="a whole number of at least 0, or None")
    try_first: list[dict[Any, Any]] = Field(
        [], description="a list of configurations, such as [{'rate': 0.01}]"
    )
    constraints: list[str] = Field([], description="a list of texts, such as ['a + b <= 10']")

    @field_validator("try_first", "constraints", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        """One item will do for a list of one. A copy keeps out the caller's later changes."""
        if given is None:
            return []
        return copy.deepcopy(given if isinstance(given, list | tuple) else [given])

    @property
    def maximize(self) -> bool:
        return self.direction == "maximize"
