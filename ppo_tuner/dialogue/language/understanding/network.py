"""The network that weighs proposals, and its file."""

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

SHIPPED = Path(__file__).with_name("weights.safetensors")
RELATIONS = 3  # in which proposals meet: they share words, a slot, or only the turn

_KEY = "ppo_tuner"
_LARGEST_BYTE = 127


class Vocabulary(NamedTuple):
    """What training has learned of words, beside the weights."""

    known: list[str]  # that are no typos, the most frequent first
    common: frozenset[str]  # in several domains, and so no name of a thing
    aliases: dict[str, list[str]]  # other names that people had for a value


def logits(
    w: Mapping[str, Any], turn: Any, own: Any, related: Any, library: Any
) -> tuple[Any, Any]:
    """Return each proposal's logit: alone, and after it has seen those that it is related to.

    `turn` is [1, width] and `own` [proposal, width], both sums of embeddings. `related` is
    [relation, proposal, proposal]. `library` is NumPy, or torch with a batch as first axis.
    """
    hidden = (turn @ w["turn"] + own @ w["own"] + (turn * own) @ w["both"] + w["bias"]).clip(min=0)
    first = hidden @ w["first"]
    odds = library.exp(first.clip(-10, 10))
    belief, summary = odds / (1 + odds), (hidden @ w["summary"]).clip(min=0)
    second = hidden @ w["again"] + w["second_bias"]
    for nth in range(RELATIONS):
        others = related[..., nth, :, :]
        seen = others @ (belief * summary) / (1 + others @ belief)
        rivalry = library.log(0.01 + others @ odds) / 4
        second = second + seen @ w["seen"][nth] + rivalry * w["rivalry"][nth]
    return first[..., 0], (first + second.clip(min=0) @ w["second"])[..., 0]


class Network:
    """Trained weights, with the features that have an embedding."""

    def __init__(
        self, weights: Mapping[str, np.ndarray], features: Sequence[str], vocabulary: Vocabulary
    ) -> None:
        self._weights, self.vocabulary = weights, vocabulary
        self._rows = {feature: row for row, feature in enumerate(features)}

    def _embedded(self, features: Sequence[str]) -> np.ndarray:
        rows = [self._rows[each] for each in features if each in self._rows]
        return np.asarray(self._weights["embeddings"][rows].sum(0) / max(len(rows), 1) ** 0.5)

    def probabilities(
        self, turn: Sequence[str], proposals: Sequence[Sequence[str]], related: np.ndarray
    ) -> list[float]:
        own = np.stack([self._embedded(features) for features in proposals])
        final = logits(self._weights, self._embedded(turn)[None], own, related, np)[1]
        return list((1 / (1 + np.exp(-(final * self._weights["sharpness"]).clip(-9, 9)))).tolist())

    def save(self, file: Path) -> None:
        """Embeddings are stored as bytes, each row with its scale."""
        table = self._weights["embeddings"]
        scales = np.abs(table).max(1, keepdims=True).clip(min=1e-9) / _LARGEST_BYTE
        stored = {"embeddings": np.round(table / scales).astype(np.int8), "scales": scales}
        known, common, aliases = self.vocabulary
        words = {"known": known, "common": sorted(common), "aliases": aliases}
        description = json.dumps({"features": list(self._rows), **words})
        safetensors.numpy.save_file({**self._weights, **stored}, file, {_KEY: description})


@functools.cache
def load_network(file: Path = SHIPPED) -> Network:
    with safetensors.safe_open(file, "numpy") as stored:
        words = json.loads(stored.metadata()[_KEY])
    weights = safetensors.numpy.load_file(file)
    weights["embeddings"] = weights["embeddings"] * weights.pop("scales")
    vocabulary = Vocabulary(words["known"], frozenset(words["common"]), words["aliases"])
    return Network(weights, words["features"], vocabulary)
