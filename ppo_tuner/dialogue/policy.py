"""Dialogue policies: one network with a logit for each act, and a value."""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.dialogue import own_code
from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.layout import Layout, Section, feature_group
from ppo_tuner.dialogue.settings import FEATURE_GROUPS, NO_BLOCK, NetworkSettings
from ppo_tuner.errors import InputError
from ppo_tuner.rl.blocks import ACTIVATIONS, BLOCKS
from ppo_tuner.rl.distributions import MaskedBernoulli
from ppo_tuner.rl.fused_network import fused_network
from ppo_tuner.rl.slot_layer import slot_layer
from ppo_tuner.rl.sparse import BitLinear

# Off-topic acts start this many logits lower. Otherwise the first policies fill silence with a
# hotel's name, whatever the topic, and no later cost unlearns it.
_OFF_TOPIC_PRIOR = 3.0


def _used_columns(settings: NetworkSettings, section: Section) -> list[int]:
    hidden = set(FEATURE_GROUPS) - set(settings.features)
    return [column for column, group in enumerate(section.feature_groups) if group not in hidden]


def _initial_logit(settings: NetworkSettings) -> float:
    return -math.log(1 / settings.initial_act_prob - 1)


class Policy(nn.Module, ABC):
    """A network that gives each act of a layout a logit, and the state a value."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        super().__init__()
        self.settings, self.layout = settings, layout

    @abstractmethod
    def outputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits and the value, given boolean features [dialogue, feature]."""

    def forward(self, features: Tensor, mask: Tensor) -> tuple[MaskedBernoulli, Tensor]:
        """Return the distribution of turns and the value, given boolean features and mask."""
        logits, value = self.outputs(features.reshape(-1, features.shape[-1]))
        logits, value = logits.reshape(mask.shape), value.reshape(mask.shape[:-1])
        return MaskedBernoulli(logits, mask, nonempty_mode=self.layout.can_always_speak), value

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return an array as a tensor on this network's device."""
        return torch.from_numpy(array).to(next(self.parameters()).device)

    @torch.no_grad()
    def act(self, obs: Observation) -> np.ndarray:
        """Return the likeliest turn for each dialogue."""
        acts, _ = self.forward(*map(self.tensor, obs))
        return acts.mode().cpu().numpy()


class BuiltinPolicy(Policy):
    """The built-in network, which reads the shared section of its layout.

    The chosen features pass through a stem and one or two blocks to the heads, which also see
    the skips.
    """

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        super().__init__(settings, layout)
        shared = layout.shared
        used = _used_columns(settings, shared)
        self._columns: Tensor | None
        columns = None if len(used) == len(shared.feature_groups) else torch.tensor(used)
        self.register_buffer("_columns", columns, persistent=False)

        width, activation = settings.hidden_size, ACTIVATIONS[settings.activation]()
        blocks = [name for name in (settings.block_1, settings.block_2) if name != NO_BLOCK]
        # One pass over the features serves both the stem and the skip from the input.
        outputs = shared.act_count + 1
        self._parts = [width, outputs if "input" in settings.skips else 0]
        self.inputs = BitLinear(len(used), sum(self._parts))
        self.activation = activation
        self.blocks = nn.Sequential(*(BLOCKS[name](width, activation) for name in blocks))
        self.heads = nn.Linear(width * (2 if "stem" in settings.skips else 1), outputs)
        can_fuse = (settings.activation, *blocks, *settings.skips) == ("relu", "normed", "input")
        self._fused_weights = tuple(self.parameters()) if can_fuse else ()
        # Start by saying little: with even odds, every turn would hold dozens of acts.
        with torch.no_grad():
            self.inputs.weight[:, width:] *= 0.1
            self.inputs.bias[width:] = 0
            if "input" in settings.skips:
                off_topic = torch.from_numpy(shared.off_topic[used])
                self.inputs.weight[:, width:-1] -= _OFF_TOPIC_PRIOR * off_topic
            self.heads.weight *= 0.05
            self.heads.bias.fill_(_initial_logit(settings))
            self.heads.bias[-1] = 0

    def outputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        _, logits, value = self._run(features)
        return logits, value

    def _run(self, features: Tensor) -> tuple[Tensor, ...]:
        """Return the last hidden layer, the logits and the value."""
        if self._columns is not None:
            features = features.index_select(-1, self._columns)
        if self._fused_weights and features.is_cpu:
            return fused_network(features, self._fused_weights)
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


class SlotPolicy(BuiltinPolicy):
    """A policy that scores every slot's acts with the same weights, and so serves any schema."""

    def __init__(self, settings: NetworkSettings, layout: Layout, per_slot: Section) -> None:
        super().__init__(settings, layout)
        self._shared = len(layout.shared.feature_groups)
        self._slot_width = len(per_slot.feature_groups)
        used = _used_columns(settings, per_slot)
        self._slot_columns: Tensor
        self.register_buffer("_slot_columns", torch.tensor(used), persistent=False)

        width = settings.hidden_size
        self.slot_inputs = BitLinear(len(used), width)
        self.context = nn.Linear(self.heads.in_features, width)
        self.slot_heads = nn.Linear(width, per_slot.act_count)
        with torch.no_grad():
            self.slot_heads.weight *= 0.05
            self.slot_heads.bias.fill_(_initial_logit(settings))

    def outputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden, logits, value = self._run(features[:, : self._shared])
        slots = features[:, self._shared :].unflatten(1, (-1, self._slot_width))
        context = self.context(hidden) + self.slot_inputs.bias
        weight, heads = self.slot_inputs.weight, self.slot_heads.weight
        if weight.is_cpu and self.settings.activation == "relu":
            scores = slot_layer(
                slots, columns=self._slot_columns, context=context, weight=weight, heads=heads
            )
        else:
            # Most slots do not exist, and cost nothing.
            dialogue, slot = slots[..., 0].nonzero(as_tuple=True)
            bits = slots[dialogue, slot].index_select(1, self._slot_columns).to(weight.dtype)
            mixed = bits @ weight + context.index_select(0, dialogue)
            scores = mixed.new_zeros(*slots.shape[:2], len(heads))
            scores[dialogue, slot] = self.activation(mixed) @ heads.T
        return torch.cat([logits, (scores + self.slot_heads.bias).flatten(1)], 1), value


class OwnPolicy(Policy):
    """A policy around a user's network, which maps features as floats to logits and a value."""

    def __init__(self, settings: NetworkSettings, layout: Layout, kind: type | None) -> None:
        super().__init__(settings, layout)
        name, self.network = settings.own_network, own_code.load(settings.network, kind)(layout)
        if not (isinstance(self.network, nn.Module) and list(self.network.parameters())):
            raise InputError(f"{name} must be a torch.nn.Module with weights.")
        hidden = set(FEATURE_GROUPS) - set(settings.features)
        seen = [feature_group(feature) not in hidden for feature in layout.feature_names]
        self._seen: Tensor
        self.register_buffer("_seen", torch.tensor(seen).float(), persistent=False)
        self.initial_logit: Tensor
        self.register_buffer("initial_logit", torch.tensor(_initial_logit(settings)))
        with torch.no_grad():  # this also gives lazy layers their weights
            outputs = self.network.eval()(torch.zeros(2, len(seen)))
        given = outputs if isinstance(outputs, tuple | list) else [outputs]
        shapes = [list(getattr(each, "shape", ())) for each in given]
        if shapes not in ([[2, len(layout.act_names)], value] for value in ([2], [2, 1])):
            raise InputError(
                f"For 2 dialogues, {name} returns the shapes {shapes}. Return logits of the shape "
                f"[2, {len(layout.act_names)}], by layout.act_names, and values of [2]."
            )

    def outputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        # Dropout and batch norm act only in the updates.
        logits, value = self.network.train(torch.is_grad_enabled())(features * self._seen)
        return logits + self.initial_logit, value.reshape(-1)


def make_policy(settings: NetworkSettings, layout: Layout, kind: type | None = None) -> Policy:
    """Return an untrained policy. A user's network is imported, unless its class is `kind`."""
    if settings.own_network:
        return OwnPolicy(settings, layout, kind)
    if layout.per_slot is None:
        return BuiltinPolicy(settings, layout)
    return SlotPolicy(settings, layout, layout.per_slot)
