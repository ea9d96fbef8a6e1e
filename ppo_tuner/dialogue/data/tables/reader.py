"""Detects, drafts and checks a services folder."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ppo_tuner.common.text import readable
from ppo_tuner.dialogue.data.reader import Reader
from ppo_tuner.dialogue.data.tables.config import FILE_NAME, FolderConfig, read_config
from ppo_tuner.dialogue.data.tables.description import describe
from ppo_tuner.dialogue.data.tables.draft import FAQ, draft_config, draft_entry, service_name
from ppo_tuner.dialogue.data.tables.folder import ServicesFolder
from ppo_tuner.dialogue.data.tables.goals import GROUPS
from ppo_tuner.dialogue.environment import SPLITS
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically

_log = logging.getLogger(__name__)

_YAML = ".yml", ".yaml"


def _config_file(folder: Path) -> Path | None:
    names = FILE_NAME, "services.yaml"
    return next((file for file in sorted(folder.glob("[sS]*")) if file.name.lower() in names), None)


@dataclass
class TablesReader(Reader):
    """A folder with `services.yml`, or one table, whose service is then drafted."""

    file: Path

    @cached_property
    def config(self) -> FolderConfig:
        if self.file.suffix.lower() in _YAML:
            return read_config(self.file)
        _log.warning(
            "Without %s, roles are guessed from the columns, and nothing is booked.", FILE_NAME
        )
        draft = replace(draft_config(self.file), book=None, changes=[], capacity=None)
        return FolderConfig({service_name(self.file): draft})

    @classmethod
    def detect(cls, path: Path) -> Reader | None:
        if path.is_dir() or path.suffix.lower() in _YAML:
            file = _config_file(path) if path.is_dir() else path
            return cls(file) if file else None
        is_multiwozs = path.name.endswith("_db.json")  # its folder was meant
        if is_multiwozs or path.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".json"):
            return None
        if file := _config_file(path.parent):
            raise InputError(f"{path} has {file.name} beside it. Name their folder, {path.parent}.")
        return cls(path)

    def read(self) -> ServicesFolder:
        return ServicesFolder(self.config, self.file.parent)

    def pack(self, folder: Path) -> None:
        tables = {config.table for config in self.config.services.values() if config.table}
        for table in tables:
            write_atomically(folder / table, (self.file.parent / table).read_bytes())
        if self.file.name in tables:
            entry = draft_entry(*next(iter(self.config.services.items())))
            write_atomically(folder / FILE_NAME, f"services:\n{entry}".encode())
        else:
            write_atomically(folder / FILE_NAME, self.file.read_bytes())

    def check(self) -> Iterator[str]:
        folder = self.read()
        for service in folder.services:
            yield from map(readable, describe(service))
        if self.config.faq:
            yield readable(f"It also answers: {', '.join(self.config.faq)}.")
        goals = {split: folder.stage(split).goals for split in SPLITS}
        yield "Goals: {:,} to train on, {:,} to tune on and {:,} for final scores.".format(
            *map(len, goals.values())
        )
        shares = ((goals["train"]["groups"] >> bit & 1).mean() for bit in range(len(GROUPS)))
        yield (
            "  {:.0%} have a search that finds nothing, {:.0%} a booking that fails, "
            "and {:.0%} several services.".format(*shares)
        )


def init_service(table: Path, name: str | None) -> tuple[Path, str, bool]:
    """Draft a table's service. Return the file, the entry, and whether the file was written."""
    entry = draft_entry(name or service_name(table), draft_config(table))
    if file := _config_file(table.parent):
        return file, entry, False
    write_atomically(table.parent / FILE_NAME, f"services:\n{entry}{FAQ}".encode())
    return table.parent / FILE_NAME, entry, True
