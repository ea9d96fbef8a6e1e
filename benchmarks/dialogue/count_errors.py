"""Count an understander's errors, for the simulator's mishearing.

python -m benchmarks.dialogue.understanding ... --errors FILE
python -m benchmarks.dialogue.count_errors FILE

Each line of the file is a turn: {"true": [[kind, slot, value], ...], "heard": [[kind, slot, value,
confidence], ...]}.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from ppo_tuner.dialogue.simulation.error_table import KINDS, LEVELS, MEASURED_FILE

FEWEST = 20  # errors, or right acts, of a kind that gets an entry of its own
WITH_A_VALUE = "inform", "inform_intent"  # the tracker reads no other act's


def as_tracked(kind, slot, value):
    return (
        kind,
        slot if kind in ("inform", "request") else None,
        value if kind in WITH_A_VALUE else None,
    )


def is_of_another_kind(true, heard):
    """Only acts about the same slot, or about none, are taken for each other."""
    return true[0] != heard[0] and true[1] == heard[1]


def is_in_another_slot(true, heard):
    return true[0] == heard[0] and true[2] == heard[2]


def has_another_value(true, heard):
    return true[:2] == heard[:2]


def errors_in(true, heard):
    """Pair the acts that were missed with wrong ones. Return each one's fate, and the rest."""
    missed, wrong = (
        [a for a in one if a not in other] for one, other in ((true, heard), (heard, true))
    )
    fates = []
    for fate, fits in (
        ("wrong_value", has_another_value),
        ("wrong_slot", is_in_another_slot),
        (None, is_of_another_kind),
    ):
        for act in list(missed):
            if taken := next((other for other in wrong if fits(act, other)), None):
                fates.append((act[0], fate or taken[0]))
                missed.remove(act)
                wrong.remove(taken)
    return fates + [(act[0], "dropped") for act in missed], wrong


def quantiles(confidences):
    return np.quantile(confidences, LEVELS).round(4).tolist()


def count(turns):
    fates, spurious, right, wrong, acts = defaultdict(Counter), Counter(), defaultdict(list), [], 0
    for turn in turns:
        true = list(dict.fromkeys(as_tracked(*act) for act in turn["true"] if act[0] in KINDS))
        heard = {as_tracked(*act[:3]): act[3] for act in turn["heard"] if act[0] in KINDS}
        acts += len(true)
        for act, confidence in heard.items():
            (right[act[0]] if act in true else wrong).append(confidence)
        found, rest = errors_in(true, heard)
        for kind, fate in found:
            fates[kind][fate] += 1
        spurious.update(act[0] for act in rest)
    misheard = sum(own.total() for own in fates.values())
    # A kind without a slot or a value, and with few errors, fares as all such kinds do together.
    bare = [own for kind, own in fates.items() if kind not in (*WITH_A_VALUE, "request")]
    return {
        "credit": "Counted from the understander's errors on the dev split of Schema-Guided "
        "Dialogue (Rastogi et al. 2020, CC BY-SA 4.0), with each turn's domain withheld.",
        "acts": acts,
        "misheard": misheard,
        "fates": {kind: dict(fates[kind]) for kind in KINDS if fates[kind].total() >= FEWEST}
        | {"other": dict(sum(bare, Counter())) or {"dropped": 1}},
        "spurious_per_misheard": round(spurious.total() / misheard, 3),
        "spurious_kinds": dict(spurious.most_common()),
        "right": {kind: quantiles(right[kind]) for kind in KINDS if len(right[kind]) >= FEWEST}
        | {"other": quantiles(np.concatenate(list(right.values())))},
        "wrong": quantiles(wrong),
        "only_plain_yes": True,  # by the understander's grammar, and not by count
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("errors", type=Path)
    lines = parser.parse_args().errors.read_text(encoding="utf-8").splitlines()
    entries = (
        f' "{key}": {json.dumps(each)}' for key, each in count(map(json.loads, lines)).items()
    )
    MEASURED_FILE.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")
