"""Prepares a search that NNI starts by itself, as `ppo-tuner run` would.

Every program that imports NNI imports this, so the rest is imported only when it is needed.
"""

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ppo_tuner.integrations.nni.entry_points import mend_module

if TYPE_CHECKING:
    from ppo_tuner.integrations.nni.config import Config


def mend(module: ModuleType) -> None:
    """integrations/nni/hook.py calls this by name, also from older installs."""
    mend_module(module, _prepare)


def _prepare(folder: Path, resumes: bool, config: "Config | None") -> dict[str, str]:
    from ppo_tuner.common.defaults import DATA_VARIABLE
    from ppo_tuner.config.notes import Notes, read_notes, write_notes
    from ppo_tuner.experiment.stored import bring_up_to_date

    named = os.getenv(DATA_VARIABLE)
    data = Path(named).expanduser().resolve() if named else None
    if config:
        _prepare_trial(config, folder, data)
    if not resumes:
        write_notes(folder, Notes(data))
    else:
        # Its scores would not compare with those on other data. Data may have moved, though.
        notes = read_notes(folder)
        if notes and (notes.data is None or notes.data.exists() or data is None):
            data = notes.data
        bring_up_to_date(folder, data)
    return {DATA_VARIABLE: str(data or "")}


def _prepare_trial(config: "Config", folder: Path, data: Path | None) -> None:
    from ppo_tuner.experiment.checks import check_space, checked_trial
    from ppo_tuner.experiment.nni_engine import pack_for_workers, wrap_placeholders

    if builtin := checked_trial(config, data):
        check_space(config.written_space, builtin)
        builtin.prepare(lambda message: print(message, file=sys.stderr))
        pack_for_workers(builtin, config, folder / "upload")
    wrap_placeholders(config)
