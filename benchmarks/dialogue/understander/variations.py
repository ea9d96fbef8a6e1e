"""Varies people's turns, which the logs have well spelt and always in their place."""

import string

from benchmarks.dialogue.understander.turns import SLOT_KINDS

_ANSWERS = {"affirm", "negate", "affirm_intent", "negate_intent", "select", "thank_you"}


def _typo(random, word):
    at = random.randrange(1, len(word) - 1)
    slips = "", word[at] * 2, random.choice(string.ascii_lowercase)
    if random.random() < 0.4:
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    return word[:at] + random.choice(slips) + word[at + 1 :]


def restyled(random, turn):
    """Return a turn perhaps in lower case, without its punctuation, or with typos."""
    text = turn.text.lower() if random.random() < 0.3 else turn.text
    if random.random() < 0.2:
        text = " ".join(word.strip(".,!?") for word in text.replace("'", "").split())
    if random.random() < 0.12:
        may_slip = (
            (w, w.isalpha() and len(w) > 3 and random.random() < 0.15) for w in text.split()
        )
        text = " ".join(_typo(random, word) if slips else word for word, slips in may_slip)
    return turn._replace(text=text)


def moved(random, turn, dialogue):
    """Return a turn behind another of the system's turns, if it answered nothing where it stood."""
    asked = {act.slot for act in turn.after if act.kind in ("request", "confirm")}
    kinds = {kind for kind, _, _ in turn.acts}
    if asked or kinds & _ANSWERS or not kinds & SLOT_KINDS:
        return turn
    others = [each.after for each in dialogue if each.previous == turn.previous and each.after]
    after = random.choice([*others, []])
    return turn._replace(after=after, labelled=turn.labelled - {"inform_intent", "request_alts"})
