"""What every source of data is turned into: a schema, rows, goals and perhaps logs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import Ontology
from ppo_tuner.dialogue.data.corpus import Corpus, Logs
from ppo_tuner.dialogue.data.rows import Rows
from ppo_tuner.dialogue.environment import Origin
from ppo_tuner.dialogue.schema import Names
from ppo_tuner.dialogue.slots import Slot
from ppo_tuner.dialogue.wording import Wording

# The kinds of act with which a person can reply about any service.
REPLIES = "greet", "affirm", "negate", "select", "request_alts", "negate_intent", "thank_you"


class Stage(NamedTuple):
    """The services and the goals on which one split's dialogues are played."""

    corpus: Corpus
    names: Names
    goals: np.ndarray
    logs: Logs | None = None  # of the dialogues that had those goals


class Terms(NamedTuple):
    """What a service's table says of booking its rows. Each is a slot's name, or some."""

    key: tuple[str, ...] = ()  # that tell rows of one name apart
    when: tuple[str, ...] = ()  # the date, and perhaps the time, at which a row begins
    places: str | None = None  # that are left
    takes: str | None = None  # the detail that says how many a booking takes


class Offering(NamedTuple):
    """All that serving needs of some services."""

    intents: np.ndarray
    names: Names
    slots: Sequence[Sequence[Slot]]  # [service]
    rows: Rows
    ontology: Ontology
    terms: Mapping[str, Terms] = MappingProxyType({})  # by service
    answers: Mapping[str, str] = MappingProxyType({})  # to the ontology's `faq`
    wording: Wording = Wording()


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
