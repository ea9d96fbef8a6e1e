"""The policy: an LSTM that writes a configuration, one masked decision a step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.rl.distributions import MaskedCategorical
from ppo_tuner.rl.ppo import Scores

_HIDDEN = 32

# Gives the weights [episode, option] of the decision after those taken [episode, step].
Weigher = Callable[[np.ndarray], np.ndarray]


class Episodes(NamedTuple):
    actions: Tensor  # [episode, step]
    weights: Tensor  # [episode, step, option]: the prior, 0 where masked

    @property
    def real(self) -> Tensor:
        """False for steps that left no choice, as in a branch that was not taken."""
        return (self.weights > 0).sum(-1) > 1


class Controller(nn.Module):
    """The logits add to the log of the prior, so an untrained policy is random search."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self._widths = list(widths)
        # Every option of every decision has its own token; 0 is the start.
        self._first_token = 1 + torch.tensor([0, *self._widths[:-1]]).cumsum(0)
        tokens = 1 + sum(widths)
        options = self._first_token[:, None] + torch.arange(max(widths))
        self._option_tokens = options.clamp(max=tokens - 1)  # what overflows is masked
        self.embedding = nn.Embedding(tokens, _HIDDEN)
        self.lstm = nn.LSTM(_HIDDEN, _HIDDEN, batch_first=True)
        self.policy_head = nn.Linear(_HIDDEN, tokens)
        self.value_head = nn.Linear(_HIDDEN, 1)
        for weights in (*self.policy_head.parameters(), *self.value_head.parameters()):
            nn.init.zeros_(weights)

    def forward(
        self, previous: Tensor, weights: Tensor, step: int, state: tuple[Tensor, Tensor] | None
    ) -> tuple[MaskedCategorical, Tensor, tuple[Tensor, Tensor]]:
        """Run the steps from `step` on, given the token before each [episode, step]."""
        hidden, state = self.lstm(self.embedding(previous), state)
        tokens = self._option_tokens[step : step + previous.shape[1]]
        logits = torch.einsum("esh,soh->eso", hidden, self.policy_head.weight[tokens])
        logits = logits + self.policy_head.bias[tokens] + weights.clamp(min=1e-30).log()
        assert state is not None
        return MaskedCategorical(logits, weights > 0), self.value_head(hidden).squeeze(-1), state

    def _padded(self, weights: np.ndarray) -> Tensor:
        """Widen to the widest decision. One that does not apply is forced to option 0."""
        padded = np.zeros((len(weights), max(self._widths)), np.float32)
        padded[:, : weights.shape[1]] = np.where(weights > 0, np.maximum(weights, 1e-30), 0)
        padded[~weights.any(1), 0] = 1
        return torch.from_numpy(padded)

    @torch.no_grad()
    def sample(self, weigh: Weigher, count: int, generator: torch.Generator) -> Episodes:
        actions = torch.zeros((count, len(self._widths)), dtype=torch.int64)
        previous, state, all_weights = torch.zeros((count, 1), dtype=torch.int64), None, []
        for step in range(len(self._widths)):
            all_weights.append(self._padded(weigh(actions[:, :step].numpy())))
            options, _, state = self.forward(previous, all_weights[-1][:, None], step, state)
            actions[:, step] = options.sample(generator)[:, 0]
            previous = actions[:, step : step + 1] + self._first_token[step]
        return Episodes(actions, torch.stack(all_weights, 1))

    def retrace(self, weigh: Weigher, paths: np.ndarray) -> Episodes:
        """Episodes for decisions that were made elsewhere."""
        weights = [self._padded(weigh(paths[:, :step])) for step in range(len(self._widths))]
        return Episodes(torch.from_numpy(paths), torch.stack(weights, 1))

    def score(self, episodes: Episodes) -> Scores:
        tokens = episodes.actions + self._first_token
        previous = torch.cat([torch.zeros_like(tokens[:, :1]), tokens[:, :-1]], 1)
        options, values, _ = self.forward(previous, episodes.weights, 0, None)
        return Scores(options.log_prob(episodes.actions), options.entropy(), values)
