"""The policy: an LSTM that writes a configuration, one masked decision a step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.rl.distributions import MaskedCategorical
from ppo_tuner.rl.ppo import Scores
from ppo_tuner.space.axes import Weigher, pick

_HIDDEN = 32
_LEAST_WEIGHT = 1e-30  # that float32 holds with room to spare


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

    def score(self, episodes: Episodes) -> Scores:
        tokens = episodes.actions + self._first_token
        previous = torch.cat([torch.zeros_like(tokens[:, :1]), tokens[:, :-1]], 1)
        hidden, _ = self.lstm(self.embedding(previous))
        heads = self.policy_head.weight[self._option_tokens]
        logits = torch.einsum("esh,soh->eso", hidden, heads)
        logits = logits + self.policy_head.bias[self._option_tokens]
        prior = episodes.weights.clamp(min=_LEAST_WEIGHT).log()
        options = MaskedCategorical(logits + prior, episodes.weights > 0)
        values = self.value_head(hidden).squeeze(-1)
        return Scores(options.log_prob(episodes.actions), options.entropy(), values)

    @torch.no_grad()
    def sample(self, weigh: Weigher, count: int, random: np.random.Generator) -> Episodes:
        """Runs the network of `score` in NumPy, where one step costs a fraction of torch's."""
        from_input, from_hidden, *biases = self.lstm.parameters()
        gates_of = (self.embedding.weight @ from_input.T + sum(biases)).numpy()
        recurrent = from_hidden.T.contiguous().numpy()
        heads, offsets = (part.detach().numpy() for part in self.policy_head.parameters())
        actions, weights = self._blank(count)
        hidden = memory = np.zeros((count, _HIDDEN), np.float32)
        previous = np.zeros(count, int)
        for step, first in enumerate(self._first_token.tolist()):
            hidden, memory = _lstm_step(gates_of[previous] + hidden @ recurrent, memory)
            prior = self._record(weigh(actions[:, :step]), weights[:, step])
            tokens = slice(first, first + prior.shape[1])
            logits = np.where(prior > 0, hidden @ heads[tokens].T + offsets[tokens], -np.inf)
            actions[:, step] = pick(prior * np.exp(logits - logits.max(1, keepdims=True)), random)
            previous = actions[:, step] + first
        return Episodes(torch.from_numpy(actions), torch.from_numpy(weights))

    def retrace(self, weigh: Weigher, paths: np.ndarray) -> Episodes:
        """Episodes for decisions that were made elsewhere."""
        _, weights = self._blank(len(paths))
        for step in range(len(self._widths)):
            self._record(weigh(paths[:, :step]), weights[:, step])
        return Episodes(torch.from_numpy(paths), torch.from_numpy(weights))

    def _blank(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        shape = count, len(self._widths)
        return np.zeros(shape, np.int64), np.zeros((*shape, max(self._widths)), np.float32)

    @staticmethod
    def _record(weights: np.ndarray, padded: np.ndarray) -> np.ndarray:
        """Copy a decision's weights. One that does not apply is forced to option 0."""
        kept = padded[:, : weights.shape[1]]
        kept[:] = np.maximum(weights, _LEAST_WEIGHT * (weights > 0))
        kept[~weights.any(1), 0] = 1
        return kept


def _lstm_step(gates: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gates are in torch's order: input, forget, content, output."""
    opening = (np.tanh(gates / 2) + 1) / 2  # the sigmoid
    write, keep, _, show = (opening[:, n * _HIDDEN : (n + 1) * _HIDDEN] for n in range(4))
    memory = keep * memory + write * np.tanh(gates[:, 2 * _HIDDEN : 3 * _HIDDEN])
    return show * np.tanh(memory), memory
