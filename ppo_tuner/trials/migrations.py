"""Keeps the trials of a stored search as they were, where the defaults have changed since."""

import os
import re
import shlex
from pathlib import Path

from ppo_tuner.common.defaults import DATA_VARIABLE, Users
from ppo_tuner.trials.dialogue import DialogueTrial
from ppo_tuner.trials.registry import find_trial

_MODULE = re.compile(rf"""{re.escape(DialogueTrial.module)}\b['"]?""")
_DATA = re.compile(rf"""\b{DATA_VARIABLE}=((?:"[^"]*"|'[^']*'|[^\s;&|'"])+)""")


def pin_released_defaults(command: str, folder: Path, data: Path | None) -> str:
    """The migration of a trialCommand that was stored before realistic users were the default.

    A dialogue trial, run in `folder`, keeps its users, budget, seed and default parameters. Data
    that is not at hand is taken to have the agenda user.
    """
    if not (module := _MODULE.search(command)):
        return command
    from ppo_tuner.dialogue.data import has_agenda_user

    before, after = command[: module.end()], command[module.end() :]
    places = [data]
    if assigned := _DATA.findall(before):
        named = Path(os.path.expandvars("".join(shlex.split(assigned[-1])))).expanduser()
        places.insert(0, folder / named)
    trial = find_trial(DialogueTrial.module + after, folder, None)
    if trial is None or trial.options.defaults_version:
        return command
    at_hand = next((path for path in (trial.data, *places) if path and path.exists()), None)
    flags = "--defaults-version 1"
    if "--seed" not in after:  # its checkpoints are of that seed
        flags += " --seed 0"
    if trial.options.users is None and has_agenda_user(at_hand):
        flags += f" --users {Users.AGENDA.value}"
    return f"{before} {flags}{after}"
