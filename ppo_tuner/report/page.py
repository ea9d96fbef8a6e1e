"""Gathers what the report shows, and fills in its template."""

import json
import re
import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ppo_tuner.common.summaries import caption, with_interval
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.folder import REPORT_NAME
from ppo_tuner.experiment.record import EXPERIMENTS_NAME, RECORD_NAME, read_record
from ppo_tuner.experiment.table import flatten
from ppo_tuner.experiment.winner import MODEL_NAME, PARAMETERS_NAME, read_winner
from ppo_tuner.integrations.nni.config import DIALOGUE_TRIAL, GYM_TRIAL, own_trial
from ppo_tuner.integrations.nni.database import History, find_experiment, read_history
from ppo_tuner.integrations.nni.jobs import Outcome, best_first
from ppo_tuner.report import charts
from ppo_tuner.report.columns import read_columns, shares_over_time, short, shown
from ppo_tuner.report.importance import FEWEST_TRIALS, analyse
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.trials.dialogue import read_options
from ppo_tuner.trials.script import MODEL_FOLDER

_CHARTED, _TRACED, _PERIODS = 6, 12, 8


def _parameters(history: History, scores: np.ndarray) -> dict[str, Any]:
    columns = read_columns(
        [each.parameters for each in history.outcomes], history.config.get("searchSpace")
    )
    analysis = analyse(columns, scores if history.maximize else -scores)
    effects = analysis.effects if analysis else []
    count = min(_PERIODS, len(scores) // 4)
    periods = np.array_split(np.arange(len(scores)), count) if count > 1 else []
    traced = ([each.column for each in effects] or columns)[:_TRACED] if periods else []
    return {
        "analysis": analysis,
        "effect_charts": [
            (each, charts.effect(each.column, scores, history.maximize))
            for each in effects[:_CHARTED]
            if each.share >= 0.01
        ],
        "periods": [(period[0] + 1, period[-1] + 1) for period in periods],
        "preferences": [(column, shares_over_time(column, periods)) for column in traced],
    }


def _failures(history: History) -> list[list[tuple[str, Outcome]]]:
    """Grouped by cause, the commonest first. Causes that differ only in numbers are one."""
    groups = defaultdict(list)
    for each in history.outcomes:
        if each.score is None:
            cause = each.cause
            groups[re.sub(r"[\d.]+", "0", cause)].append((cause, each))
    return sorted(groups.values(), key=len, reverse=True)


def _command(*words: object) -> str:
    return shlex.join(map(str, words))


def _dialogue_job(
    history: History, arguments: list[str], model: Path, parameters: object, data: Path | None
) -> dict[str, Any]:
    from ppo_tuner.report.dialogues import play_dialogues  # loads torch and numba

    options = read_options(arguments, data=None)
    if options.data:
        named = Path(history.service.get("trialCodeDirectory", ""), options.data.expanduser())
        data = named if named.exists() else data
    where = ["--data", data] * bool(data)
    noise = ["--mishear-rate", options.mishear_rate] * bool(options.mishear_rate)
    # Only the trial has a flag for the noise of training.
    train = ["python", "-m", DIALOGUE_TRIAL, *noise] if noise else ["ppo-tuner", "train"]
    train += ["--algo", options.algo, *["--turns", options.turns] * (options.algo != "clone")]
    found: dict[str, Any] = {
        "uses": {
            "Talk to it": _command("ppo-tuner", "chat", model, *where),
            "Score it": _command("ppo-tuner", "evaluate", model, *where, *noise),
            "Train it again": _command(*train, *where, "--params", parameters),
        }
    }
    try:
        return found | {"dialogues": play_dialogues(model, data, options.mishear_rate)}
    except InputError as error:
        return found | {"no_dialogues": str(error)}


def _use(history: History, best: Outcome, run: Path | None, data: Path | None) -> dict[str, Any]:
    """The commands that use the winner, and for dialogue jobs how it talks."""
    trial, arguments = own_trial(history.service.get("trialCommand", ""))
    model = run / MODEL_NAME if run else best.folder / MODEL_FOLDER
    parameters = (run or Path()) / PARAMETERS_NAME
    found: dict[str, Any] = {"parameter_file": parameters, "file_exists": run is not None}
    if trial == DIALOGUE_TRIAL:
        return found | _dialogue_job(history, arguments, model, parameters, data)
    if trial == GYM_TRIAL:
        start = "python", "-m", GYM_TRIAL, *arguments
        scoring, training = ("--evaluate", model), ("--params", parameters)
        found["uses"] = {
            "Score it": _command(*start, *scoring),
            "Train it again": _command(*start, *training),
        }
    return found


def _best(history: History, run: Path | None) -> dict[str, Any]:
    ranked = best_first(history.outcomes, lambda each: each.score, history.maximize)
    winner = read_winner(run) if run else None
    by_job = {each.job: each for each in ranked}
    if winner and winner.trial in by_job:
        best = [by_job[winner.trial]]
    else:
        # Whatever the folder's model and parameters are of, even if a later trial has beaten it.
        file = run and run / PARAMETERS_NAME
        kept = read_document(file) if file and file.is_file() else None
        best, winner = [each for each in ranked if each.parameters == kept] or ranked, None
    return {"ranked": ranked, "winner": winner, "best": next(iter(best), None), "by_job": by_job}


def render(history: History, run: Path | None, data: Path | None) -> str:
    """`run` is the folder that `ppo-tuner run` wrote, if it was that which started the search."""
    scores = np.array([each.score for each in history.outcomes], float)
    facts = {"history": history, "failures": _failures(history), **_best(history, run)}
    facts["numbers"] = {each.job: nth for nth, each in enumerate(history.outcomes, 1)}
    facts |= _parameters(history, scores)
    if best := facts["best"]:
        facts["progress_chart"] = charts.best_so_far(scores, history.maximize)
        facts |= _use(history, best, run, data)
    if history.curves:
        facts["curves_chart"] = charts.learning_curves(history.curves, best and best.job)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    templates.filters.update(
        shown=shown, short=short, flatten=flatten, caption=caption, with_interval=with_interval
    )
    templates.filters["json"] = lambda value: json.dumps(value, ensure_ascii=False, indent=2)
    return templates.get_template("page.html").render(
        facts, fewest_trials=FEWEST_TRIALS, most_points=charts.MOST_POINTS
    )


def write_report(experiment: str, data: Path | None, out: Path | None) -> Path:
    """`experiment` is a results folder of `run`, or NNI's id or folder. Returns the file."""
    run = Path(experiment) if Path(experiment, RECORD_NAME).is_file() else None
    if run:
        record = read_record(run)
        moved = run / EXPERIMENTS_NAME / record.experiment.name
        experiment = str(moved if moved.is_dir() else record.experiment)
        data = record.data if record.data is None or record.data.exists() else data
    page = render(read_history(find_experiment(experiment)), run, data)
    out = out or (run or Path()) / REPORT_NAME
    write_atomically(out, page.encode(errors="replace"))
    return out
