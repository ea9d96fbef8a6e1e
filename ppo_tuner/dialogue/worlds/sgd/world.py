"""A folder of schemas and dialogues, ready to play on. A split is prepared when first used."""

import hashlib
from functools import cached_property

import numpy as np

from ppo_tuner.dialogue.compiled import code_digest
from ppo_tuner.dialogue.environment import (
    LOGGED,
    SYSTEM,
    Actor,
    Demonstrations,
    Origin,
    Rates,
    TwoAgentEnvironment,
    World,
)
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.serving import Backend, Responder
from ppo_tuner.dialogue.worlds.batch import ScriptedUserEnvironment, both_sides
from ppo_tuner.dialogue.worlds.records import new_dialogues
from ppo_tuner.dialogue.worlds.sgd.batch import LAYOUTS, SgdBatch
from ppo_tuner.dialogue.worlds.sgd.codec import Codec
from ppo_tuner.dialogue.worlds.sgd.data.corpus import Corpus, Names, from_bytes, to_bytes
from ppo_tuner.dialogue.worlds.sgd.data.folder import Folder
from ppo_tuner.dialogue.worlds.sgd.data.prepare import prepare, read_schema
from ppo_tuner.dialogue.worlds.sgd.dialogues import DIALOGUE
from ppo_tuner.dialogue.worlds.sgd.realistic.batch import Stage
from ppo_tuner.dialogue.worlds.sgd.realistic.catalog import (
    derive_intents,
    logged_values,
    make_catalog,
)
from ppo_tuner.dialogue.worlds.sgd.realistic.world import FULL_LAYOUTS, RealisticWorld
from ppo_tuner.dialogue.worlds.sgd.replay import Replay, replay
from ppo_tuner.dialogue.worlds.sgd.serving.published import offering_of
from ppo_tuner.dialogue.worlds.sgd.serving.service import Offering
from ppo_tuner.dialogue.worlds.sgd.system.rules import rule_policy
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import cached

# Raise it when a change to the goals, user, tracker or judge changes a policy's scores.
SIMULATOR_VERSION = 1
HOLDOUT = "holdout"  # every tenth dialogue of train, where dev or test is absent
_SEEN, _UNSEEN = 1, 2
_CLONED_TURNS = 250_000  # in all epochs together


class SgdWorld:
    """The `World` of any services in SGD's format, with goals from their logged dialogues."""

    mixes_services = mixes_users = False

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._prepared: dict[str, tuple[Corpus, Names]] = {}
        self._stages: dict[str, Stage] = {}
        # Only sizes, so that opening the data reads no split. See `training_fingerprint`.
        sizes = [stamp[:2] for split in folder.splits for stamp in folder.stamps(split)]
        fingerprint = hashlib.sha256(repr(sizes).encode()).hexdigest()[:16]
        self.origin = Origin("sgd", SIMULATOR_VERSION, "Schema-Guided Dialogue", fingerprint)

        own = set(folder.splits)
        self._holds_out = "train" in own and not own >= {"dev", "test"} and HOLDOUT not in own
        self.splits = [*folder.splits, HOLDOUT] if self._holds_out else list(folder.splits)
        usual = [split for split in ("train", HOLDOUT, "dev", "test") if split in self.splits]
        self.tuning_split, self.final_split = ([self.splits[0]] * 2 + usual)[-2:]

        self._seen_services = set(read_schema(folder, "train").slots) if "train" in own else set()
        self.group_names: tuple[str, ...] = ("seen", "unseen")

    def prepared(self, split: str) -> tuple[Corpus, Names]:
        """Return the corpus of one of the folder's own splits, which is prepared on first use."""
        if split not in self._prepared:
            key = code_digest(__file__), list(self.folder.stamps(split))
            corpus, names = from_bytes(
                cached("sgd", key, lambda: to_bytes(*prepare(self.folder, split)))
            )
            self._group(corpus, names)
            self._prepared[split] = corpus, names
        return self._prepared[split]

    def _group(self, corpus: Corpus, names: Names) -> None:
        """A dialogue is unseen if any of its services is absent from train's schema."""
        domains = [service.rpartition("_")[0] or service for service in names.services]
        # Bits must keep their meaning from one split to the next, and there are 63.
        self.group_names = tuple(dict.fromkeys([*self.group_names, *sorted(domains)]))[:63]
        bits = {name: 1 << nth for nth, name in enumerate(self.group_names)}
        by_service = [
            bits.get(domain, 0) | (0 if service in self._seen_services else _UNSEEN)
            for service, domain in zip(names.services, domains, strict=True)
        ]
        services = corpus.intents["service"][corpus.calls["intent"][corpus.tasks["call"]]]
        groups = np.bitwise_or.reduceat(np.array(by_service)[services], corpus.goals["first_task"])
        corpus.goals["groups"] = np.where(groups & _UNSEEN, groups, groups | _SEEN)

    def goals(self, split: str) -> tuple[Corpus, Names, np.ndarray]:
        split = "train" if split == LOGGED else split.lower()
        if split not in self.splits:
            raise InputError(
                f"{self.folder.path} has no split {split!r}. It has {', '.join(self.splits)}."
            )
        if not (self._holds_out and split in ("train", HOLDOUT)):
            corpus, names = self.prepared(split)
            return corpus, names, corpus.goals
        corpus, names = self.prepared("train")
        goals = corpus.goals[(np.arange(len(corpus.goals)) % 10 == 1) == (split == HOLDOUT)]
        if not len(goals):
            raise InputError(f"{self.folder.path} has too few dialogues to hold any out. Add some.")
        return corpus, names, goals

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        if realistic_share:
            return RealisticWorld(self, layout)
        if layout in FULL_LAYOUTS:
            raise InputError(
                "On SGD the full layout meets only realistic users. Give --users realistic."
            )
        return self

    def stage(self, split: str) -> Stage:
        if split not in self._stages:
            corpus, names, goals = self.goals(split)
            catalog = make_catalog(
                corpus, derive_intents(corpus), logged_values(corpus), np.zeros(0)
            )
            self._stages[split] = Stage(corpus, names, catalog, goals)
        return self._stages[split]

    def offering(self, split: str, has_backend: bool) -> Offering:
        stage, own = self.stage(split), split.lower()
        return offering_of(stage, self.folder.schema(own if own in self.folder.splits else "train"))

    def layout(self, role: str = SYSTEM) -> Layout:
        return LAYOUTS[role]

    def _batch(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates, *, scripted_user: bool
    ) -> SgdBatch:
        corpus, names, goals = self.goals(split)
        dialogues = new_dialogues(DIALOGUE, seeds, mishear_rate)
        return SgdBatch(Codec(corpus, names), goals, dialogues, scripted_user=scripted_user)

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0
    ) -> ScriptedUserEnvironment:
        return ScriptedUserEnvironment(self._batch(split, seeds, mishear_rate, scripted_user=True))

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        return both_sides(self._batch(split, seeds, mishear_rate, scripted_user=False))

    def responder(self, system: Actor, split: str, backend: Backend | None) -> Responder:
        return RealisticWorld(self, self.layout()).responder(system, split, backend)

    def scripted_system(self) -> Actor:
        return rule_policy

    def replay(self, split: str) -> Replay:
        corpus, _, goals = self.goals(split)
        return replay(corpus, goals)

    @cached_property
    def _demonstrations(self) -> dict[str, Demonstrations]:
        return self.replay("train").demonstrations

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        return self._demonstrations[role]

    def training_fingerprint(self, with_demonstrations: bool) -> str:
        """Every training reads the logs here, as its goals and tables come from them."""
        self.goals("train")  # refuses data that lacks it
        key = list(self.folder.stamps("train"))
        arrays = cached("crc", key, lambda: {"crc": np.array(self.folder.checksums("train"))})
        return hashlib.sha256(repr(arrays["crc"].tolist()).encode()).hexdigest()[:16]

    @property
    def cloning_epochs(self) -> int:
        goals = self.goals("train")[2]
        turns = (goals["end_turn"] - goals["first_turn"]).sum() // 2
        return int(np.clip(_CLONED_TURNS // max(turns, 1), 2, 16))
