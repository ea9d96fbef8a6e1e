"""One sentence beside one service, and the parts of which features are made."""

from bisect import bisect
from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue, Named
from ppo_tuner.dialogue.language.understanding.known_values import PART, WHOLE, Match
from ppo_tuner.dialogue.language.understanding.mentions import (
    UNLISTED,
    Hit,
    hits_in,
    mentions_in,
)
from ppo_tuner.dialogue.language.understanding.quantities import BARE, Quantity
from ppo_tuner.dialogue.language.understanding.sentence import Sentence
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS

LOOSE = PART, UNLISTED  # forms of mention
_MOST_MENTIONS = 120  # the network's work grows with their square


class Situation(NamedTuple):
    """A sentence, and what was known when it came."""

    sentence: Sentence
    quantities: Sequence[Quantity]
    after: Sequence[Act]  # the system's last turn
    service: str | None  # under discussion
    today: date
    service_words: Collection[str]  # the stems by which all services are named
    matched: dict[Catalogue, list[Match]]  # what `matches` has found so far

    def matches(self, catalogue: Catalogue) -> list[Match]:
        """Return a service's known values in the sentence."""
        if catalogue not in self.matched:
            self.matched[catalogue] = catalogue.values.matches(self.sentence)
        return self.matched[catalogue]


def step(value: float, *edges: float) -> int:
    """Return how many of the edges a value has reached."""
    return bisect(edges, value)


def described(named: Named) -> list[str]:
    return [
        *(f"is {trait}" for trait in named.traits),
        *(f"named {term}" for term in (*named.words, *named.senses)),
    ]


def strength(hits: Sequence[Hit]) -> float:
    """Each word of the sentence counts once, and so does each term."""
    best: dict[int, Hit] = {}
    for hit in sorted(hits, key=lambda hit: hit.weight):
        best[hit.at] = hit
    return sum({hit.term: hit.weight for hit in best.values()}.values())


def neighbours(shapes: Sequence[str], start: int, end: int) -> list[str]:
    """Describe the words around some."""
    left = [*(["<s>"] * 3), *shapes[max(start - 6, 0) : start]]
    right = [*shapes[end : end + 4], "</s>", "</s>"]
    return [
        f"-1 {left[-1]}", f"-2 {left[-2]}", f"-3 {left[-3]}", f"-21 {left[-2]} {left[-1]}",
        f"+1 {right[0]}", f"+2 {right[1]}", f"+12 {right[0]} {right[1]}",
        *(f"< {word}" for word in left[3:-1]), *(f"> {word}" for word in right[1:-2]),
    ]  # fmt: skip


class Reading:
    """A sentence as if it were about one service."""

    def __init__(self, situation: Situation, catalogue: Catalogue, common: Collection[str]) -> None:
        self.sentence = sentence = situation.sentence
        matches = situation.matches(catalogue)
        self.situation, self.catalogue, self.common = situation, catalogue, common
        self.hits = hits_in(sentence, catalogue.field_weights)
        self.mentions = mentions_in(
            sentence, catalogue, matches, situation.quantities, self.hits, common, situation.today
        )[:_MOST_MENTIONS]
        self.after = [act for act in situation.after if act.service in (None, catalogue.name)]
        # The sentence without its values, which would tie the network to a domain.
        self.shapes, self.in_values = list(sentence.stems), set[int]()
        spans: list[tuple[Quantity | Match, str]]
        spans = [(each, f"<{each.kind}>") for each in situation.quantities if each.form != BARE]
        spans += [(each, "<text>") for each in matches if each.form == WHOLE]
        for span, shape in spans:
            if span.form != "one" and not span.form.startswith("implied"):
                self.shapes[span.start : span.end] = [shape] * (span.end - span.start)
                self.in_values.update(range(span.start, span.end))
        service_hits = hits_in(sentence, catalogue.service_weights).get(catalogue.service, ())
        self.of_service = {hit.at for hit in service_hits if hit.term in catalogue.service.words}

    def with_slot(self, hits: Sequence[Hit]) -> list[str]:
        """Return the shapes, with one mark for the words that speak of a slot."""
        shapes = list(self.shapes)
        for hit in hits:
            if self.sentence.words[hit.at] not in FUNCTION_WORDS and hit.at not in self.in_values:
                shapes[hit.at] = "<slot>"
        return shapes
