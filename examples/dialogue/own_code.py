"""A reward and a network of one's own. own_code.yml searches over them. To train once, from here:

ppo-tuner train --reward own_code:fewer_read_backs --network own_code:SlotPooling --out model
ppo-tuner chat model --network own_code:SlotPooling
"""

import torch
from torch import nn


def fewer_read_backs(turn, cost=0.02):
    """The built-in reward, less a cost for each turn that reads a value back."""
    is_read_back = ["confirm" in name.lower() for name in turn.layout.act_names]
    return turn.builtin - cost * turn.acts[:, is_read_back].any(axis=1)


def sizes(names):
    """How many of the names are shared, and how many each slot has."""
    return sum("#" not in name for name in names), sum(name.endswith("#0") for name in names)


class SlotPooling(nn.Module):
    """It encodes every slot with the same weights, and pools them so that each sees the others."""

    def __init__(self, layout, width=32):
        super().__init__()
        self.shared, self.per_slot = sizes(layout.feature_names)
        shared_acts, slot_acts = sizes(layout.act_names)
        self.state, self.slot = nn.Linear(self.shared, width), nn.Linear(self.per_slot, width)
        self.mix = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width), nn.ReLU())
        self.acts, self.slot_acts = nn.Linear(width, shared_acts), nn.Linear(width, slot_acts)
        self.context, self.value = nn.Linear(width, width), nn.Linear(width, 1)

    def forward(self, features):
        slots = self.slot(features[:, self.shared :].unflatten(1, (-1, self.per_slot)))
        state = self.state(features[:, : self.shared]).relu()
        hidden = self.mix(torch.cat([state, slots.relu().mean(1)], 1))
        by_slot = self.slot_acts((slots + self.context(hidden)[:, None]).relu())
        return torch.cat([self.acts(hidden), by_slot.flatten(1)], 1), self.value(hidden)
