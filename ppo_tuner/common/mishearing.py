"""The shapes of mishearing by name, importable without numba."""

from enum import Enum


class Mishearing(str, Enum):
    """What becomes of the acts that are misheard."""

    MEASURED = "measured"  # as the errors that the understander makes in people's sentences
    UNIFORM = "uniform"  # half are lost and half changed, and confidences mostly tell which
