"""Sums up the scores of models that differ only in their seeds, with 95% intervals over seeds."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from scipy.special import stdtrit

from ppo_tuner.dialogue.evaluation import METRICS, RATES, SHARES

Summary = Mapping[str, Any]  # as `evaluation.report` makes one


def _defined(summaries: Sequence[Summary], name: str) -> list[float]:
    return [each[name] for each in summaries if each[name] is not None]


def means(summaries: Sequence[Summary]) -> dict[str, float | None]:
    """Return each metric's mean over the models that define it."""
    values = {name: _defined(summaries, name) for name in METRICS}
    return {name: statistics.mean(each) if each else None for name, each in values.items()}


def _margin(*samples: Sequence[float]) -> float:
    """Half the interval of one mean, by Student's t, or of the difference of two, by Welch's.

    A sample of one is a single system, and counts as a fixed number.
    """
    parts = [(statistics.variance(s) / len(s), len(s) - 1) for s in samples if len(s) > 1]
    variance = sum(part for part, _ in parts)
    if not variance:
        return 0.0
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return float(stdtrit(freedom, 0.975)) * math.sqrt(variance)


def summarise(by_seed: Mapping[int, Summary]) -> dict[str, Any]:
    """Return a summary of the same shape as one model's, with the models' own under `seeds`."""
    first, *others = summaries = list(by_seed.values())
    shared = {key: first[key] for key in first if all(first[key] == each[key] for each in others)}
    intervals = {}
    for name in METRICS:
        if len(values := _defined(summaries, name)) > 1:
            mean, margin = statistics.mean(values), _margin(values)
            most = 1.0 if name in (*RATES, *SHARES) else math.inf
            intervals[name] = [max(mean - margin, 0.0), min(mean + margin, most)]
    by_group = {
        name: group | means([each["by_group"][name] for each in summaries])
        for name, group in first["by_group"].items()
    }
    return {
        **shared,
        **means(summaries),
        "intervals": intervals,
        "intervals_over": "seeds",
        "by_group": by_group,
        "seeds": [{"seed": seed, **summary} for seed, summary in by_seed.items()],
    }


def difference(ours: Sequence[Summary], theirs: Sequence[Summary]) -> dict[str, Any]:
    """Return how far each rate's mean is above that of other models.

    Equal seeds are not paired: with other parameters, a seed gives an unrelated training.
    """
    found: dict[str, Any] = {"intervals": {}, "intervals_over": "seeds"}
    for name in RATES:
        samples = _defined(ours, name), _defined(theirs, name)
        lead, margin = statistics.mean(samples[0]) - statistics.mean(samples[1]), _margin(*samples)
        found[name] = lead
        found["intervals"][name] = [max(lead - margin, -1.0), min(lead + margin, 1.0)]
    return found
