"""The shipped job, run several times, and its winners beside the defaults and the rule policy.

python benchmarks/shipped_search.py [--data MULTIWOZ] [--out runs/shipped-search]

The searches run on the built-in town, as `make run` does, each with its own seed. Each winner's
configuration and the defaults are then trained on one more seed. With --data, the probes use
MultiWOZ's tables and people's turns. Searches and models are kept in --out, and not made again.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import probes
import torch
from harness import header, measured, row, with_margin
from realistic import loaded
from ruamel.yaml import YAML

from ppo_tuner.common.defaults import REALISTIC_MISHEAR_RATE
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.experiment.winner import DEFAULTS, read_winner

ROOT = Path(__file__).resolve().parents[1]
SEEDS_APART = 10  # a search's finals take the seeds right after its own
MISHEAR_RATES = REALISTIC_MISHEAR_RATE, 0.3


def searched(options, nth):
    """Return whether the defaults won a search, and the models of its winner and the defaults."""
    config, seed = YAML().load(options.config), nth * SEEDS_APART
    command, tuner = config["trialCommand"], config["tuner"]
    config["trialCommand"], tuner["classArgs"]["seed"] = f"{command} --seed {seed}", seed
    config["searchSpaceFile"] = str(options.config.parent / config["searchSpaceFile"])
    YAML().dump(config, file := options.out / f"config-{nth}.yml")
    if not ((folder := options.out / f"search-{nth}") / "winner.json").exists():
        start = ["run", file, "--engine", "local", "--out"]
        words = ["resume"] if folder.exists() else start
        run = [sys.executable, "-m", "ppo_tuner.cli", *words, folder]
        subprocess.run(run, check=True, stdout=sys.stderr)

    def retrained(name, *parameters):
        if not ((model := options.out / f"{name}-{nth}") / "policy.safetensors").exists():
            flags = "--seed", seed + SEEDS_APART - 1, "--out", model, *parameters
            measured(*command.split()[1:], *flags)
        return model

    if read_winner(folder).trial in ("0", DEFAULTS):  # the job tries the defaults first
        return True, *[retrained("defaults")] * 2
    with ThreadPoolExecutor() as pool:
        winner = pool.submit(retrained, "winner", "--params", folder / "best_params.json")
        defaults = pool.submit(retrained, "defaults")
    return False, winner.result(), defaults.result()


def main(options):
    torch.set_num_threads(1)
    os.environ.pop("PPO_TUNER_DATA", None)
    options.out.mkdir(parents=True, exist_ok=True)
    found = [searched(options, nth) for nth in range(options.searches)]
    unbeaten, winners, defaults = zip(*found, strict=True)
    header("Searches", "Won by the defaults")
    row(len(found), sum(unbeaten))
    print()

    world = open_world(None).with_users(1)

    def scores(actors, rate):
        played = (play(world, act, "test", options.dialogues, rate) for act in actors)
        return np.array([verdicts["clean_success"].mean() for verdicts in played])

    header("Misheard", "Winners", "Defaults", "Lead", "Rule policy", "Lead", "Least and most")
    for rate in MISHEAR_RATES:
        ours, theirs = (
            scores([load_model(model).policy.act for model in models], rate)
            for models in (winners, defaults)
        )
        (rule,) = scores([world.scripted_system()], rate)
        row(
            f"{rate:.0%}",
            with_margin(ours),
            with_margin(theirs),
            with_margin(ours - theirs),
            f"{rule:.3f}",
            with_margin(ours - rule),
            f"{ours.min() - rule:+.3f}, {ours.max() - rule:+.3f}",
        )

    print()
    header("Through `PPO.predict`", *(model.name for model in winners))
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
    parser.add_argument("--dialogues", type=int, default=5000)
    parser.add_argument("--probes", type=int, default=200, help="of each kind")
    main(parser.parse_args())
