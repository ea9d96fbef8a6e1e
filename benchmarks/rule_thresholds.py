"""Choose the settings of the full layout's rule policy, with realistic users on the dev goals.

python benchmarks/rule_thresholds.py [--data MULTIWOZ]
"""

import argparse
import itertools
from pathlib import Path

from harness import header, row

from ppo_tuner.common.defaults import REALISTIC_MISHEAR_RATE
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.dialogue.worlds.confidence import MARKS
from ppo_tuner.dialogue.worlds.multiwoz.realistic.rules import RulePolicy

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--dialogues", type=int, default=5000)
    options = parser.parse_args()
    world, marks = open_world(options.data).with_users(1), MARKS.tolist()
    scores = {}
    for settings in itertools.product([0, *marks[:2]], marks[2:], (1, 2, 3)):
        rules = RulePolicy(*settings)
        verdicts = play(world, rules, "dev", options.dialogues, REALISTIC_MISHEAR_RATE)
        scores[settings] = verdicts["clean_success"].mean()
    header("Confirms constraints below", "Details below", "Asks until", "Clean success")
    for settings in sorted(scores, key=scores.get, reverse=True):
        row(*settings, f"{scores[settings]:.3f}")
