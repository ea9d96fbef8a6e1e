"""The policy: an LSTM that writes a configuration, one masked decision a step."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ppo_tuner.rl.distributions import MaskedCategorical
from ppo_tuner.rl.ppo import Scores
from ppo_tuner.space.axes import OptionWeights, pick

_HIDDEN = 32
_LEAST_WEIGHT = 1e-30  # that float32 holds with room to spare
_MOST_PADDED = 24_000  # logits of an episode; beyond them, steps are grouped by their widths
_NARROW = 16  # options; narrower steps share one group
# torch's gates as input, forget, output and content. The first three are sigmoids, which are
# tanh(x / 2) / 2 + 1 / 2, so with halved weights one tanh serves all four.
_GATES = np.arange(4 * _HIDDEN).reshape(4, -1)[[0, 1, 3, 2]].ravel()
_HALVED = np.where(np.arange(4 * _HIDDEN) < 3 * _HIDDEN, 0.5, 1).astype(np.float32)[:, None]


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

    def __init__(self, widths: Sequence[int], generator: torch.Generator) -> None:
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
        # Where each step lies among those of all groups.
        self._rows = torch.tensor([s for group in self._groups for s in group.steps]).argsort()
        # On the meta device, torch's layers draw nothing from the process's random stream.
        codes = torch.randn(tokens, _HIDDEN, generator=generator, dtype=torch.float32)
        self.embedding = nn.Embedding(tokens, _HIDDEN, _weight=codes)
        self.lstm = nn.LSTM(_HIDDEN, _HIDDEN, batch_first=True, device="meta")
        self.policy_head = nn.Linear(_HIDDEN, tokens, device="meta")
        self.value_head = nn.Linear(_HIDDEN, 1, device="meta")
        for layer in self.lstm, self.policy_head, self.value_head:
            for name, blank in list(layer.named_parameters()):
                setattr(layer, name, nn.Parameter(torch.zeros(blank.shape, dtype=torch.float32)))
        for weights in self.lstm.parameters():
            nn.init.uniform_(weights, -(_HIDDEN**-0.5), _HIDDEN**-0.5, generator=generator)

    def score(self, episodes: Episodes) -> Scores:
        tokens = episodes.actions + self._first_token
        previous = torch.cat([torch.zeros_like(tokens[:, :1]), tokens[:, :-1]], 1)
        hidden, _ = self.lstm(self.embedding(previous))
        log_probs, entropies = [], []
        for steps, option_tokens, slots in self._groups:
            own = slice(None) if len(self._groups) == 1 else steps  # a slice copies nothing
            # As [step, option, episode]: torch is slow along a short last dimension.
            logits = torch.baddbmm(
                self.policy_head.bias.take(option_tokens)[..., None],
                functional.embedding(option_tokens, self.policy_head.weight),
                hidden[:, own].permute(1, 2, 0),
            )
            weights = episodes.weights[:, slots].T.reshape(logits.shape)
            allowed, log_weights = weights > 0, weights.clamp(min=_LEAST_WEIGHT).log()
            options = MaskedCategorical(logits + log_weights, allowed, dim=1)
            log_probs.append(options.log_prob(episodes.actions[:, own].T))
            # It is highest at the prior. Plain entropy would pay for undoing a narrow one.
            mean = weights.sum(1, keepdim=True) / allowed.sum(1, keepdim=True)
            entropies.append(options.entropy_against(log_weights - mean.log()))
        log_prob, entropy = (
            torch.cat(parts).index_select(0, self._rows).T for parts in (log_probs, entropies)
        )
        return Scores(log_prob, entropy, self.value_head(hidden).squeeze(-1))

    @torch.no_grad()
    def sample(
        self, option_weights: OptionWeights, count: int, random: np.random.Generator
    ) -> Episodes:
        """Runs the network of `score` in NumPy, where one step costs a fraction of torch's."""
        from_input, from_hidden, *biases = self.lstm.parameters()
        gates_of = (self.embedding.weight @ from_input.T + sum(biases)).numpy().T[_GATES] * _HALVED
        recurrent = from_hidden.detach().numpy()[_GATES] * _HALVED
        heads, offsets = (part.detach().numpy() for part in self.policy_head.parameters())
        # Episodes run along the last dimension, so that every operation is on long rows.
        actions = np.zeros((len(self._widths), count), np.int64)
        weights = np.zeros((self._slots, count), np.float32)
        hidden = memory = np.zeros((_HIDDEN, count), np.float32)
        gates = gates_of[:, :1].repeat(count, 1)
        for step, first in enumerate(self._first_token.tolist()):
            gates += recurrent @ hidden
            hidden, memory = _lstm_step(gates, memory)
            prior = self._record(option_weights(actions[:step].T), weights, step)
            tokens = slice(first, first + len(prior))
            logits = heads[tokens] @ hidden + offsets[tokens, None]
            logits = np.where(prior > 0, logits, -np.inf)
            actions[step] = pick((prior * np.exp(logits - logits.max(0))).T, random)
            gates = _columns(gates_of[:, tokens], actions[step])
        return self._episodes(actions.T, weights)

    def retrace(self, option_weights: OptionWeights, paths: np.ndarray) -> Episodes:
        """Episodes for decisions that were made elsewhere."""
        weights = np.zeros((self._slots, len(paths)), np.float32)
        for step in range(len(self._widths)):
            self._record(option_weights(paths[:, :step]), weights, step)
        return self._episodes(paths, weights)

    def _episodes(self, actions: np.ndarray, weights: np.ndarray) -> Episodes:
        """`weights` are [slot, episode]."""
        allowed = np.zeros_like(actions)
        for steps, _, slots in self._groups:
            allowed[:, steps] = (weights[slots] > 0).reshape(len(steps), -1, len(actions)).sum(1).T
        return Episodes(*map(torch.from_numpy, (actions, weights.T, allowed)))

    def _record(self, given: np.ndarray, weights: np.ndarray, step: int) -> np.ndarray:
        """Copy a decision's weights. One that does not apply is forced to option 0."""
        first = self._first_slot[step]
        kept = weights[first : first + given.shape[1]]
        np.maximum(given.T, _LEAST_WEIGHT, out=kept, where=given.T > 0)
        kept[0] += ~kept.any(0)
        return kept


def _columns(table: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`table[:, chosen]`. For a narrow table, a product is several times quicker."""
    if table.shape[1] > _NARROW:
        return table.take(chosen, 1)
    return np.asarray(table @ (np.arange(table.shape[1])[:, None] == chosen).astype(np.float32))


def _lstm_step(gates: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One step from gates [gate, episode] that are ordered and halved as `_GATES` says."""
    np.tanh(gates, out=gates)
    gates[: 3 * _HIDDEN] *= 0.5
    gates[: 3 * _HIDDEN] += 0.5
    write, keep, show, content = gates.reshape(4, _HIDDEN, -1)
    memory = keep * memory + write * content
    return show * np.tanh(memory), memory
