"""The policy: an LSTM that writes a configuration, one masked decision a step."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.rl.distributions import MaskedCategorical
from ppo_tuner.rl.ppo import Scores
from ppo_tuner.space.axes import OptionWeights, pick

_HIDDEN = 32
_LEAST_WEIGHT = 1e-30  # that float32 holds with room to spare
_MOST_PADDED = 24_000  # logits of an episode; beyond them, steps are grouped by their widths
_NARROW = 16  # options; narrower steps share one group


class Episodes(NamedTuple):
    actions: Tensor  # [episode, step]
    weights: Tensor  # [episode, slot]: the prior of each step's options, 0 where masked
    allowed: Tensor  # [episode, step]: how many options were not masked

    @property
    def real(self) -> Tensor:
        """False for steps that left no choice, as in a branch that was not taken."""
        return self.allowed > 1


class _Group(NamedTuple):
    """Steps that are padded to one width, and scored together."""

    steps: list[int]
    tokens: Tensor  # [step, option]
    slots: slice  # of `Episodes.weights`


def _steps_by_width(widths: Sequence[int]) -> list[list[int]]:
    """Few groups are quicker, until one wide choice would pad every other step to its width."""
    if len(widths) * max(widths) <= _MOST_PADDED:
        return [list(range(len(widths)))]
    groups = defaultdict(list)
    for step, width in enumerate(widths):
        groups[(max(width, _NARROW) - 1).bit_length()].append(step)
    return list(groups.values())


class LstmPolicy(nn.Module):
    """The policy is an LSTM with a policy head and a value head, run for one step a decision.

    Its logits add to the log of the prior, so an untrained policy is random search.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self._widths = list(widths)
        # Every option of every decision has its own token; 0 is the start.
        self._first_token = 1 + torch.tensor([0, *self._widths[:-1]]).cumsum(0)
        tokens = 1 + sum(widths)
        self._groups: list[_Group] = []
        self._first_slot: dict[int, int] = {}  # of each step
        self._slots = 0
        for steps in _steps_by_width(widths):
            width, start = max(widths[step] for step in steps), self._slots
            options = self._first_token[steps, None] + torch.arange(width)
            self._slots += options.numel()
            self._first_slot.update(zip(steps, range(start, self._slots, width), strict=True))
            # What overflows is masked.
            self._groups.append(
                _Group(steps, options.clamp(max=tokens - 1), slice(start, self._slots))
            )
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
        log_prob, entropy = torch.zeros(tokens.shape), torch.zeros(tokens.shape)
        for steps, option_tokens, slots in self._groups:
            heads = self.policy_head.weight[option_tokens]
            logits = torch.einsum("esh,soh->eso", hidden[:, steps], heads)
            logits = logits + self.policy_head.bias[option_tokens]
            weights = episodes.weights[:, slots].reshape(logits.shape)
            options = MaskedCategorical(
                logits + weights.clamp(min=_LEAST_WEIGHT).log(), weights > 0
            )
            log_prob[:, steps] = options.log_prob(episodes.actions[:, steps])
            entropy[:, steps] = options.entropy()
        return Scores(log_prob, entropy, self.value_head(hidden).squeeze(-1))

    @torch.no_grad()
    def sample(
        self, option_weights: OptionWeights, count: int, random: np.random.Generator
    ) -> Episodes:
        """Runs the network of `score` in NumPy, where one step costs a fraction of torch's."""
        from_input, from_hidden, *biases = self.lstm.parameters()
        gates_of = (self.embedding.weight @ from_input.T + sum(biases)).numpy()
        recurrent = from_hidden.T.contiguous().numpy()
        heads, offsets = (part.detach().numpy() for part in self.policy_head.parameters())
        actions = np.zeros((count, len(self._widths)), np.int64)
        episodes = self._blank(actions)
        hidden = memory = np.zeros((count, _HIDDEN), np.float32)
        previous = np.zeros(count, int)
        for step, first in enumerate(self._first_token.tolist()):
            hidden, memory = _lstm_step(gates_of[previous] + hidden @ recurrent, memory)
            prior = self._record(option_weights(actions[:, :step]), episodes, step)
            tokens = slice(first, first + prior.shape[1])
            logits = np.where(prior > 0, hidden @ heads[tokens].T + offsets[tokens], -np.inf)
            actions[:, step] = pick(prior * np.exp(logits - logits.max(1, keepdims=True)), random)
            previous = actions[:, step] + first
        return episodes

    def retrace(self, option_weights: OptionWeights, paths: np.ndarray) -> Episodes:
        """Episodes for decisions that were made elsewhere."""
        episodes = self._blank(paths)
        for step in range(len(self._widths)):
            self._record(option_weights(paths[:, :step]), episodes, step)
        return episodes

    def _blank(self, actions: np.ndarray) -> Episodes:
        """The episodes share the memory of `actions`."""
        weights = np.zeros((len(actions), self._slots), np.float32)
        return Episodes(*map(torch.from_numpy, (actions, weights, np.zeros_like(actions))))

    def _record(self, weights: np.ndarray, episodes: Episodes, step: int) -> np.ndarray:
        """Copy a decision's weights. One that does not apply is forced to option 0."""
        first = self._first_slot[step]
        kept = episodes.weights.numpy()[:, first : first + weights.shape[1]]
        kept[:] = np.maximum(weights, _LEAST_WEIGHT * (weights > 0))
        kept[~weights.any(1), 0] = 1
        episodes.allowed.numpy()[:, step] = np.count_nonzero(kept, axis=1)
        return kept


def _lstm_step(gates: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gates are in torch's order: input, forget, content, output."""
    opening = (np.tanh(gates / 2) + 1) / 2  # the sigmoid
    write, keep, _, show = (opening[:, n * _HIDDEN : (n + 1) * _HIDDEN] for n in range(4))
    memory = keep * memory + write * np.tanh(gates[:, 2 * _HIDDEN : 3 * _HIDDEN])
    return show * np.tanh(memory), memory
