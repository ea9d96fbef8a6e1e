"""Score the understander on people's turns that it never trained on.

python -m benchmarks.dialogue.understanding --sgd SGD --multiwoz FOLDER [--withheld FOLDER]

With --withheld it also trains two understanders without the domains of SGD's unseen services,
and keeps them in that folder. --errors writes what those heard, from which mishearing is fitted.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from benchmarks.dialogue.understander.train import offering_of, train
from benchmarks.dialogue.understander.turns import (
    NOW,
    SLOT_KINDS,
    comparable,
    domain_of,
    multiwoz_dialogues,
    sgd_dialogues,
)
from benchmarks.harness import header, row
from ppo_tuner.dialogue.acts import Topic
from ppo_tuner.dialogue.language.understanding import Understander
from ppo_tuner.dialogue.language.understanding.network import load_network

# Each fold withholds these at once, with MultiWOZ's domains of the same kind.
FOLDS = (
    ("Banks", "Hotels", "Media", "Movies", "hotel"),
    ("Alarm", "Flights", "Restaurants", "Services", "restaurant"),
)
SURE = 0.9


def hear_sgd(offering, dialogues, network, *, is_guarded=False):
    """Return each turn's true acts, and those heard with their confidences."""
    understanders, results = {}, []
    for turn in (turn for dialogue in dialogues for turn in dialogue):
        if turn.service not in understanders:
            understanders[turn.service] = Understander(offering, network, [turn.service])
        understander, topic = understanders[turn.service], turn.previous and Topic(turn.previous)
        acts = (understander if is_guarded else understander.hear)(
            turn.text, turn.after, NOW, topic
        )
        # SGD has no label for a greeting.
        heard = {
            comparable(a.kind, a.slot, a.value): a.confidence for a in acts if a.kind != "greet"
        }
        results.append((turn, heard))
    return results


def hear_multiwoz(offering, dialogues, network):
    """The service under discussion is the one that the understander itself last heard of."""
    understander, results = Understander(offering, network), []
    for dialogue in dialogues:
        topic = None
        for turn in dialogue:
            acts = understander(turn.text, turn.after, NOW, topic)
            topic = next((Topic(act.service) for act in acts if act.service), topic)
            own = [act for act in acts if act.kind in SLOT_KINDS]
            heard = {
                comparable(a.kind, f"{a.service}.{a.slot}", a.value): a.confidence for a in own
            }
            results.append((turn, heard))
    return results


def f1(results, kinds=None):
    true = [{act for act in turn.acts if not kinds or act[0] in kinds} for turn, _ in results]
    heard = [{act for act in own if not kinds or act[0] in kinds} for _, own in results]
    hits = sum(len(ours & theirs) for ours, theirs in zip(heard, true, strict=True))
    return 200 * hits / max(sum(map(len, true + heard)), 1)


def show(name, results):
    acts = np.array(
        [(sure, act in turn.acts) for turn, own in results for act, sure in own.items()]
    )
    confidences, is_right = acts.T
    bins = np.minimum(confidences * 10, 9).astype(int)
    miscalibration = np.abs(np.bincount(bins, is_right - confidences)).sum() / len(acts)
    row(
        name,
        f"{len(results):,}",
        *(f"{f1(results, kinds):.1f}" for kinds in (None, ["inform"], ["request"])),
        f"{np.mean([{*turn.acts} == {*own} for turn, own in results]):.0%}",
        f"{1 - is_right[confidences > SURE].mean():.1%} of {np.mean(confidences > SURE):.0%}",
        f"{miscalibration:.3f}",
    )


def _withheld_networks(arguments):
    for nth, domains in enumerate(FOLDS):
        if not (file := arguments.withheld / f"fold-{nth}.safetensors").is_file():
            file.parent.mkdir(parents=True, exist_ok=True)
            train(arguments.sgd, arguments.multiwoz, domains).save(file)
        yield domains, load_network(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--sgd", "--multiwoz", "--withheld", "--errors":
        parser.add_argument(name, type=Path, required=name in ("--sgd", "--multiwoz"))
    arguments = parser.parse_args()
    dev, seen = (
        offering_of(arguments.sgd, "dev"),
        offering_of(arguments.sgd, "train").names.services,
    )
    singles = [d for d in sgd_dialogues(arguments.sgd, "dev") if len(d[0].services) == 1]
    unseen = [dialogue for dialogue in singles if dialogue[0].service not in seen]
    header(
        "Turns", "Count", "Act F1", "Informs", "Requests", "Wholly right",
        f"Wrong, of the acts over {SURE}", "Calibration error",
    )  # fmt: skip
    network, start = load_network(), time.process_time()
    show("SGD, seen services", hear_sgd(dev, [d for d in singles if d not in unseen], network))
    show("SGD, unseen services", hear_sgd(dev, unseen, network))
    if arguments.withheld:
        for is_guarded, name in (True, ", with only plain yeses"), (False, ""):
            results = [
                result
                for domains, own in _withheld_networks(arguments)
                for result in hear_sgd(
                    dev,
                    [dialogue for dialogue in unseen if domain_of(dialogue[0].service) in domains],
                    own,
                    is_guarded=is_guarded,
                )
            ]
            show(f"SGD, whole domain withheld{name}", results)
        # The rules were mended with the errors of every other dialogue in view.
        unread = {id(turn) for dialogue in unseen[1::2] for turn in dialogue}
        show("Its half that was never read", [each for each in results if id(each[0]) in unread])
        if arguments.errors:
            lines = (
                json.dumps(
                    {"true": turn.acts, "heard": [[*act, sure] for act, sure in own.items()]}
                )
                for turn, own in results
            )
            arguments.errors.write_text("\n".join(lines) + "\n")
    dialogues = multiwoz_dialogues(arguments.multiwoz, "test.json.zip")
    offering, start = offering_of(arguments.multiwoz, "test"), time.process_time()
    show("MultiWOZ's test split", results := hear_multiwoz(offering, dialogues, network))
    print(f"\n{(time.process_time() - start) / len(results) * 1000:.1f} CPU ms a turn on MultiWOZ.")


if __name__ == "__main__":
    main()
