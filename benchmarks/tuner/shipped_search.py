"""The shipped job, run several times, and its winners beside the defaults and the rule policy.

python -m benchmarks.tuner.shipped_search [--data MULTIWOZ] [--out runs/shipped-search]

The searches run on the built-in town, as `make run` does, each with its own seed. Each winner's
configuration and the defaults are then trained at the search's budget on more seeds, and the model
that the search has kept is tested. With --data, the probes use MultiWOZ's tables and people's
turns. Searches and trainings are kept in --out, and not made again.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from ruamel.yaml import YAML

from benchmarks.dialogue import probes
from benchmarks.dialogue.realistic import loaded
from benchmarks.harness import ROOT, header, row, with_margin
from benchmarks.tuner.parts.dialogue_job import Job
from ppo_tuner.common.defaults import REALISTIC_MISHEAR_RATE
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.trials.dialogue import DialogueTrial

MISHEAR_RATES = REALISTIC_MISHEAR_RATE, 0.3
FIRST_FRESH_SEED, CLEAR_LEAD = 100, 0.05


def searched(options, nth):
    """Return a search's results folder."""
    config = YAML().load(options.config)
    config["tuner"]["classArgs"]["seed"] = nth
    config["searchSpaceFile"] = str(options.config.parent / config["searchSpaceFile"])
    YAML().dump(config, file := options.out / f"config-{nth}.yml")
    if not ((folder := options.out / f"search-{nth}") / "winner.json").exists():
        start = ["run", file, "--engine", "local", "--out"]
        words = ["resume"] if folder.exists() else start
        run = [sys.executable, "-m", "ppo_tuner.cli", *words, folder]
        subprocess.run(run, check=True, stdout=sys.stderr)
    return folder


def show_leads(options, folders):
    words = YAML().load(options.config)["trialCommand"].split()[3:]
    job = Job(None, DialogueTrial(words, Path(), None).options.turns, options.out)

    def retrained(parameters, nth):
        first = FIRST_FRESH_SEED + nth * options.fresh_seeds
        return np.mean(
            [job.train(parameters, first + k, test=True) for k in range(options.fresh_seeds)]
        )

    winners = [json.loads((folder / "best_params.json").read_text()) for folder in folders]
    ours = np.array([retrained(winner, nth) for nth, winner in enumerate(winners)])
    theirs = np.array([retrained({}, nth) for nth in range(len(folders))])
    header("Defaults on", "Winners", "Defaults", "Lead", "Least", f"Leads of {CLEAR_LEAD} or more")
    # The defaults are the same in every search, so all their trainings tell what they score.
    for seeds, leads in ("Its seeds", ours - theirs), ("All seeds", ours - theirs.mean()):
        figures = with_margin(ours), with_margin(theirs), f"{leads.mean():.3f}"
        row(seeds, *figures, f"{leads.min():.3f}", f"{(leads >= CLEAR_LEAD).sum()} of {len(leads)}")


def main(options):
    torch.set_num_threads(1)
    os.environ.pop("PPO_TUNER_DATA", None)
    options.out.mkdir(parents=True, exist_ok=True)
    folders = [searched(options, nth) for nth in range(options.searches)]
    show_leads(options, folders)
    print()

    winners = [folder / "best" for folder in folders]
    world = open_world(None).with_users(1)

    def scores(actors, rate):
        played = (play(world, act, "test", options.dialogues, rate) for act in actors)
        return np.array([verdicts["clean_success"].mean() for verdicts in played])

    header("Misheard", "Kept models", "Rule policy", "Lead", "Least and most")
    for rate in MISHEAR_RATES:
        ours = scores([load_model(model).policy.act for model in winners], rate)
        (rule,) = scores([world.scripted_system()], rate)
        ends = f"{ours.min() - rule:+.3f}, {ours.max() - rule:+.3f}"
        row(f"{rate:.0%}", with_margin(ours), f"{rule:.3f}", with_margin(ours - rule), ends)

    print()
    header("Through `PPO.predict`", *(folder.name for folder in folders))
    if options.data:
        os.environ["PPO_TUNER_DATA"] = str(options.data)
    rates = [probes.pass_rates(loaded(each), options.data, options.probes) for each in winners]
    for name in probes.PROBES:
        row(name, *(f"{each[name]:.3f}" for each in rates))
    if options.data:
        answers = [probes.answers_to_people(loaded(each), options.data)[0] for each in winners]
        row("Answers people's turns", *(f"{each:.3f}" for each in answers))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    whole_path = {"type": lambda text: Path(text).resolve()}
    parser.add_argument("--config", default=ROOT / "config.yml", **whole_path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--out", default="runs/shipped-search", **whole_path)
    parser.add_argument("--searches", type=int, default=8)
    parser.add_argument("--fresh-seeds", type=int, default=3, help="for each winner")
    parser.add_argument("--dialogues", type=int, default=5000)
    parser.add_argument("--probes", type=int, default=200, help="of each kind")
    main(parser.parse_args())
