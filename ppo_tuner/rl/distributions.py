"""Action distributions. Forbidden choices have no probability and no entropy."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

# Finite, so that 0 * logit stays 0.
_FORBIDDEN = -1e9


class MaskedCategorical:
    """One choice along the dimension `dim`, among those where `mask` is true."""

    def __init__(self, logits: Tensor, mask: Tensor, dim: int = -1) -> None:
        self._log_probs, self._dim = logits.masked_fill(~mask, _FORBIDDEN).log_softmax(dim), dim

    def sample(self, generator: torch.Generator) -> Tensor:
        chances = self._log_probs.exp().movedim(self._dim, -1)
        choices = torch.multinomial(chances.flatten(0, -2), 1, generator=generator)
        return choices.view(chances.shape[:-1])

    def mode(self) -> Tensor:
        return self._log_probs.argmax(self._dim)

    def log_prob(self, choices: Tensor) -> Tensor:
        return self._log_probs.gather(self._dim, choices.unsqueeze(self._dim)).squeeze(self._dim)

    def entropy(self) -> Tensor:
        return -(self._log_probs.exp() * self._log_probs).sum(self._dim)

    def entropy_against(self, log_prior: Tensor) -> Tensor:
        """The logarithm of the prior's sum, less the KL divergence from that prior."""
        return -(self._log_probs.exp() * (self._log_probs - log_prior)).sum(self._dim)


class MaskedBernoulli:
    """Any subset of the last dimension's choices where `mask` is true, each drawn alone."""

    def __init__(self, logits: Tensor, mask: Tensor, *, nonempty_mode: bool = False) -> None:
        """With `nonempty_mode`, the mode is the likeliest subset that has a member."""
        self.logits, self._mask, self._nonempty_mode = logits.contiguous(), mask, nonempty_mode

    @cached_property
    def _allowed(self) -> Tensor:
        return _as_float(self._mask)

    @cached_property
    def _log_normaliser(self) -> Tensor:
        return functional.softplus(self.logits)

    def sample(self, generator: torch.Generator) -> Tensor:
        draws = torch.rand(self.logits.shape, generator=generator).to(self.logits.device)
        return (draws < self.logits.sigmoid()) & self._mask

    def mode(self) -> Tensor:
        likely = self.logits > 0
        if self._nonempty_mode:
            likeliest = self.logits.masked_fill(~self._mask, _FORBIDDEN).argmax(-1, keepdim=True)
            likely.scatter_(-1, likeliest, True)
        return likely & self._mask

    def log_prob(self, chosen: Tensor) -> Tensor:
        return ((self.logits * _as_float(chosen) - self._log_normaliser) * self._allowed).sum(-1)

    def cross_entropy(self, chosen: Tensor, positive_weight: float) -> Tensor:
        """The negative log probability, with the chosen ones weighted more."""
        each = self._log_normaliser - self.logits * chosen
        return (each * self._allowed * (1 + (positive_weight - 1) * chosen)).sum(-1)

    def divergence(self, other_logits: Tensor) -> Tensor:
        """KL(self || other), over the same mask."""
        each = self.logits.sigmoid() * (self.logits - other_logits) - self._log_normaliser
        return ((each + functional.softplus(other_logits)) * self._allowed).sum(-1)

    def entropy(self) -> Tensor:
        each = self._log_normaliser - self.logits * self.logits.sigmoid()
        return (each * self._allowed).sum(-1)


class Gaussian:
    """Independent numbers. Like `MaskedCategorical`, it scores each one apart."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self._normal = torch.distributions.Normal(mean, log_std.exp(), validate_args=False)

    def sample(self, generator: torch.Generator) -> Tensor:
        return torch.normal(self._normal.loc, self._normal.scale, generator=generator)

    def mode(self) -> Tensor:
        return self._normal.loc

    def log_prob(self, values: Tensor) -> Tensor:
        log_prob: Tensor = self._normal.log_prob(values)
        return log_prob

    def entropy(self) -> Tensor:
        entropy: Tensor = self._normal.entropy()
        return entropy


def _as_float(flags: Tensor) -> Tensor:
    # torch converts bytes several times as fast as booleans.
    return flags.view(torch.uint8).float()
