"""The values of one metric, as they come from a script."""

from collections import deque

from ppo_tuner.trials.command.readings import Reading, is_named

_DENSE = 1000  # values. Ten times as many come in means of 10, the next in means of 100, and so on


class AmbiguityError(Exception):
    """A metric's name fits two that the script reports, which are its arguments."""


def _depth(name: str) -> int:
    return name.count("/") + name.count(" ")


class Series:
    """A series keeps a metric's last values, and turns all of them into intermediate results.

    It follows the source that has the metric first, since a script may both print and log it.
    Of several names that end alike, the one in the fewest sections counts.
    """

    def __init__(self, name: str, last: int) -> None:
        self.name, self.source, self._full = name, "", ""
        self._recent: deque[float] = deque(maxlen=last)
        self._count, self._step, self._stride = 0, -1, 1
        self._block: list[float] = []
        self.due: list[tuple[float, int]] = []  # intermediate results, each with its step

    def add(self, source: str, reading: Reading) -> None:
        if not (is_named(reading.name, self.name) and self._follows(source, reading.name)):
            return
        if reading.is_redrawn and self._recent and self._recent[-1] == reading.value:
            return
        self._recent.append(reading.value)
        self._count += 1
        self._step = max(self._count if reading.step is None else reading.step, self._step + 1)
        self._block.append(reading.value)
        if len(self._block) == self._stride:
            self.end_block()
        if self._count == _DENSE * self._stride:
            self._stride *= 10

    def end_block(self) -> None:
        if self._block:
            self.due.append((sum(self._block) / len(self._block), self._step))
            self._block = []

    @property
    def result(self) -> float | None:
        return sum(self._recent) / len(self._recent) if self._recent else None

    def _follows(self, source: str, full: str) -> bool:
        if not self.source:
            self.source, self._full = source, full
        elif source == self.source and full != self._full:
            if _depth(full) == _depth(self._full):
                raise AmbiguityError(self._full, full)
            if _depth(full) < _depth(self._full):
                self._full = full
                self._recent.clear()
        return (source, full) == (self.source, self._full)
