"""Brings a stored search up to date: with the place of its folder, and with this release."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from ppo_tuner.config.local import STORED_NAME, stored_local_config
from ppo_tuner.config.notes import Notes, read_notes, write_notes
from ppo_tuner.errors import InputError
from ppo_tuner.trials.migrations import pin_released_defaults
from ppo_tuner.trials.registry import find_trial


def migrated_command(experiment: Path, command: str, folder: Path, data: Path | None) -> str:
    """The command that does today what the search's trials did when it began.

    A search without notes is from before realistic users became the default.
    """
    return command if read_notes(experiment) else pin_released_defaults(command, folder, data)


def bring_up_to_date(
    experiment: Path, data: Path | None, moved: Callable[[Path], Path] = Path
) -> None:
    """Rewrites a stopped search's config. `moved` says where each of its paths is now."""

    def command(text: str, folder: Path) -> str:
        # Its users depend on its data, so a guess must not be stored.
        trial = find_trial(text, folder, data)
        if trial and trial.data and not trial.data.exists():
            raise InputError(f"The search's data is no longer at {trial.data}. Put it back.")
        return migrated_command(experiment, text, folder, data)

    if (experiment / STORED_NAME).is_file():
        config = stored_local_config(experiment)
        folder = moved(config.trial_folder)
        dataclasses.replace(
            config,
            trial_command=command(config.trial_command, folder),
            trial_folder=folder,
            experiments_folder=experiment.parent,
        ).store(experiment)
    else:
        from ppo_tuner.integrations.nni.database import rewrite_config

        rewrite_config(experiment, moved, command)
    write_notes(experiment, Notes(data))
