"""ConvLab-2's agenda user speaks through its own templates, and our understander hears it.

python -m benchmarks.dialogue.convlab_language [MODEL...] [--misses FILE]    (see peer.py)

The policy answers in acts, and ConvLab-2's evaluator judges. Without a model, it is the one that
`PPO.from_pretrained()` ships. `--misses` lists each turn whose acts were not all heard as said.
"""

import argparse
import json
import os
from pathlib import Path

import torch

from benchmarks.dialogue import peer
from benchmarks.harness import header, row
from ppo_tuner.common.summaries import with_interval
from ppo_tuner.dialogue import PPO
from ppo_tuner.dialogue.acts import BOOK, Act, Topic
from ppo_tuner.dialogue.convlab.agent import PRETRAINED
from ppo_tuner.dialogue.convlab.simulator.codec import code_label, text_label
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.evaluation import summarise
from ppo_tuner.dialogue.language.understanding import Understander
from ppo_tuner.dialogue.worlds import open_world

GENERAL = {
    "greet": "greet",
    "thank_you": "thank",
    "goodbye": "bye",
    "affirm": "affirm",
    "negate": "negate",
    "request_alts": "reqalts",
}


def our_acts(turn, service):
    """Return the system's turn as the acts of `Bot`. Booking acts are about `service`."""
    acts = []
    for *label, value in turn:
        domain, intent, slot = code_label(*label)
        about, name = o.DOMAIN_NAMES[domain] if domain < o.DOMAINS else service, o.SLOT_NAMES[slot]
        if intent == o.REQUEST:
            acts.append(Act("request", about, name))
        elif intent == o.REQUEST_MORE:
            acts.append(Act("req_more"))
        elif intent == o.NO_OFFER:
            acts.append(Act("notify_failure", about))
        elif intent == o.BOOK:
            acts.append(Act("notify_success", about, "reference", value))
        elif domain == o.BOOKING:
            acts.append(Act("offer_intent", about, value=BOOK))
        elif slot == o.CHOICE:
            acts.append(Act("inform_count", about, value=value))
        elif intent == o.INFORM:
            acts.append(
                Act("offer" if slot in (o.NAME, o.TRAIN_ID) else "inform", about, name, value)
            )
    return acts


def their_act(act, service):
    """Return what the understander heard as one of ConvLab-2's acts, or None if it has no such."""
    if act.kind in GENERAL:
        return [GENERAL[act.kind], "general", "none", "none"]
    if (service := act.service or service) is None:
        return None
    domain = o.DOMAIN_NAMES.index(service)
    books = act.kind == "affirm_intent" or (act.kind, act.value) == ("inform_intent", BOOK)
    if books and o.BOOKABLE >> domain & 1:
        return [*text_label(domain, o.REQUEST, o.REF), "?"]
    if act.kind in ("inform_intent", "negate_intent"):
        slot = o.NO_SLOT if act.kind == "inform_intent" else o.NOT_BOOK
        return [*text_label(domain, o.INFORM, slot), "none"]
    if act.kind == "select" and not act.slot:
        return [*text_label(domain, o.INFORM, o.CHOICE), "any"]
    if act.slot not in o.SLOT_NAMES or act.operator == "!=":
        return None
    intent = o.REQUEST if act.kind == "request" else o.INFORM
    return [*text_label(domain, intent, o.SLOT_NAMES.index(act.slot)), act.value or "?"]


class Nlu:
    """The understander, with the calls of ConvLab-2's NLU. It sees no act of the user's."""

    def __init__(self, offering):
        self.understand, self.service = Understander(offering), None

    def init_session(self):
        self.service = None

    def predict(self, text, context=()):
        after = our_acts(context[-1], self.service) if context else []
        heard = self.understand(text, after=after, topic=self.service and Topic(self.service))
        acts = [their_act(act, self.service) for act in heard]
        self.service = next((act.service for act in heard[::-1] if act.service), self.service)
        return [act for act in acts if act]


def slot_acts(turn):
    """Return the informs and requests that a tracker would keep."""
    kept = (act for act in turn if act[2] not in ("none", "Choice", "NotBook", "Ref"))
    return {tuple(str(part).lower() for part in act) for act in kept}


def main(options):
    torch.set_num_threads(1)
    data = peer.start()
    peer.memoise_queries()
    os.environ["PPO_TUNER_DATA"] = str(data)
    world = open_world(data)
    nlu, misses = Nlu(world.dataset.offering(world.final_split, False)), []
    header("Policy", "Success in acts", "Success through sentences", "Clean success", "Act F1")
    for folder in options.models or [PRETRAINED]:
        policy, turns = PPO(), []
        policy.load(folder)
        in_acts, spoken = (
            summarise(peer.judge(policy, options.dialogues, *hearer, options.first_seed), ())
            for hearer in ((None, None), (nlu, turns))
        )
        pairs = [(slot_acts(turn["said"]), slot_acts(turn["heard"])) for turn in turns]
        both = sum(len(said & heard) for said, heard in pairs)
        f1 = 2 * both / sum(len(said) + len(heard) for said, heard in pairs)
        cells = (with_interval(summary, "success") for summary in (in_acts, spoken))
        row(folder.name, *cells, f"{spoken['clean_success']:.3f}", f"{f1:.3f}")
        misses += [turn for turn, (said, heard) in zip(turns, pairs, strict=True) if said != heard]
    if options.misses:
        options.misses.write_text("".join(f"{json.dumps(turn)}\n" for turn in misses))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=lambda text: Path(text).resolve())
    parser.add_argument("--dialogues", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--misses", type=lambda text: Path(text).resolve())
    main(parser.parse_args())
