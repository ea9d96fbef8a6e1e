"""One database, ready to play dialogues on."""

import hashlib
import json

import numpy as np

from ppo_tuner.dialogue.environment import Origin
from ppo_tuner.dialogue.worlds.multiwoz.database import Tables, build_database
from ppo_tuner.dialogue.worlds.multiwoz.features import FEATURE_NAMES
from ppo_tuner.dialogue.worlds.multiwoz.frequencies import load_frequencies
from ppo_tuner.dialogue.worlds.multiwoz.ontology import DOMAIN_NAMES, DOMAINS
from ppo_tuner.dialogue.worlds.multiwoz.simulator import Simulator
from ppo_tuner.dialogue.worlds.multiwoz.values import Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.vocabulary import ACT_NAMES

# Raise it when a change to the user, tracker, judge or goals changes a policy's scores.
SIMULATOR_VERSION = 1


class MultiWozWorld:
    """An `environment.World`."""

    feature_names = FEATURE_NAMES
    act_names = ACT_NAMES
    group_names: tuple[str, ...] = DOMAIN_NAMES[:DOMAINS]

    def __init__(self, name: str, tables: Tables) -> None:
        fingerprint = hashlib.sha256(json.dumps(tables, sort_keys=True).encode()).hexdigest()
        self.origin = Origin("multiwoz", SIMULATOR_VERSION, name, fingerprint[:16])
        self.lexicon = Lexicon()
        self.db = build_database(tables, self.lexicon)
        self._frequencies = load_frequencies()

    def environment(self, split: str, seeds: np.ndarray) -> Simulator:
        return Simulator(self.db, self._frequencies, split, seeds)
