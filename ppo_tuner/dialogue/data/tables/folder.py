"""A services folder, read and ready to be played on or served."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from numpy.lib.recfunctions import repack_fields

from ppo_tuner.dialogue.data.tables.config import ServiceConfig
from ppo_tuner.dialogue.data.tables.goals import GROUPS, generate_goals
from ppo_tuner.dialogue.data.tables.service import load_service
from ppo_tuner.dialogue.data.tables.tabular import TabularDataset, code_goals
from ppo_tuner.dialogue.environment import SIMULATOR_VERSION, Origin
from ppo_tuner.dialogue.schema import INTENT
from ppo_tuner.storage.cache import Arrays


class ServicesFolder(TabularDataset):
    """The `Dataset` of a folder. Its goals are generated from its tables."""

    def __init__(self, configs: Mapping[str, ServiceConfig], folder: Path) -> None:
        self.services = [load_service(name, config, folder) for name, config in configs.items()]
        tables = self.tables
        # Checkpoints store this digest. Changes enter it by their names alone.
        fields = list(INTENT.names or ())
        fields = fields[: fields.index("defaults") + 1]
        intents = repack_fields(tables.intents[fields])
        digest = hashlib.sha256(tables.rows.cells.tobytes() + intents.tobytes())
        digest.update(repr((tables.names, [config.book for config in configs.values()])).encode())
        data = f"the service{'s' if len(configs) > 1 else ''} {', '.join(configs)}"
        self.origin = Origin("sgd", SIMULATOR_VERSION, data, digest.hexdigest()[:16])
        self.group_names = (*GROUPS, *configs)

    def goals(self) -> Arrays:
        return code_goals(self.tables, generate_goals(self.services, self.tables))
