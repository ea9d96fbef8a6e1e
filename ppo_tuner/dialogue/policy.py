"""Dialogue policies: one network with a logit for each act, and a value."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.dialogue.environment import SLOT_MARK, Observation
from ppo_tuner.dialogue.numba_cache import rebuilt_if_damaged
from ppo_tuner.dialogue.settings import FEATURE_GROUPS, NO_BLOCK, Settings
from ppo_tuner.rl.blocks import ACTIVATIONS, BLOCKS
from ppo_tuner.rl.distributions import MaskedBernoulli
from ppo_tuner.rl.sparse import BitLinear, _spread_rows, _sum_rows

_TOPIC, _ASIDE = "user_acts.domain.", 3.0  # the second is in logits

# These are BitLinear's kernels, and `models` may not import this package.
rebuilt_if_damaged(_sum_rows)
rebuilt_if_damaged(_spread_rows)


def _used_columns(settings: Settings, feature_names: Sequence[str]) -> list[int]:
    hidden = set(FEATURE_GROUPS) - set(settings.features)
    return [n for n, name in enumerate(feature_names) if name.partition(".")[0] not in hidden]


def _asides(feature_names: Sequence[str], act_names: Sequence[str]) -> Tensor:
    """[feature, act]: true where the feature names the user's domain, and the act another.

    Such acts start unlikely. Otherwise the first policies fill silence with a hotel's name,
    whatever the topic, and no later cost unlearns it.
    """
    topics = [name.partition(_TOPIC)[2] for name in feature_names]
    domains = [name.partition(".")[0] for name in act_names]
    known = set(topics) - {""}
    return torch.tensor([[t != d and {t, d} <= known for d in domains] for t in topics])


def _initial_logit(settings: Settings) -> float:
    return -math.log(1 / settings.initial_act_prob - 1)


class Policy(nn.Module):
    """Chosen features, a stem, one or two blocks, then the heads, which also see the skips."""

    def __init__(
        self, settings: Settings, feature_names: Sequence[str], act_names: Sequence[str]
    ) -> None:
        super().__init__()
        self.settings = settings
        self.feature_names, self.act_names = tuple(feature_names), tuple(act_names)
        used = _used_columns(settings, feature_names)
        self._columns: Tensor | None
        columns = None if len(used) == len(feature_names) else torch.tensor(used)
        self.register_buffer("_columns", columns, persistent=False)

        width, activation = settings.hidden_size, ACTIVATIONS[settings.activation]()
        blocks = [name for name in (settings.block_1, settings.block_2) if name != NO_BLOCK]
        # One pass over the features serves both the stem and the skip from the input.
        outputs = len(act_names) + 1
        self._parts = [width, outputs if "input" in settings.skips else 0]
        self.inputs = BitLinear(len(used), sum(self._parts))
        self.activation = activation
        self.blocks = nn.Sequential(*(BLOCKS[name](width, activation) for name in blocks))
        self.heads = nn.Linear(width * (2 if "stem" in settings.skips else 1), outputs)
        # Start by saying little: with even odds, every turn would hold dozens of acts.
        with torch.no_grad():
            self.inputs.weight[:, width:] *= 0.1
            self.inputs.bias[width:] = 0
            if "input" in settings.skips:
                self.inputs.weight[:, width:-1] -= _ASIDE * _asides(feature_names, act_names)[used]
            self.heads.weight *= 0.05
            self.heads.bias.fill_(_initial_logit(settings))
            self.heads.bias[-1] = 0

    def forward(self, features: Tensor, mask: Tensor) -> tuple[MaskedBernoulli, Tensor]:
        """Both are booleans. Returns the distribution of turns, and the value."""
        logits, value = self.outputs(features)
        return MaskedBernoulli(logits, mask), value

    def outputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the value."""
        return self._run(features)[1:]

    def _run(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The same, after the last hidden layer."""
        if self._columns is not None:
            features = features.index_select(-1, self._columns)
        stem, direct = self.inputs(features).split_with_sizes(self._parts, -1)
        stem = self.activation(stem)
        hidden = self.blocks(stem)
        if "stem" in self.settings.skips:
            hidden = torch.cat([hidden, stem], -1)
        outputs = self.heads(hidden)
        if "input" in self.settings.skips:
            outputs = outputs + direct
        logits, value = outputs.split_with_sizes([outputs.shape[-1] - 1, 1], -1)
        return hidden, logits, value.squeeze(-1)

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array, on this network's device."""
        return torch.from_numpy(array).to(self.heads.weight.device)

    @torch.no_grad()
    def act(self, seen: Observation) -> np.ndarray:
        """The likeliest turn for each dialogue."""
        acts, _ = self.forward(*map(self.tensor, seen))
        return acts.mode().cpu().numpy()


class SlotPolicy(Policy):
    """Scores the acts of every slot with the same weights, so that it serves any schema.

    The names without a slot come first, and go through `Policy`. Then come each slot's,
    in the same order; a slot's first feature says whether it exists.
    """

    def __init__(
        self, settings: Settings, feature_names: Sequence[str], act_names: Sequence[str]
    ) -> None:
        def part(names: Sequence[str], place: str) -> list[str]:
            return [name for name in names if name.partition(SLOT_MARK)[2] == place]

        super().__init__(settings, part(feature_names, ""), part(act_names, ""))
        self._shared = len(self.feature_names)
        self.feature_names, self.act_names = tuple(feature_names), tuple(act_names)
        own, acts = part(feature_names, "0"), len(part(act_names, "0"))
        used = _used_columns(settings, own)
        self._slot_width = len(own)
        self._slot_columns: Tensor
        self.register_buffer("_slot_columns", torch.tensor(used), persistent=False)

        width = settings.hidden_size
        self.slot_inputs = BitLinear(len(used), width)
        self.context = nn.Linear(self.heads.in_features, width)
        self.slot_heads = nn.Linear(width, acts)
        with torch.no_grad():
            self.slot_heads.weight *= 0.05
            self.slot_heads.bias.fill_(_initial_logit(settings))

    def outputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden, logits, value = self._run(features[:, : self._shared])
        slots = features[:, self._shared :].unflatten(1, (-1, self._slot_width))
        # Most places hold no slot, and cost nothing.
        dialogue, place = slots[..., 0].nonzero(as_tuple=True)
        bits = slots[dialogue, place]
        if len(self._slot_columns) < self._slot_width:
            bits = bits.index_select(1, self._slot_columns)
        mixed = self.slot_inputs(bits) + self.context(hidden).index_select(0, dialogue)
        scores = self.slot_heads(self.activation(mixed))
        by_slot = scores.new_zeros(*slots.shape[:2], scores.shape[1])
        by_slot[dialogue, place] = scores
        return torch.cat([logits, by_slot.flatten(1)], 1), value


def make_policy(
    settings: Settings, feature_names: Sequence[str], act_names: Sequence[str]
) -> Policy:
    kind = SlotPolicy if SLOT_MARK in act_names[-1] else Policy
    return kind(settings, feature_names, act_names)
