"""A folder of schemas and dialogues as a `Dataset`. A split is prepared when first used."""

import hashlib

import numpy as np

from ppo_tuner.dialogue.compiled import code_digest
from ppo_tuner.dialogue.data.corpus import Logs, make_corpus
from ppo_tuner.dialogue.data.dataset import Dataset, Offering, Stage
from ppo_tuner.dialogue.data.sgd.folder import Folder
from ppo_tuner.dialogue.data.sgd.offering import offering_of
from ppo_tuner.dialogue.data.sgd.prepare import Prepared, from_bytes, prepare, read_schema, to_bytes
from ppo_tuner.dialogue.environment import LOGGED, SIMULATOR_VERSION, Origin
from ppo_tuner.dialogue.schema import DONT_CARE, Names
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import cached

HOLDOUT = "holdout"  # every tenth dialogue of train, where dev or test is absent
_SEEN, _UNSEEN = 1, 2


def _logged_values(prepared: Prepared) -> dict[tuple[int, int], np.ndarray]:
    """Return the values that the calls give, by service and slot."""
    services = prepared.intents["service"][prepared.calls["intent"]]
    return {
        (service, slot): np.unique(column[column > DONT_CARE])
        for service in np.unique(services).tolist()
        for slot, column in enumerate(prepared.calls["values"][services == service].T)
    }


class Sgd(Dataset):
    """Any services in SGD's format, with goals from their logged dialogues."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._prepared: dict[str, tuple[Prepared, Names]] = {}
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
        self.group_names = ("seen", "unseen")

    def prepared(self, split: str) -> tuple[Prepared, Names]:
        """Return one of the folder's own splits, which is prepared on first use."""
        if split not in self._prepared:
            key = code_digest(__file__), list(self.folder.stamps(split))
            prepared, names = from_bytes(
                cached("sgd", key, lambda: to_bytes(*prepare(self.folder, split)))
            )
            self._group(prepared, names)
            self._prepared[split] = prepared, names
        return self._prepared[split]

    def _group(self, prepared: Prepared, names: Names) -> None:
        """A dialogue is unseen if any of its services is absent from train's schema."""
        domains = [service.rpartition("_")[0] or service for service in names.services]
        # Bits must keep their meaning from one split to the next, and there are 63.
        self.group_names = tuple(dict.fromkeys([*self.group_names, *sorted(domains)]))[:63]
        bits = {name: 1 << nth for nth, name in enumerate(self.group_names)}
        by_service = [
            bits.get(domain, 0) | (0 if service in self._seen_services else _UNSEEN)
            for service, domain in zip(names.services, domains, strict=True)
        ]
        services = prepared.intents["service"][prepared.calls["intent"][prepared.tasks["call"]]]
        groups = np.bitwise_or.reduceat(
            np.array(by_service)[services], prepared.goals["first_task"]
        )
        prepared.goals["groups"] = np.where(groups & _UNSEEN, groups, groups | _SEEN)

    def stage(self, split: str) -> Stage:
        split = "train" if split == LOGGED else split.lower()
        if split not in self.splits:
            raise InputError(
                f"{self.folder.path} has no split {split!r}. It has {', '.join(self.splits)}."
            )
        if split not in self._stages:
            is_shared = self._holds_out and split in ("train", HOLDOUT)
            prepared, names = self.prepared("train" if is_shared else split)
            goals = prepared.goals
            if is_shared:
                goals = goals[(np.arange(len(goals)) % 10 == 1) == (split == HOLDOUT)]
            if not len(goals):
                path = self.folder.path
                raise InputError(f"{path} has too few dialogues to hold any out. Add some.")
            corpus = make_corpus(*prepared[:4], np.zeros(0), _logged_values(prepared))
            self._stages[split] = Stage(corpus, names, goals, Logs(prepared.turns, prepared.acts))
        return self._stages[split]

    def offering(self, split: str, has_backend: bool) -> Offering:
        stage, own = self.stage(split), split.lower()
        return offering_of(stage, self.folder.schema(own if own in self.folder.splits else "train"))

    def training_fingerprint(self, with_logs: bool) -> str:
        """Every training reads the logs here, as its goals and tables come from them."""
        self.stage("train")  # refuses data that lacks it
        key = list(self.folder.stamps("train"))
        arrays = cached("crc", key, lambda: {"crc": np.array(self.folder.checksums("train"))})
        return hashlib.sha256(repr(arrays["crc"].tolist()).encode()).hexdigest()[:16]
