"""How often each shape of goal occurs, as arrays for the sampler.

`goal_frequencies.json` is written by `benchmarks/dialogue/count_goals.py` from goals that
ConvLab-2 sampled, whose statistics are those of the MultiWOZ corpus.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.data.multiwoz.goal import MAX_DOMAINS
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    DOMAIN_NAMES,
    DOMAINS,
    NO_DOMAIN,
    SLOT_NAMES,
    SLOTS,
    bits,
)

FREQUENCIES_FILE = Path(__file__).with_name("goal_frequencies.json")


class Frequencies(NamedTuple):
    """The distribution from which the shapes of goals are drawn."""

    sequences: np.ndarray  # [sequence, position]: domains, padded with NO_DOMAIN
    sequence_shares: np.ndarray  # cumulative
    combinations: np.ndarray  # [domain, combination]: sets of constrained slots
    combination_shares: np.ndarray  # cumulative, by domain
    failing_rate: np.ndarray  # [domain, combination]
    request_rate: np.ndarray  # [domain, slot], when the slot is unconstrained
    booking_rate: np.ndarray  # [domain]


def _cumulative(counts: list[int]) -> np.ndarray:
    return np.asarray(np.cumsum(counts) / sum(counts))


def load_frequencies() -> Frequencies:
    counted = json.loads(FREQUENCIES_FILE.read_text(encoding="utf-8"))
    sequences = np.full((len(counted["sequences"]), MAX_DOMAINS), NO_DOMAIN)
    for row, names in zip(sequences, counted["sequences"], strict=True):
        row[: len(names.split())] = [DOMAIN_NAMES.index(name) for name in names.split()]

    widest = max(len(entry["constraints"]) for entry in counted["domains"].values())
    result = Frequencies(
        sequences=sequences,
        sequence_shares=_cumulative(list(counted["sequences"].values())),
        combinations=np.zeros((DOMAINS, widest), np.int64),
        combination_shares=np.ones((DOMAINS, widest)),
        failing_rate=np.zeros((DOMAINS, widest)),
        request_rate=np.zeros((DOMAINS, SLOTS)),
        booking_rate=np.zeros(DOMAINS),
    )
    for name, entry in counted["domains"].items():
        domain = DOMAIN_NAMES.index(name)
        counts = entry["constraints"]
        result.combination_shares[domain, : len(counts)] = _cumulative(list(counts.values()))
        for nth, (slots, count) in enumerate(counts.items()):
            result.combinations[domain, nth] = bits(map(SLOT_NAMES.index, slots.split()))
            result.failing_rate[domain, nth] = entry["doomed"].get(slots, 0) / count
        for slot, rate in entry["request_rate"].items():
            result.request_rate[domain, SLOT_NAMES.index(slot)] = rate
        result.booking_rate[domain] = entry["booking_rate"]
    return result
