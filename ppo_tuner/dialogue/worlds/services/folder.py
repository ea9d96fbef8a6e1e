"""A services folder, read and ready to be played on or served."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from numpy.lib.recfunctions import repack_fields

from ppo_tuner.dialogue.acts import Act, Ontology, Topic
from ppo_tuner.dialogue.environment import SPLITS, Origin
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.serving import AMEND, BOOK, REFERENCE
from ppo_tuner.dialogue.worlds.services.config import ServiceConfig
from ppo_tuner.dialogue.worlds.services.goals import GROUPS, generate_goals
from ppo_tuner.dialogue.worlds.services.service import Service, load_service
from ppo_tuner.dialogue.worlds.services.tables import make_tables
from ppo_tuner.dialogue.worlds.sgd.codec import REPLIES
from ppo_tuner.dialogue.worlds.sgd.realistic.batch import Stage
from ppo_tuner.dialogue.worlds.sgd.realistic.catalog import CHANGE_FIELDS, INTENT, make_catalog
from ppo_tuner.dialogue.worlds.sgd.realistic.world import RealisticWorld
from ppo_tuner.dialogue.worlds.sgd.serving.service import Offering
from ppo_tuner.dialogue.worlds.sgd.serving.tables import TableBackend
from ppo_tuner.dialogue.worlds.sgd.world import SIMULATOR_VERSION
from ppo_tuner.errors import InputError


def _known_values(service: Service) -> dict[str, list[str] | None]:
    known = {
        slot.name: list(slot.spellings.values())
        if slot.spellings or place in service.details
        else None
        for place, slot in enumerate(service.slots)
    }
    return {**known, REFERENCE: []} if service.config.changes else known


class ServicesFolder:
    """The `Services` of a folder. Its goals are generated when a simulation first needs them."""

    tuning_split, final_split = "dev", "test"

    def __init__(self, configs: Mapping[str, ServiceConfig], folder: Path) -> None:
        self.services = [load_service(name, config, folder) for name, config in configs.items()]
        self._tables = tables = make_tables(self.services)
        self._backend = TableBackend(tables.corpus, tables.intents, tables.names, tables.numbers)
        # Checkpoints store this digest. Changes enter it by their names alone.
        fields = [name for name in INTENT.names or () if name not in CHANGE_FIELDS]
        intents = repack_fields(tables.intents[fields])
        digest = hashlib.sha256(tables.corpus.rows.tobytes() + intents.tobytes())
        digest.update(repr((tables.names, [config.book for config in configs.values()])).encode())
        data = f"the service{'s' if len(configs) > 1 else ''} {', '.join(configs)}"
        self.origin = Origin("sgd", SIMULATOR_VERSION, data, digest.hexdigest()[:16])
        self.group_names = (*GROUPS, *configs)

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> RealisticWorld:
        if not realistic_share:
            raise InputError(
                "A services folder has only realistic users. Leave out --users and realistic_share."
            )
        return RealisticWorld(self, layout)

    @cached_property
    def _stages(self) -> dict[str, Stage]:
        tables = self._tables
        corpus, goals = generate_goals(self.services, tables, self._backend)
        catalog = make_catalog(corpus, tables.intents, tables.values, tables.numbers)
        return {split: Stage(corpus, tables.names, catalog, own) for split, own in goals.items()}

    def stage(self, split: str) -> Stage:
        if split.lower() not in SPLITS:
            raise InputError(f"There is no split {split!r}. Give {', '.join(SPLITS)}.")
        if not all(len(stage.goals) for stage in self._stages.values()):
            raise InputError("The services allow too few different goals. Add rows or columns.")
        return self._stages[split.lower()]

    def offering(self, split: str) -> Offering:
        tables, slots = self._tables, [service.slots for service in self.services]
        return Offering(tables.intents, tables.names, slots, self._backend, self._ontology())

    def _ontology(self) -> Ontology:
        topics = {Topic(service.name): _known_values(service) for service in self.services}
        first = self.services[0]
        given = [first.slots[place] for place in (*first.required, *first.searched, *first.details)]
        known = {slot.name: [*slot.spellings.values()][-1] for slot in given if slot.spellings}
        example = [Act("inform", first.name, *pair) for pair in list(known.items())[:2]]
        replies = list(REPLIES)
        if any(service.books for service in self.services):
            replies.append(BOOK)
        if any(AMEND in service.config.changes for service in self.services):
            replies.append(AMEND)
        return Ontology(topics, tuple(replies), [Act("inform_intent", first.name), *example])

    def training_fingerprint(self, with_demonstrations: bool) -> None:
        """The origin's fingerprint covers all of the data."""
