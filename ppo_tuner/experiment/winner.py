"""The winner in a results folder. `winner.json` says how the finals went."""

import contextlib
import json
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.common.summaries import Lead
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.trial import Job, Trial, TrialState

PARAMETERS_NAME, MODEL_NAME = "best_params.json", "best"
WINNER_NAME, _VERSION = "winner.json", 1
DEFAULTS = "defaults"  # stands for a trial's name, where no trial had the default settings


class Winner(NamedTuple):
    trial: str
    finalists: dict[str, list[float]]  # the scores of their repeats, by trial
    tests: dict[str, dict[str, Any]]  # summaries on what no trial has seen, by whose they are
    leads: dict[str, Lead]  # the winner's there, by whom it is compared with
    reason: str | None = None  # why the default settings have won, if they have
    untried: Mapping[str, Any] | None = None  # their parameters, if they have won as `DEFAULTS`
    mean: float | None = None  # of its scores on fresh seeds
    interval: tuple[float, float] | None = None  # of that mean, over seeds
    note: str | None = None  # on the tests and the kept model, if those had a larger budget
    kept: str | None = None  # which of the `tests` is the kept model's, if not the winner's

    def among(self, trials: Iterable[Trial]) -> Trial | None:
        """The trial that has won. Default settings that no trial had get one of their own."""
        if self.untried is not None:
            return defaults_trial(self.untried, self.finalists[DEFAULTS])
        return next((trial for trial in trials if trial.name == self.trial), None)


def defaults_trial(params: Mapping[str, Any], scores: Sequence[float]) -> Trial:
    """Stands for default settings that only the finals have trained. Its score is their mean."""
    value = statistics.mean(scores) if scores else None
    return Trial(-1, params, "finals", TrialState.COMPLETE, value, job=Job(DEFAULTS))


def write_winner(out: Path, winner: Winner) -> None:
    leads = {name: lead._asdict() for name, lead in winner.leads.items()}
    fields = {name: value for name, value in winner._asdict().items() if value is not None}
    content = json.dumps({"version": _VERSION, **fields, "leads": leads}, indent=2)
    write_atomically(out / WINNER_NAME, f"{content}\n".encode())


def read_winner(out: Path) -> Winner | None:
    """Returns None until the search has been settled."""
    path = out / WINNER_NAME
    if not path.is_file():
        return None
    match content := read_document(path):
        case {"version": int(version)} if version > _VERSION:
            raise InputError(f"{path} was written by a later release. Upgrade ppo-tuner.")
        case {"trial": str(trial), "finalists": dict(finalists), "tests": dict(tests)}:
            with contextlib.suppress(TypeError, ValueError):
                stored = dict(content.get("leads", {}))
                leads = {name: Lead(**lead) for name, lead in stored.items()}
                reason, untried = content.get("reason"), content.get("untried")
                if untried is None or (isinstance(untried, dict) and finalists.get(DEFAULTS)):
                    winner = Winner(trial, finalists, tests, leads, reason, untried)
                    return _with_optional_keys(winner, content)
    raise InputError(f"{path} is damaged. Delete it; `ppo-tuner resume` writes it again.")


def _with_optional_keys(winner: Winner, content: Mapping[str, Any]) -> Winner:
    """A file may lack the mean, which then follows from the finalists' scores."""
    scores, ends = winner.finalists.get(winner.trial), content.get("interval")
    mean = content.get("mean", statistics.mean(scores) if scores else None)
    interval = ends and (float(min(ends)), float(max(ends)))
    note, kept = content.get("note"), content.get("kept")
    return winner._replace(mean=mean, interval=interval, note=note, kept=kept)


def keep_parameters(params: Any, out: Path) -> None:
    write_atomically(out / PARAMETERS_NAME, f"{json.dumps(params, indent=2)}\n".encode())


def keep_model(model: Path, files: Sequence[str], out: Path) -> None:
    """Copies a model into the results folder, unless it is elsewhere, as on a remote worker."""
    if not (found := [name for name in files if (model / name).is_file()]):
        return
    for name in files:
        if name in found:
            write_atomically(out / MODEL_NAME / name, (model / name).read_bytes())
        else:
            (out / MODEL_NAME / name).unlink(missing_ok=True)
