"""Answers questions about the database as ConvLab-2's own vectoriser does, in its text format."""

from ppo_tuner.dialogue.compiled import entry
from ppo_tuner.dialogue.convlab.basic.text_tracker import BeliefState, TextActs, code_belief
from ppo_tuner.dialogue.convlab.simulator.codec import code_label
from ppo_tuner.dialogue.data.multiwoz import database
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.values import EMPTY, FIRST_REF, Lexicon

_count_matches, _next_match = entry(database.count_matches), entry(database.next_match)


class Lookup:
    """The rows that match the latest belief state of one dialogue."""

    def __init__(self, db: database.Database, lexicon: Lexicon) -> None:
        self._db, self._lexicon = db, lexicon
        self._topic, self._belief = o.NO_DOMAIN, code_belief(lexicon, {})

    def follow(self, user: TextActs, belief_state: BeliefState) -> None:
        """Take the belief state, and from the user's turn the domain that booking acts mean."""
        self._belief = code_belief(self._lexicon, belief_state)
        for intent, domain, _, _ in user:
            label = code_label(intent, domain, "none")
            if label and o.SEARCHED >> label[0] & 1:
                self._topic = label[0]

    def count(self, domain: str) -> int:
        code = o.DOMAIN_NAMES.index(domain)
        return _count_matches(self._db, code, self._belief[code])

    def value(self, label: tuple[str, str, str], nth: int) -> str:
        """Return the value for an act's intent, domain and slot, from the nth matching row."""
        if not (codes := code_label(*label)):
            return str(nth)
        domain, intent, slot = codes
        if domain == o.BOOKING:
            if self._topic == o.NO_DOMAIN:
                return str(nth)
            domain = self._topic
            slot = o.DURATION if (domain, slot) == (o.TRAIN, o.TIME) else slot
        if intent in (o.NO_OFFER, o.NO_BOOK):
            return self._lexicon.text(self._belief[domain, slot])
        if slot == o.CHOICE:
            return str(self.count(o.DOMAIN_NAMES[domain]))
        row = database.NO_ROW
        for _ in range(nth):
            row = _next_match(self._db, domain, self._belief[domain], row)
            if row == database.NO_ROW:
                return "none"
        if slot == o.REF and domain != o.ATTRACTION:
            return self._lexicon.text(FIRST_REF + row)
        value = database.cell(self._db, domain, row, slot)
        return "none" if value == EMPTY else self._lexicon.text(value)
