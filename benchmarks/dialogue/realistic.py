"""The default training beside the rule policy, with realistic users and with people's own turns.

python -m benchmarks.dialogue.realistic --data MULTIWOZ [--out runs/realistic]

It keeps its models in --out, and does not train those again.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import torch

from benchmarks.dialogue import probes
from benchmarks.harness import header, row, train
from ppo_tuner.common.defaults import DEFAULT_TURNS, REALISTIC_MISHEAR_RATE
from ppo_tuner.dialogue import PPO
from ppo_tuner.dialogue.environment import USER
from ppo_tuner.dialogue.evaluation import paired_difference, play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.simulation.habits import HABIT_NAMES, load_population
from ppo_tuner.dialogue.simulation.world import SchemaWorld
from ppo_tuner.dialogue.worlds import open_world

MISHEAR_RATES = 0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3


def other_populations():
    """Users whose habits lie outside the range of those that training meets."""
    usual = load_population()

    def with_rates(rate, *habits):
        return usual._replace(rates=np.where(np.isin(HABIT_NAMES, habits), rate, usual.rates))

    fickle = "asks_other", "changes_constraint", "changes_detail", "takes_detour", "backs_out"
    terse = with_rates(1, "opens_with_topic", "withholds_details")._replace(adds_value=0.0)
    return {
        "Terse: volunteers nothing": terse,
        "Talkative: volunteers everything": usual._replace(adds_value=1.0),
        "Fickle: five changes of mind, each at 0.5": with_rates(0.5, *fickle),
        "Impatient: 5 to 7 points": usual._replace(least_patience=5, most_patience=7),
    }


def compare(label, world, actors, dialogues, rate):
    theirs, cells = play(world, world.scripted_system(), "test", dialogues, rate), []
    for act in actors:
        lead = paired_difference(ours := play(world, act, "test", dialogues, rate), theirs)
        low, high = (100 * end for end in lead["intervals"]["clean_success"])
        points = f"{100 * lead['clean_success']:+.1f} ± {(high - low) / 2:.1f}"
        cells.append(f"{ours['clean_success'].mean():.3f} ({points})")
    row(label, f"{theirs['clean_success'].mean():.3f}", *cells)


def trained(options, name, *arguments):
    if not (folder := options.out / name).joinpath("policy.safetensors").exists():
        print(f"Training {name} took {train(options.data, folder, *arguments)[1]:.0f} CPU s.\n")
    return folder


def loaded(folder):
    policy = PPO()
    policy.load(folder)
    return policy


def main(options):
    torch.set_num_threads(1)
    os.environ["PPO_TUNER_DATA"] = str(options.data)
    budget, seeds = ["--turns", options.turns], range(options.seeds)
    folders = [trained(options, f"seed-{seed}", "--seed", seed, *budget) for seed in seeds]
    clones = trained(options, "cloned", "--algo", "madpl", "--clone-only")
    base, policies = open_world(options.data), [load_model(each).policy for each in folders]
    actors, names = [policy.act for policy in policies], [f"Seed {seed}" for seed in seeds]

    header("Clean success (lead in points)", "Rule policy", *names)
    for rate in MISHEAR_RATES:
        compare(f"{rate:.0%} misheard", base.with_users(1), actors, options.dialogues, rate)
    for label, population in other_populations().items():
        world = SchemaWorld(base.dataset, population)
        compare(label, world, actors, options.dialogues, REALISTIC_MISHEAR_RATE)
    world = base.with_users(0, policies[0].layout)
    compare("The agenda user, heard perfectly", world, actors, options.dialogues, 0)
    user = load_model(clones, USER).policy.act
    played = [
        play(world, act, "test", options.dialogues, user=user)["success"].mean()
        for act in (world.scripted_system(), *actors)
    ]
    row("The user cloned from people: plain success", *(f"{each:.3f}" for each in played))

    print()
    header("Through `PPO.predict`", *names)
    rates = [probes.pass_rates(loaded(each), options.data, options.probes) for each in folders]
    for name in probes.PROBES:
        row(name, *(f"{each[name]:.3f}" for each in rates))
    answers = [
        probes.answers_to_people(loaded(each), options.data, options.people) for each in folders
    ]
    for nth, name in enumerate(("Answers people's turns", "With more than a courtesy")):
        row(name, *(f"{each[nth]:.3f}" for each in answers))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/realistic"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    parser.add_argument("--dialogues", type=int, default=5000)
    parser.add_argument("--probes", type=int, default=200, help="of each kind")
    parser.add_argument("--people", type=int, help="only so many of their dialogues")
    main(parser.parse_args())
