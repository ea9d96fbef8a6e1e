import torch
from torch import nn


@torch.no_grad()
def polyak_average(source: nn.Module, target: nn.Module, alpha: float) -> None:
    """Set `source`'s parameters, in place, to `alpha * source + (1 - alpha) * target`."""
    if not 0 <= alpha <= 1:
        raise ValueError(f"alpha is {alpha}. Give a number from 0 to 1.")
    ours, theirs = list(source.parameters()), list(target.parameters())
    if [weights.shape for weights in ours] != [weights.shape for weights in theirs]:
        raise ValueError("source and target have different shapes. Make one a copy of the other.")
    for own, other in zip(ours, theirs, strict=True):
        own.lerp_(other, 1 - alpha)
