"""Train the understander on SGD's train split and MultiWOZ's validation dialogues.

python -m benchmarks.dialogue.understander.train --sgd SGD --multiwoz FOLDER --out FILE

The shipped weights are the result. Schema-Guided Dialogue is by Rastogi et al. 2020 (CC BY-SA 4.0),
and MultiWOZ by Budzianowski et al. 2018, Eric et al. 2019 and Zhu et al. 2020 (CC BY 4.0).
"""

import argparse
from pathlib import Path

import torch

from benchmarks.dialogue.understander.examples import Examples, learn_vocabulary
from benchmarks.dialogue.understander.fitting import fit
from benchmarks.dialogue.understander.tables import invented_offering
from benchmarks.dialogue.understander.turns import domain_of, multiwoz_dialogues, sgd_dialogues
from ppo_tuner.dialogue.data.multiwoz.logs import VALIDATION_FILE
from ppo_tuner.dialogue.worlds import open_world


def offering_of(data, split):
    return open_world(data).dataset.offering(split, has_backend=False)


def without(dialogues, domains):
    """Leave out the turns that are about some domains, or that follow one of those."""
    return [
        [t for t in dialogue if not {domain_of(t.service), domain_of(t.previous)} & {*domains}]
        for dialogue in dialogues
    ]


def collect(sgd, sgd_logs, multiwoz, multiwoz_logs, seed=0):
    turns = [turn for dialogue in sgd_logs + multiwoz_logs for turn in dialogue]
    examples = Examples(learn_vocabulary(turns), seed)
    examples.add_sgd(offering_of(sgd, "train"), sgd_logs)
    examples.add_multiwoz(offering_of(multiwoz, "dev"), multiwoz_logs)
    invented = invented_offering(seed)
    examples.add_chat(invented, invented.names.services, copies=3)
    return examples


def train(sgd, multiwoz, withheld=(), seed=0):
    torch.set_num_threads(1)
    sgd_logs = without(sgd_dialogues(sgd, "train"), withheld)
    multiwoz_logs = without(multiwoz_dialogues(multiwoz, VALIDATION_FILE), withheld)
    return fit(collect(sgd, sgd_logs, multiwoz, multiwoz_logs, seed), seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--sgd", "--multiwoz", "--out":
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--without", nargs="*", default=(), help="Domains to leave out.")
    arguments = parser.parse_args()
    train(arguments.sgd, arguments.multiwoz, arguments.without).save(arguments.out)


if __name__ == "__main__":
    main()
