"""Policies beside the rule policy: through sentences, and under the simulator's measured errors.

python -m benchmarks.dialogue.default_model train --data SGD --mishearing uniform --out uniform
python -m benchmarks.dialogue.language default uniform [--data MULTIWOZ SGD ...]

Without --data it plays the example folders. Every policy meets the same goals.
"""

import argparse
import functools
from pathlib import Path

import numpy as np
import torch

from benchmarks.dialogue.services import EXAMPLES
from benchmarks.harness import header, row
from ppo_tuner.common.defaults import REALISTIC_MISHEAR_RATE
from ppo_tuner.common.summaries import with_interval
from ppo_tuner.dialogue.evaluation import paired_difference, play, summarise
from ppo_tuner.dialogue.language.spoken import SpokenWorld
from ppo_tuner.dialogue.language.understanding import Understander
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.simulation.rules import RulePolicy
from ppo_tuner.dialogue.worlds import open_world

# The best settings on the dev goals under the measured errors. It invites a booking a turn later.
RETUNED = RulePolicy(asks_until=2, offers_booking_early=False)


def remembering(offering):
    """The understander, with a cache, as the policies' dialogues share many turns."""
    remembered = functools.cache(Understander(offering))
    return lambda text, after, **context: remembered(text, after=tuple(after), **context)


def show(name, played):
    """`played` has each policy's verdicts, with the rule policy's first."""
    cells = [with_interval(summarise(played[0], ()), "clean_success")]
    for verdicts in played[1:]:
        lead = paired_difference(verdicts, played[0])
        low, high = (100 * end for end in lead["intervals"]["clean_success"])
        points = f"{100 * lead['clean_success']:+.1f} ± {(high - low) / 2:.1f}"
        cells.append(f"{verdicts['clean_success'].mean():.3f} ({points})")
    row(name, *cells, sum(verdicts["wrong_booking"].sum() for verdicts in played))


def compare(title, worlds, options, dialogues):
    systems = [RulePolicy(), RETUNED, *(load_model(model).policy.act for model in options.models)]
    names = "Rule policy", "Retuned", *(model.name for model in options.models)
    header(title, *names, "Wrong bookings")
    played = []
    for name, world in worlds.items():
        split, rate = options.split or world.final_split, REALISTIC_MISHEAR_RATE
        played.append([play(world, system, split, dialogues, rate) for system in systems])
        show(name, played[-1])
    show("All", [np.concatenate(own) for own in zip(*played, strict=True)])
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, default=[Path("default")])
    parser.add_argument("--data", nargs="+", type=Path, default=sorted(EXAMPLES.iterdir()))
    parser.add_argument("--split", help="by default the test goals, or dev where there are none")
    parser.add_argument("--dialogues", type=int, default=1000, help="five times as many in acts")
    options = parser.parse_args()
    torch.set_num_threads(1)
    worlds = {data.name: open_world(data).with_users(1) for data in options.data}
    compare("Clean success, 15% misheard", worlds, options, 5 * options.dialogues)
    spoken = {name: SpokenWorld(world, remembering) for name, world in worlds.items()}
    compare("Through sentences", spoken, options, options.dialogues)
