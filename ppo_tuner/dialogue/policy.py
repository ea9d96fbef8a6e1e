"""The dialogue policy: one network with a logit for each act, and a value."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.settings import NO_BLOCK, Settings
from ppo_tuner.models._blocks import ACTIVATIONS, BLOCKS
from ppo_tuner.models._sparse import BitLinear
from ppo_tuner.rl.distributions import MaskedBernoulli


class Policy(nn.Module):
    """Chosen features, a stem, one or two blocks, then the heads, which also see the skips."""

    def __init__(
        self, settings: Settings, feature_names: Sequence[str], act_names: Sequence[str]
    ) -> None:
        super().__init__()
        self.settings = settings
        self.feature_names, self.act_names = tuple(feature_names), tuple(act_names)
        groups = [name.partition(".")[0] for name in feature_names]
        used = [column for column, group in enumerate(groups) if group in settings.features]
        self._columns: Tensor | None
        columns = None if len(used) == len(groups) else torch.tensor(used)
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
            self.heads.weight *= 0.05
            self.heads.bias.fill_(-math.log(1 / settings.initial_act_prob - 1))
            self.heads.bias[-1] = 0

    def forward(self, features: Tensor, mask: Tensor) -> tuple[MaskedBernoulli, Tensor]:
        """Both are booleans. Returns the distribution of turns, and the value."""
        if self._columns is not None:
            features = features.index_select(-1, self._columns)
        stem, direct = self.inputs(features).split(self._parts, -1)
        stem = self.activation(stem)
        hidden = self.blocks(stem)
        if "stem" in self.settings.skips:
            hidden = torch.cat([hidden, stem], -1)
        outputs = self.heads(hidden)
        if "input" in self.settings.skips:
            outputs = outputs + direct
        logits, value = outputs.split([len(self.act_names), 1], -1)
        return MaskedBernoulli(logits, mask), value.squeeze(-1)

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array, on this network's device."""
        return torch.from_numpy(array).to(self.heads.weight.device)

    @torch.no_grad()
    def act(self, seen: Observation) -> np.ndarray:
        """The likeliest turn for each dialogue."""
        acts, _ = self.forward(*map(self.tensor, seen))
        return acts.mode().cpu().numpy()
