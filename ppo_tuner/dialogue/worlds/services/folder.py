"""A services folder, read and ready to be played on or served."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from numpy.lib.recfunctions import repack_fields

from ppo_tuner.dialogue.environment import Origin
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.worlds.services.config import ServiceConfig
from ppo_tuner.dialogue.worlds.services.goals import GROUPS, generate_goals
from ppo_tuner.dialogue.worlds.services.service import load_service
from ppo_tuner.dialogue.worlds.services.tabular import Goal, TabularServices
from ppo_tuner.dialogue.worlds.sgd.realistic.catalog import CHANGE_FIELDS, INTENT
from ppo_tuner.dialogue.worlds.sgd.realistic.world import RealisticWorld
from ppo_tuner.dialogue.worlds.sgd.world import SIMULATOR_VERSION
from ppo_tuner.errors import InputError


class ServicesFolder(TabularServices):
    """The `Services` of a folder. Its goals are generated from its tables."""

    def __init__(self, configs: Mapping[str, ServiceConfig], folder: Path) -> None:
        super().__init__([load_service(name, config, folder) for name, config in configs.items()])
        tables = self.tables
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

    def goals(self) -> list[Goal]:
        return generate_goals(self.services, self.tables, self.backend)
