"""Words for an evaluation's summary, which holds numbers and their `intervals`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

Z = 1.96  # for 95% intervals
# The configurations that a winner is compared with.
THE_DEFAULTS, THE_OTHER = "default settings", "best other trial"


class Lead(NamedTuple):
    """How far one model is above another in a metric, on the same dialogues or episodes."""

    metric: str
    theirs: float  # the other's value
    difference: float
    low: float  # the ends of the difference's 95% interval
    high: float

    @property
    def verdict(self) -> str:
        return "ahead" if self.low > 0 else "behind" if self.high < 0 else "level"

    def __str__(self) -> str:
        return f"{self.difference:+.3f} ({self.low:+.3f} to {self.high:+.3f})"


def by_budget(leads: Mapping[str, Lead], in_full: bool) -> tuple[dict[str, Lead], dict[str, Lead]]:
    """The leads from before the winner was trained `in_full`, and those of the model that is kept.

    Configurations are compared at the budget for which the search has judged them.
    """
    before = {name: leads[name] for name in (THE_DEFAULTS, THE_OTHER) if in_full and name in leads}
    return before, {name: lead for name, lead in leads.items() if name not in before}


def over_seeds(mean: float | None, interval: tuple[float, float] | None) -> str:
    """A sentence on how a winner has done when it ran again."""
    if mean is None:
        return "That is a single observation. If scores are noisy, it is partly luck."
    if interval is None:
        return f"When it ran again, it scored {mean:.4g}."
    return (
        f"On fresh seeds it scored {mean:.4g} on average "
        f"(95% interval over seeds: {interval[0]:.4g} to {interval[1]:.4g})."
    )


def caption(summary: Mapping[str, Any]) -> str:
    if "episodes" in summary:
        return f"{summary['episodes']:,} {summary['split']} episodes of {summary['data']}"
    users = " with realistic users" if summary.get("users") == "realistic" else ""
    goals = f"the {summary['split']} goals of {summary['data']}"
    return f"{summary['dialogues']:,} dialogues{users} on {goals}"


def intervals_over(summary: Mapping[str, Any]) -> str:
    """What a summary's intervals allow for. Those of one model leave out the luck of its seed."""
    if "seeds" in summary:
        return f"{len(summary['seeds'])} seeds"
    return "episodes" if "episodes" in summary else "dialogues"


def with_interval(summary: Mapping[str, Any], name: str) -> str:
    if name not in summary["intervals"]:
        return ""
    low, high = summary["intervals"][name]
    value = summary[name]
    # Four digits, so that two columns of large returns fit in a terminal.
    places = max(0, 4 - len(f"{abs(value):.0f}"))
    return f"{value:.{places}f} ({low:.{places}f} to {high:.{places}f})"
