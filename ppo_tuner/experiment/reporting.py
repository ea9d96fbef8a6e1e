"""Writes the report of a results folder, of a study's storage, or of any NNI experiment."""

from pathlib import Path

from ppo_tuner.config.stored import Experiment
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.folder import REPORT_NAME
from ppo_tuner.experiment.reading import read_search
from ppo_tuner.experiment.winner import MODEL_NAME, PARAMETERS_NAME, read_winner
from ppo_tuner.report.page import Best, render
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.standings import Standings
from ppo_tuner.trials.base import MODEL_FOLDER
from ppo_tuner.trials.command.script import by_hand
from ppo_tuner.trials.registry import find_trial


def _winner(experiment: Experiment, run: Path | None) -> Best | None:
    if not (ranked := experiment.objectives.ranked(experiment.trials)):
        return None
    file, winner = (run or Path()) / PARAMETERS_NAME, run and read_winner(run)
    if winner and (won := winner.among(experiment.trials)):
        best = Best(won, file, True, winner.finalists, winner.tests, winner.leads, winner.reason)
        best = best._replace(mean=winner.mean, interval=winner.interval)
        return best._replace(note=winner.note, kept=winner.kept)
    standings = Standings.of(experiment.trials, experiment.objectives, experiment.space)
    recommended = Best.recommended(standings, file)
    if not (run and recommended):
        return recommended
    # Whatever the folder's model and parameters are of, even if a later trial has beaten it.
    kept = read_document(file) if file.is_file() else None
    return Best(next((t for t in ranked if t.params == kept), recommended.trial), file, True)


def _with_uses(best: Best, experiment: Experiment, run: Path | None, data: Path | None) -> Best:
    """Adds the commands that use a winner and, for a built-in trial, how it talks."""
    if not (builtin := find_trial(experiment.trial_command, experiment.trial_folder, data)):
        again = by_hand(
            experiment.trial_command, experiment.space, experiment.objectives, best.trial
        )
        return best._replace(commands={"Run it again": again} if again else {})
    model = run / MODEL_NAME if run else Path(best.trial.folder or "", MODEL_FOLDER)
    best = best._replace(
        commands=builtin.commands(model, best.parameter_file or Path(PARAMETERS_NAME))
    )
    try:
        return best._replace(dialogues=builtin.sample_dialogues(model))
    except InputError as error:
        return best._replace(no_dialogues=str(error))


def write_report(name: str, data: Path | None, out: Path | None) -> Path:
    """`name` is a results folder, a study's storage, or NNI's id or folder. Returns the file."""
    search, folder, experiment, data = read_search(name, data)
    if experiment is None:
        best = Best.recommended(Standings.of(search.trials, search.objectives, search.space), None)
    elif best := _winner(experiment, folder):
        best = _with_uses(best, experiment, folder, data)
    out = out or (folder or Path()) / REPORT_NAME
    write_atomically(out, render(search, best).encode())
    return out
