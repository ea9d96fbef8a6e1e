"""A learning curve: how a policy scored as it trained. A model's file stores it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ppo_tuner.storage.tensor_files import check_format

FORMAT = 1


class Point(NamedTuple):
    """The scores of a policy after some turns of training."""

    turns: int
    clean_success: float
    success: float

    def __str__(self) -> str:
        return f"clean success {self.clean_success:.3f}  success {self.success:.3f}"


def describe_curve(curve: Sequence[Point]) -> dict[str, Any]:
    return {"format": FORMAT, "points": [point._asdict() for point in curve]}


def read_curve(description: dict[str, Any]) -> tuple[Point, ...]:
    check_format(description, FORMAT)
    return tuple(Point(**point) for point in description["points"])
