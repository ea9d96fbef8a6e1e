"""A services folder, read and ready to be played on or served."""

import hashlib
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import repack_fields

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.data.dataset import Offering, Stage
from ppo_tuner.dialogue.data.tables.config import FolderConfig
from ppo_tuner.dialogue.data.tables.goals import GROUPS, generate_goals
from ppo_tuner.dialogue.data.tables.service import load_service
from ppo_tuner.dialogue.data.tables.tabular import TabularDataset, code_goals
from ppo_tuner.dialogue.data.tables.wish_pool import WishPool, draw_wishes
from ppo_tuner.dialogue.environment import SIMULATOR_VERSION, Origin
from ppo_tuner.dialogue.schema import INTENT
from ppo_tuner.dialogue.values import name_key
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import Arrays


class ServicesFolder(TabularDataset):
    """The `Dataset` of a folder. Its goals are generated from its tables."""

    def __init__(self, config: FolderConfig, folder: Path) -> None:
        self._config, configs = config, config.services
        self.services = [load_service(name, own, folder) for name, own in configs.items()]
        slots = {name_key(slot.name) for service in self.services for slot in service.slots}
        if both := [key for key in config.faq if name_key(key) in (*slots, REFERENCE)]:
            raise InputError(f"{both[0]} is both a key of faq and a slot. Rename that key.")
        tables = self.tables
        # Checkpoints store this digest. Changes enter it by their names alone.
        fields = list(INTENT.names or ())
        fields = fields[: fields.index("defaults") + 1]
        intents = repack_fields(tables.intents[fields])
        digest = hashlib.sha256(tables.rows.cells.tobytes() + intents.tobytes())
        digest.update(repr((tables.names, [own.book for own in configs.values()])).encode())
        data = f"the service{'s' if len(configs) > 1 else ''} {', '.join(configs)}"
        self.origin = Origin("sgd", SIMULATOR_VERSION, data, digest.hexdigest()[:16])
        self.group_names = (*GROUPS, *configs)

    def offering(self, split: str, has_backend: bool) -> Offering:
        offering, faq = super().offering(split, has_backend), self._config.faq
        return offering._replace(
            ontology=offering.ontology._replace(faq={key: own.ask for key, own in faq.items()}),
            answers={key: own.answer for key, own in faq.items()},
            wording=self._config.wording,
        )

    def goals(self) -> Arrays:
        return code_goals(self.tables, generate_goals(self.services, self.tables, self._wishes))

    @cached_property
    def _wishes(self) -> WishPool:
        return draw_wishes(self.services, self.tables)

    def _said(self) -> dict[tuple[int, int], np.ndarray]:
        values = dict(self.tables.values)
        for (service, place), codes in self._wishes.codes.items():
            plain = (
                () if self.services[service].slots[place].has_several else values[service, place]
            )
            values[service, place] = np.array([*plain, *codes], np.int32)
        return values

    def without_goals(self) -> Stage:
        return self._wishes.added_to(super().without_goals())
