"""A reward and a network of one's own. own_code.yml searches over them. To train once, from here:

ppo-tuner train --reward own_code:fewer_read_backs --network own_code:Residual --out model
ppo-tuner chat model --network own_code:Residual
"""

from torch import nn


def fewer_read_backs(turn, cost=0.02):
    """The built-in reward, less a cost for each turn that reads a value back."""
    is_read_back = ["confirm" in name.lower() for name in turn.layout.act_names]
    return turn.builtin - cost * turn.acts[:, is_read_back].any(axis=1)


class Residual(nn.Module):
    """A linear policy, corrected by a small perceptron that also gives the value."""

    def __init__(self, layout, width=64):
        super().__init__()
        features, acts = len(layout.feature_names), len(layout.act_names)
        self.direct = nn.Linear(features, acts)
        self.body = nn.Sequential(nn.Linear(features, width), nn.LayerNorm(width), nn.ReLU())
        self.correction, self.value = nn.Linear(width, acts), nn.Linear(width, 1)
        nn.init.zeros_(self.correction.weight)

    def forward(self, features):
        hidden = self.body(features)
        return self.direct(features) + self.correction(hidden), self.value(hidden)
