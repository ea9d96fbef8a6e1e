"""Detects, drafts and checks a services folder."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ppo_tuner.common.text import readable
from ppo_tuner.dialogue.acts import CHANGES
from ppo_tuner.dialogue.data.reader import Reader
from ppo_tuner.dialogue.data.tables.config import FILE_NAME, ServiceConfig, read_config
from ppo_tuner.dialogue.data.tables.draft import draft_config, draft_entry, service_name
from ppo_tuner.dialogue.data.tables.folder import ServicesFolder
from ppo_tuner.dialogue.data.tables.goals import GROUPS
from ppo_tuner.dialogue.data.tables.service import Service
from ppo_tuner.dialogue.environment import SPLITS
from ppo_tuner.dialogue.schema import TEXT, Slot
from ppo_tuner.dialogue.values import magnitude
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically

_log = logging.getLogger(__name__)

_YAML = ".yml", ".yaml"
_SHOWN = 5  # values of a column


def _config_file(folder: Path) -> Path | None:
    names = FILE_NAME, "services.yaml"
    return next((file for file in sorted(folder.glob("[sS]*")) if file.name.lower() in names), None)


@dataclass
class TablesReader(Reader):
    """A folder with `services.yml`, or one table, whose service is then drafted."""

    file: Path

    @cached_property
    def configs(self) -> dict[str, ServiceConfig]:
        if self.file.suffix.lower() in _YAML:
            return read_config(self.file)
        _log.warning(
            "Without %s, roles are guessed from the columns, and nothing is booked.", FILE_NAME
        )
        return {service_name(self.file): draft_config(self.file)}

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
        return ServicesFolder(self.configs, self.file.parent)

    def pack(self, folder: Path) -> None:
        tables = {config.table for config in self.configs.values() if config.table}
        for table in tables:
            write_atomically(folder / table, (self.file.parent / table).read_bytes())
        if self.file.name in tables:
            entry = draft_entry(*next(iter(self.configs.items())))
            write_atomically(folder / FILE_NAME, f"services:\n{entry}".encode())
        else:
            write_atomically(folder / FILE_NAME, self.file.read_bytes())

    def check(self) -> Iterator[str]:
        folder = self.read()
        for service in folder.services:
            yield from map(readable, _describe(service))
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
    write_atomically(table.parent / FILE_NAME, f"services:\n{entry}".encode())
    return table.parent / FILE_NAME, entry, True


def _some(values: list[str]) -> str:
    shown = ", ".join(readable(value, 30) for value in values[:_SHOWN])
    return f"{shown} and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else shown


def _content(slot: Slot, values: list[str]) -> str:
    if slot.kind == TEXT or not values:
        return _some(sorted(values, key=str.casefold)) or "nothing"
    return f"{slot.kind} from {min(values, key=magnitude)} to {max(values, key=magnitude)}"


def _describe(service: Service) -> Iterator[str]:
    rows = (
        f"{service.row_count:,} rows in {service.config.table}" if service.columns else "no table"
    )
    yield f"{service.name}: {rows}"
    width = max(len(slot.name) for slot in service.slots)
    for place, slot in enumerate(service.slots):
        if place in service.details:
            role, content = "booking detail", _some(list(slot.spellings.values())) or "any value"
        else:
            column = service.columns[place]
            role = (
                "asked about"
                if place not in service.naming
                else "name"
                if place == service.naming[0]
                else "key"
            )
            if place in service.searched:
                role = slot.limit or "searched"
                if place in service.required:
                    role += ", required"
            content = _content(slot, column.values())
            if empty := column.cells.count(""):
                content += f"; empty in {empty:,}"
        yield f"  {slot.name:<{width}}  {role:<18}  {content}"
    if service.skipped:
        yield f"  Left out, as notes, sums or rows with no name: {_some(service.skipped)}."
    names = Counter(zip(*(service.columns[place].cells for place in service.naming), strict=True))
    if shared := [name[0] for name, count in names.items() if count > 1]:
        yield f"  Several rows are named {_some(shared)}."
        if service.books:
            yield "  A booking gets only the name. To tell such rows apart, list a column in key."
    if not service.books:
        yield "  It takes no bookings."
    elif changes := [CHANGES[change] for change in service.config.changes]:
        yield f"  A booking can be {' or '.join(changes)}."
    else:
        yield "  A booking cannot be amended or cancelled. To allow that, list them in changes."
