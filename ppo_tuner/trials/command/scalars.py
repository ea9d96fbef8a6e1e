"""Follows the scalars in the TensorBoard files under a trial's folder."""

import logging
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ppo_tuner.trials.command.readings import Reading

_PATTERN = "*tfevents*"


class Scalars:
    """This reads the files that are written from now on. Older ones are an earlier attempt's.

    Attributes:
        names: All that it has read, each with its run's folder before it.
        lacks_reader: Whether there are such files, but tensorboard is not installed.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._old = folder, set(folder.rglob(_PATTERN))
        self._loaders: dict[Path, Any] = {}
        self.names: dict[str, None] = {}
        self.lacks_reader = False

    def read_new(self) -> Iterator[Reading]:
        for file in sorted(set(self._folder.rglob(_PATTERN)) - self._old - self._loaders.keys()):
            if file.is_file():
                self._open(file)
        for file, loader in self._loaders.items():
            run = file.parent.relative_to(self._folder).parts
            for event in loader.Load() if file.exists() else ():
                for entry in event.summary.value:
                    if (value := _scalar(entry)) is not None:
                        self.names[name := "/".join([*run, entry.tag])] = None
                        yield Reading(name, value, event.step)

    def _open(self, file: Path) -> None:
        self.lacks_reader = find_spec("tensorboard") is None
        if not self.lacks_reader:
            from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

            logging.getLogger("tensorboard").setLevel(logging.ERROR)  # it warns of each half record
            self._loaders[file] = LegacyEventFileLoader(str(file))


def _scalar(entry: Any) -> float | None:
    if entry.HasField("simple_value"):
        return float(entry.simple_value)
    if not entry.HasField("tensor") or entry.tensor.tensor_shape.dim:
        return None
    from tensorboard.util.tensor_util import make_ndarray

    array = make_ndarray(entry.tensor)
    return float(array) if array.dtype.kind in "fiu" else None
