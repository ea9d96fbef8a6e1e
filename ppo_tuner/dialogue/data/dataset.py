"""What every source of data is turned into: a schema, rows, goals and perhaps logs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import Ontology
from ppo_tuner.dialogue.data.corpus import Corpus, Logs
from ppo_tuner.dialogue.data.rows import Rows
from ppo_tuner.dialogue.environment import Origin
from ppo_tuner.dialogue.schema import Names, Slot

# The kinds of act with which a person can reply about any service.
REPLIES = "greet", "affirm", "negate", "select", "request_alts", "negate_intent", "thank_you"


class Stage(NamedTuple):
    """The services and the goals on which one split's dialogues are played."""

    corpus: Corpus
    names: Names
    goals: np.ndarray
    logs: Logs | None = None  # of the dialogues that had those goals


class Offering(NamedTuple):
    """All that serving needs of some services."""

    intents: np.ndarray
    names: Names
    slots: Sequence[Sequence[Slot]]  # [service]
    rows: Rows
    ontology: Ontology


class Dataset(ABC):
    """Some services with their tables, and goals in disjoint splits."""

    origin: Origin
    group_names: tuple[str, ...]  # the kinds of goal by which scores are broken down
    tuning_split, final_split = "dev", "test"

    @abstractmethod
    def stage(self, split: str) -> Stage:
        """Return what a simulation plays on. Raises InputError if there is no such split."""

    @abstractmethod
    def offering(self, split: str, has_backend: bool) -> Offering:
        """Return the services of a split, for serving from their tables or a caller's back end."""

    def training_fingerprint(self, with_logs: bool) -> str | None:
        """Return a digest of any data that a training reads, and whose content `origin` omits."""
        return None
