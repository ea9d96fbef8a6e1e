"""Every act that a sentence may hold about one service, each with the features that describe it."""

from bisect import bisect
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue, Field, Named
from ppo_tuner.dialogue.language.understanding.known_values import PART, WHOLE, Match
from ppo_tuner.dialogue.language.understanding.mentions import (
    INDIFFERENT,
    UNLISTED,
    Hit,
    Mention,
    hits_in,
    mentions_in,
)
from ppo_tuner.dialogue.language.understanding.network import RELATIONS
from ppo_tuner.dialogue.language.understanding.quantities import BARE, Quantity
from ppo_tuner.dialogue.language.understanding.sentence import Sentence
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS, MARKS
from ppo_tuner.dialogue.slots import NUMBER, TEXT, TIME, TRUTH
from ppo_tuner.dialogue.values import folded

FLAGS = (
    "affirm", "negate", "affirm_intent", "negate_intent", "select", "request_alts", "thank_you",
    "goodbye",
)  # fmt: skip
_LOOSE = PART, UNLISTED  # forms of mention
_MOST_MENTIONS = 120  # the network's work grows with their square


class Proposal(NamedTuple):
    """An act that a sentence may hold."""

    act: Act
    features: list[str]
    mention: Mention | None = None
    places: frozenset[int] = frozenset()  # of the words that speak of a request's slot


class Situation(NamedTuple):
    """A sentence, and what was known when it came."""

    sentence: Sentence
    quantities: Sequence[Quantity]
    after: Sequence[Act]  # the system's last turn
    service: str | None  # under discussion
    today: date
    service_words: Collection[str]  # the stems by which all services are named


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


def turn_features(situation: Situation, shapes: Sequence[str]) -> list[str]:
    sentence, kinds = situation.sentence, sorted({act.kind for act in situation.after})
    padded = ["<s>", *shapes, "</s>"]
    words = [word for word in padded if word not in MARKS]
    features = [
        *shapes,
        *(f"{first} {second}" for first, second in pairwise(words)),
        *(f"opens {word}" for mark, word in zip(padded, shapes, strict=False) if mark in MARKS),
        *(sense for senses in sentence.senses for sense in senses),
        f"length {step(len(words), 4, 5, 7, 10, 14, 20, 28)}",
    ]
    return [*dict.fromkeys(features), *(f"after {kind}" for kind in kinds)]


class Proposer:
    """Reads one sentence as if it were about one service."""

    def __init__(
        self,
        situation: Situation,
        catalogue: Catalogue,
        matches: Sequence[Match],
        common: Collection[str],
    ) -> None:
        self._sentence = sentence = situation.sentence
        self._situation, self._catalogue, self._common = situation, catalogue, common
        self._hits = hits_in(sentence, catalogue.field_weights)
        self._mentions = mentions_in(
            sentence, catalogue, matches, situation.quantities, self._hits, common, situation.today
        )[:_MOST_MENTIONS]
        self._after = [act for act in situation.after if act.service in (None, catalogue.name)]
        # The sentence without its values, which would tie the network to a domain.
        self._shapes, self._in_values = list(sentence.stems), set[int]()
        spans: list[tuple[Quantity | Match, str]]
        spans = [(each, f"<{each.kind}>") for each in situation.quantities if each.form != BARE]
        spans += [(each, "<text>") for each in matches if each.form == WHOLE]
        for span, shape in spans:
            if span.form != "one" and not span.form.startswith("implied"):
                self._shapes[span.start : span.end] = [shape] * (span.end - span.start)
                self._in_values.update(range(span.start, span.end))
        service_hits = hits_in(sentence, catalogue.service_weights).get(catalogue.service, ())
        self._of_service = {hit.at for hit in service_hits if hit.term in catalogue.service.words}
        kinds = " ".join(sorted({act.kind for act in situation.after}))
        is_new = situation.service != catalogue.name
        self._context = [f"after just {kinds}", f"service new {is_new} {situation.service is None}"]

    def turn(self) -> list[str]:
        shapes = list(self._shapes)
        for field, hits in self._hits.items():  # "vegetarian options" asks for no other option
            places = {hit.at for hit in hits if hit.term in field.words}
            for at in places & {place + side for place in places for side in (-1, 1)}:
                shapes[at] = "<slot>"
        squeezed = [s for at, s in enumerate(shapes) if s[0] != "<" or shapes[at - 1 : at] != [s]]
        return turn_features(self._situation, squeezed) + self._context

    def proposals(self) -> list[Proposal]:
        service = self._catalogue.name
        flags = [
            Proposal(Act(flag), [flag + "?", *(f"{flag} {each}" for each in self._context)])
            for flag in FLAGS
        ]
        informs = [
            Proposal(
                Act("inform", service, each.field.name, each.value), [*self._inform(each)], each
            )
            for each in self._mentions
        ]
        return [*flags, *self._intents(), *self._requests(), *informs]

    def _spoken_of(self, named: Named, hits: Mapping[Named, Sequence[Hit]]) -> Iterator[str]:
        """Describe how the sentence speaks of a slot or an intent, beside its rivals."""
        own = hits.get(named, ())
        score = strength(own)
        rival = max((strength(theirs) for k, theirs in hits.items() if k is not named), default=0)
        yield f"hit {step(score, 0.01, 0.4, 0.6, 0.8, 1.1, 1.6)}"
        yield f"lead {bool(own)} {step(score - rival, -0.6, -0.25, -0.01, 0.01, 0.25, 0.6)}"
        if not own:
            return
        terms = {hit.term for hit in own}
        said = sum(word in terms for word in named.words)
        yield f"words said {min(said, 2)} left {min(len(named.words) - said, 2)}"
        yield from (f"by {term}" for term in sorted(terms) if term[0] == "~")
        best = max(own, key=lambda hit: (hit.weight, hit.at))
        yield f"by word {self._sentence.stems[best.at]}"
        # Whether a word that speaks of it speaks better of a rival, or of the service.
        rivals = [hit for k, theirs in hits.items() if k is not named for hit in theirs]
        others = max((hit.weight for hit in rivals if hit.at == best.at), default=0)
        yield f"word shared {step(others - best.weight, -0.3, -0.01, 0.01)}"
        yield f"word of service {best.at in self._of_service} value {best.at in self._in_values}"
        yield f"word is {'name' if best.term[0] != '~' else 'kin'} {best.term in named.hints}"
        yield f"function word {self._sentence.words[best.at] in FUNCTION_WORDS}"
        shapes = self._with_slot(own)
        yield from (f"hit {each}" for each in neighbours(shapes, best.at, best.at + 1))
        clause = self._sentence.clause(best.at)
        yield f"clause {' '.join(shapes[clause.start : clause.start + 2])}"
        yield f"clause ends {''.join(self._sentence.words[clause.stop : clause.stop + 1])}"

    def _with_slot(self, hits: Sequence[Hit]) -> list[str]:
        shapes = list(self._shapes)
        for hit in hits:
            if self._sentence.words[hit.at] not in FUNCTION_WORDS and hit.at not in self._in_values:
                shapes[hit.at] = "<slot>"
        return shapes

    def _intents(self) -> Iterator[Proposal]:
        catalogue = self._catalogue
        hits = hits_in(self._sentence, catalogue.intent_weights)
        for intent in catalogue.intents:
            alike = sum(other.traits == intent.traits for other in catalogue.intents)
            offered = [
                act.value == intent.name for act in self._after if act.kind == "offer_intent"
            ]
            features = [
                "intent?",
                *described(intent),
                *self._spoken_of(intent, hits),
                *(f"{intent.traits[0]} {each}" for each in self._context),
                f"intents alike {min(alike, 2)} of {min(len(catalogue.intents), 3)}",
                f"offered {offered[:1]}",
            ]
            yield Proposal(Act("inform_intent", catalogue.name, value=intent.name), features)

    def _requests(self) -> Iterator[Proposal]:
        for field in self._catalogue.fields:
            said = sorted({act.kind for act in self._after if act.slot == field.name})
            own = [m for m in self._mentions if m.field is field and m.kind != INDIFFERENT]
            features = [
                "request?",
                *described(field),
                *self._spoken_of(field, self._hits),
                f"system did {said}",
                f"has value {any(m.form not in _LOOSE and m.kind != TRUTH for m in own)}",
            ]
            places = frozenset(hit.at for hit in self._hits.get(field, ()))
            yield Proposal(Act("request", self._catalogue.name, field.name), features, None, places)

    def _inform(self, mention: Mention) -> Iterator[str]:
        sentence, field, (start, end) = self._sentence, mention.field, mention[:2]
        yield from ("inform?", f"{mention.kind} as {mention.form}", *described(field))
        yield from neighbours(self._with_slot(self._hits.get(field, ())), start, end)
        for name, places in ("before", range(start - 3, start)), ("behind", range(end, end + 2)):
            near = (at for at in places if 0 <= at < len(sentence))
            yield from dict.fromkeys(f"{name} {s}" for at in near for s in sentence.senses[at])
        yield from self._nearness(mention)
        yield from self._as_an_answer(mention)
        yield from self._place(mention)
        yield from self._beside_its_rivals(mention)
        words = sentence.words[start:end]
        if mention.kind == NUMBER:
            yield from self._size(field, float(mention.value))
        elif mention.kind == TIME and field.hours:
            yield f"{mention.form} known hour {int(mention.value[:2]) in field.hours}"
        elif mention.kind == INDIFFERENT:
            yield from (f"cue {word}" for word in words)
        elif mention.kind == TEXT:
            is_common = all(word in self._common for word in words)
            yield f"{mention.form} of {min(len(words), 3)}, common {is_common}"
            yield f"capital {sentence.is_capitalised(start)} {not sentence.text[1:].islower()}"
            yield f"mended {any(token.is_mended for token in sentence.tokens[start:end])}"
            yield f"share {step(mention.share, 0.3, 0.45, 0.6, 0.99)} of {min(mention.rivals, 3)}"
            yield f"of service {start in self._of_service}"
            yield from (f"value {word}" for word in words[:3])

    def _size(self, field: Field, number: float) -> Iterator[str]:
        yield f"size {step(number, 1, 2, 5.01, 10, 25, 100, 1900, 2100)}"
        if field.extent:
            least, most = field.extent
            is_near = least / 2 <= number <= most * 3
            yield f"fits {least <= number <= most} near {is_near} closed {field.slot.is_closed}"

    def _takers(self, mention: Mention) -> set[Field]:
        """Return the fields that could take its words at least as well."""
        same = (each for each in self._mentions if each.start == mention.start)
        return {m.field for m in same if m.form not in _LOOSE or mention.form in _LOOSE}

    def _beside_its_rivals(self, mention: Mention) -> Iterator[str]:
        """Of `account` and `other_account`, the second needs a word that speaks of it."""
        field, rivals = mention.field, self._takers(mention) - {mention.field}
        if not rivals:
            return

        def is_singled_out(own: Field, others: Collection[Field]) -> bool:
            shared = {term for each in others for term in (*each.words, *each.senses)}
            return any(hit.term not in shared for hit in self._hits.get(own, ()))

        said = is_singled_out(field, rivals), any(is_singled_out(r, [field]) for r in rivals)
        shortest = min(len(rival.words) for rival in rivals)
        needs = [sum("needed" in trait for trait in each.traits) for each in (field, *rivals)]
        yield f"singled out {said} words {step(len(field.words) - shortest, 0, 1)}"
        yield f"singled out {said} needed {step(needs[0] - max(needs[1:]), 0, 1)}"

    def _nearness(self, mention: Mention) -> Iterator[str]:
        """Describe the words near a value that speak of its slot, and of that slot's rivals."""

        def pull(hit: Hit) -> float:
            gap = max(mention.start - hit.at, hit.at - mention.end + 1)
            return float(hit.weight / gap**0.7) if gap > 0 else 0

        def best(field: Field) -> float:
            return max(map(pull, self._hits.get(field, ())), default=0)

        rivals = self._takers(mention) - {mention.field}
        lead = best(mention.field) - max(map(best, rivals), default=0)
        yield f"pull {step(best(mention.field), 0.01, 0.15, 0.25, 0.4, 0.55, 0.8)}"
        yield f"pull lead {bool(rivals)} {step(lead, -0.4, -0.15, -0.01, 0.01, 0.15, 0.4)}"
        for hit in self._hits.get(mention.field, ()):
            offset = hit.at - mention.start if hit.at < mention.end else hit.at - mention.end + 1
            if abs(offset) <= 5:
                yield f"slot at {offset} {hit.term[0] == '~'} {step(hit.weight, 0.45, 0.65)}"

    def _as_an_answer(self, mention: Mention) -> Iterator[str]:
        asked = {act.slot for act in self._after if act.kind == "request"}
        takers = {field.name for field in self._takers(mention)}
        is_asked = mention.field.name in asked
        yield f"asked {is_asked} of {min(len(asked), 2)}, takers {min(len(takers & asked), 2)}"
        yield f"asked {is_asked} {mention.kind} {mention.form}"
        for act in self._after:
            if act.value and act.slot == mention.field.name:
                yield f"{act.kind} same {folded(act.value) == folded(mention.value)}"
            elif act.value and act.slot and folded(act.value) == folded(mention.value):
                yield "said of another slot"

    def _place(self, mention: Mention) -> Iterator[str]:
        """The first of two dates tends to be for the first of two slots."""
        alike = [m for m in self._mentions if m.kind == mention.kind and m.form not in _LOOSE]
        starts = sorted({m.start for m in alike if m.field is mention.field} | {mention.start})
        takers = {m.field for m in alike if m.start == mention.start} | {mention.field}
        fields = [field for field in self._catalogue.fields if field in takers]
        nth = min(starts.index(mention.start), 2), min(len(starts), 3)
        yield f"value {nth} slot {min(fields.index(mention.field), 2), min(len(fields), 3)}"
        around = (m for m in self._mentions if m.start <= mention.start and mention.end <= m.end)
        longer = {m.form for m in around if m.end - m.start > mention.end - mention.start}
        yield from (f"within {form}" for form in sorted(longer))
        rest = sum(word not in MARKS for word in self._sentence.words) - (
            mention.end - mention.start
        )
        yield f"rest {step(rest, 1, 2, 4)}"


def relations(proposals: Sequence[Proposal]) -> np.ndarray:
    """Return [relation, proposal, proposal]: who shares words, a slot or kind, or the turn."""
    spans = np.array([each.mention[:2] if each.mention else (0, 0) for each in proposals])
    groups = np.array([each.act.slot or each.act.kind for each in proposals])
    related = np.ones((RELATIONS, len(proposals), len(proposals)), np.float32)
    related[0] = (spans[:, None, 0] < spans[:, 1]) & (spans[:, 0] < spans[:, None, 1])
    asks = np.array([each.act.kind == "request" for each in proposals])
    related[0] += asks[:, None] & asks
    related[1] = groups[:, None] == groups
    return np.asarray(related * (1 - np.eye(len(proposals), dtype=np.float32)))
