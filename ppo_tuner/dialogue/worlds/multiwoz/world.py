"""One database, ready to play dialogues on."""

import hashlib
import json

import numpy as np

from ppo_tuner.dialogue.cache import cached
from ppo_tuner.dialogue.environment import Demonstrations, Origin
from ppo_tuner.dialogue.worlds.multiwoz import humans
from ppo_tuner.dialogue.worlds.multiwoz.database import build_database
from ppo_tuner.dialogue.worlds.multiwoz.features import FEATURE_NAMES
from ppo_tuner.dialogue.worlds.multiwoz.files import read_tables
from ppo_tuner.dialogue.worlds.multiwoz.frequencies import load_frequencies
from ppo_tuner.dialogue.worlds.multiwoz.listener import Listener
from ppo_tuner.dialogue.worlds.multiwoz.ontology import DOMAIN_NAMES, DOMAINS
from ppo_tuner.dialogue.worlds.multiwoz.simulator import Simulator
from ppo_tuner.dialogue.worlds.multiwoz.town import build_town
from ppo_tuner.dialogue.worlds.multiwoz.values import Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.vocabulary import ACT_NAMES
from ppo_tuner.dialogue.worlds.source import Source
from ppo_tuner.errors import InputError

# Raise it when a change to the user, tracker, judge or goals changes a policy's scores.
SIMULATOR_VERSION = 1
TOWN = "the built-in town"


class MultiWozWorld:
    """An `environment.World`."""

    feature_names = FEATURE_NAMES
    act_names = ACT_NAMES
    group_names: tuple[str, ...] = DOMAIN_NAMES[:DOMAINS]

    def __init__(self, source: Source | None) -> None:
        """With no source, the built-in town."""
        self.source = source
        tables = read_tables(source) if source else build_town()
        fingerprint = hashlib.sha256(json.dumps(tables, sort_keys=True).encode()).hexdigest()
        name = "MultiWOZ" if source else TOWN
        self.origin = Origin("multiwoz", SIMULATOR_VERSION, name, fingerprint[:16])
        self.lexicon = Lexicon()
        self.db = build_database(tables, self.lexicon)
        self._frequencies = load_frequencies()

    def environment(self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0) -> Simulator:
        return Simulator(self.db, self._frequencies, split, seeds, mishear_rate)

    def demonstrations(self) -> Demonstrations:
        source = self.source
        if source is None:
            raise InputError(
                f"Cloning needs human dialogues, and {TOWN} has none. Get MultiWOZ with "
                "`ppo-tuner data fetch multiwoz`, and name it with --data."
            )
        name = humans.choose_file(source)
        content = hashlib.sha256(source.read(name, humans.LIMIT)).hexdigest()
        start = Listener(self.db, self.lexicon)
        arrays = cached(
            "demonstrations",
            (content, self.origin, self.feature_names, self.act_names),
            lambda: humans.read_demonstrations(source, name, start)._asdict(),
        )
        return Demonstrations(**arrays)
