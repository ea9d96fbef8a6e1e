"""Policies on three example folders.

python -m benchmarks.dialogue.services rules | outside

`rules` chooses the rule policy's settings on the dev goals. `outside` has that policy and the
shipped model meet the user of outside_user.py.
"""

import argparse
import dataclasses
import itertools
import statistics

from benchmarks.harness import ROOT, header, row
from benchmarks.serving import outside_user
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.simulation.confidence import MARKS
from ppo_tuner.dialogue.simulation.rules import RulePolicy
from ppo_tuner.dialogue.worlds import open_world

EXAMPLES = ROOT / "examples/services"
DOMAINS = "clinics", "travel", "workshop"
MISHEAR_RATE = 0.2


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


def outside(options):
    header("Domain and policy", "Heard well", "A fifth misheard", "Turns", "Wrong bookings")
    for name in options.domains:
        for model in "scripted", "default":
            clear, noisy = (
                outside_user.score(model, EXAMPLES / name, options.dialogues // 10, rate)
                for rate in (0, MISHEAR_RATE)
            )
            cells = f"{clear[0]:.3f}", f"{noisy[0]:.3f}", f"{noisy[1]:.1f}", clear[2] + noisy[2]
            row(f"{name}, {model}", *cells)


if __name__ == "__main__":
    parts = {"rules": choose_rules, "outside": outside}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--domains", nargs="+", choices=DOMAINS, default=DOMAINS)
    parser.add_argument(
        "--dialogues", type=int, default=5000, help="a tenth as many with `outside`"
    )
    options = parser.parse_args()
    parts[options.part](options)
