"""Train on the three example folders, and compare each model with the rule policy.

python -m benchmarks.dialogue.services [rules | train | outside] [--out runs/services]

`rules` chooses the rule policy's settings on the dev goals. `train` keeps its models in --out,
where `outside` has them and the shipped model meet the user of outside_user.py.
"""

import argparse
import dataclasses
import itertools
import statistics
from pathlib import Path

from benchmarks.harness import ROOT, header, row, train
from benchmarks.serving import outside_user
from ppo_tuner.dialogue.evaluation import paired_difference, play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.simulation.confidence import MARKS
from ppo_tuner.dialogue.simulation.rules import RulePolicy
from ppo_tuner.dialogue.worlds import open_world

EXAMPLES = ROOT / "examples/services"
DOMAINS = "clinics", "travel", "workshop"
MISHEAR_RATE = 0.2
COLUMNS = (
    "Clean, heard well",
    "Clean, a fifth misheard",
    "Less the rules'",
    "Turns",
    "Wrong bookings",
)


def choose_rules(options):
    worlds, yes_no = [open_world(EXAMPLES / name) for name in options.domains], (True, False)
    narrowing = [(0, 2), *itertools.product((1, 2, 3), (2, 4, 10))]
    candidates = [RulePolicy(*settings) for settings in narrowing]
    for field in (field for field in dataclasses.fields(RulePolicy) if field.type is bool):
        candidates += [RulePolicy(**{field.name: value}) for value in yes_no]
    candidates += [RulePolicy(confirms_below=mark) for mark in (0, *MARKS.tolist())]
    scores = {}
    for rules in dict.fromkeys(candidates):
        played = [play(world, rules, "dev", options.dialogues, MISHEAR_RATE) for world in worlds]
        scores[rules] = [
            statistics.mean(float(verdicts[name].mean()) for verdicts in played)
            for name in ("clean_success", "turns")
        ]
    header("Settings", "Clean success", "Turns")
    for rules in sorted(scores, key=scores.get, reverse=True):
        row(dataclasses.astuple(rules), f"{scores[rules][0]:.4f}", f"{scores[rules][1]:.1f}")


def scores(name, model, dialogues):
    """Return the cells of `COLUMNS` for a model, or with None for the rule policy."""
    world = open_world(EXAMPLES / name)
    rules = world.scripted_system()
    system = load_model(model).policy.act if model else rules
    clear = play(world, system, "test", dialogues)
    ours, theirs = (play(world, act, "test", dialogues, MISHEAR_RATE) for act in (system, rules))
    lead = paired_difference(ours, theirs)
    low, high = lead["intervals"]["clean_success"]
    return (
        f"{clear['clean_success'].mean():.3f}",
        f"{ours['clean_success'].mean():.3f}",
        f"{lead['clean_success']:+.3f} ({low:+.3f} to {high:+.3f})" if model else "",
        f"{ours['turns'].mean():.1f}",
        clear["wrong_booking"].sum() + ours["wrong_booking"].sum(),
    )


def train_each(options):
    header("Domain and policy", *COLUMNS, "CPU s")
    for name in options.domains:
        row(f"{name}, rules", *scores(name, None, options.dialogues), "")
        _, seconds, _ = train(EXAMPLES / name, options.out / name, *options.budget)
        found = scores(name, options.out / name, options.dialogues)
        row(f"{name}, trained", *found, f"{seconds:.0f}")


def outside(options):
    header("Domain and policy", "Heard well", "A fifth misheard", "Turns", "Wrong bookings")
    for name in options.domains:
        models = {"rules": "scripted", "trained": options.out / name, "default": "default"}
        for label, model in models.items():
            clear, noisy = (
                outside_user.score(model, EXAMPLES / name, options.dialogues // 10, rate)
                for rate in (0, MISHEAR_RATE)
            )
            cells = f"{clear[0]:.3f}", f"{noisy[0]:.3f}", f"{noisy[1]:.1f}", clear[2] + noisy[2]
            row(f"{name}, {label}", *cells)


if __name__ == "__main__":
    parts = {"rules": choose_rules, "train": train_each, "outside": outside}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="train")
    parser.add_argument("--domains", nargs="+", choices=DOMAINS, default=DOMAINS)
    parser.add_argument(
        "--dialogues", type=int, default=5000, help="a tenth as many with `outside`"
    )
    parser.add_argument("--turns", type=int)
    parser.add_argument("--out", type=Path, default=Path("runs/services"))
    options = parser.parse_args()
    options.budget = ["--turns", options.turns] if options.turns else []
    parts[options.part](options)
