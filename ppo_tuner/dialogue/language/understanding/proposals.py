"""Every act that a sentence may hold about one service, each with the features that describe it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.language.understanding.catalogue import Named
from ppo_tuner.dialogue.language.understanding.mentions import (
    INDIFFERENT,
    Hit,
    Mention,
    hits_in,
)
from ppo_tuner.dialogue.language.understanding.network import RELATIONS
from ppo_tuner.dialogue.language.understanding.reading import (
    LOOSE,
    Reading,
    Situation,
    described,
    neighbours,
    step,
    strength,
)
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS, MARKS
from ppo_tuner.dialogue.language.understanding.value_features import value_features
from ppo_tuner.dialogue.slots import TRUTH

FLAGS = (
    "affirm", "negate", "affirm_intent", "negate_intent", "select", "request_alts", "thank_you",
    "goodbye",
)  # fmt: skip


class Proposal(NamedTuple):
    """An act that a sentence may hold."""

    act: Act
    features: list[str]
    mention: Mention | None = None
    places: frozenset[int] = frozenset()  # of the words that speak of a request's slot


def _turn_features(situation: Situation, shapes: Sequence[str]) -> list[str]:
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
    """Lists the acts of one reading."""

    def __init__(self, reading: Reading) -> None:
        self._reading, situation = reading, reading.situation
        kinds = " ".join(sorted({act.kind for act in situation.after}))
        is_new = situation.service != reading.catalogue.name
        self._context = [f"after just {kinds}", f"service new {is_new} {situation.service is None}"]

    def turn(self) -> list[str]:
        shapes = list(self._reading.shapes)
        for (
            field,
            hits,
        ) in self._reading.hits.items():  # "vegetarian options" asks for no other option
            places = {hit.at for hit in hits if hit.term in field.words}
            for at in places & {place + side for place in places for side in (-1, 1)}:
                shapes[at] = "<slot>"
        squeezed = [s for at, s in enumerate(shapes) if s[0] != "<" or shapes[at - 1 : at] != [s]]
        return _turn_features(self._reading.situation, squeezed) + self._context

    def proposals(self) -> list[Proposal]:
        service = self._reading.catalogue.name
        flags = [
            Proposal(Act(flag), [flag + "?", *(f"{flag} {each}" for each in self._context)])
            for flag in FLAGS
        ]
        informs = [
            Proposal(
                Act("inform", service, each.field.name, each.value),
                [*value_features(self._reading, each)],
                each,
            )
            for each in self._reading.mentions
        ]
        return [*flags, *self._intents(), *self._requests(), *informs]

    def _spoken_of(self, named: Named, hits: Mapping[Named, Sequence[Hit]]) -> Iterator[str]:
        """Describe how the sentence speaks of a slot or an intent, beside its rivals."""
        own, reading = hits.get(named, ()), self._reading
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
        yield f"by word {reading.sentence.stems[best.at]}"
        # Whether a word that speaks of it speaks better of a rival, or of the service.
        rivals = [hit for k, theirs in hits.items() if k is not named for hit in theirs]
        others = max((hit.weight for hit in rivals if hit.at == best.at), default=0)
        yield f"word shared {step(others - best.weight, -0.3, -0.01, 0.01)}"
        is_of_service, is_in_value = best.at in reading.of_service, best.at in reading.in_values
        yield f"word of service {is_of_service} value {is_in_value}"
        yield f"word is {'name' if best.term[0] != '~' else 'kin'} {best.term in named.hints}"
        yield f"function word {reading.sentence.words[best.at] in FUNCTION_WORDS}"
        shapes = reading.with_slot(own)
        yield from (f"hit {each}" for each in neighbours(shapes, best.at, best.at + 1))
        clause = reading.sentence.clause(best.at)
        yield f"clause {' '.join(shapes[clause.start : clause.start + 2])}"
        yield f"clause ends {''.join(reading.sentence.words[clause.stop : clause.stop + 1])}"

    def _intents(self) -> Iterator[Proposal]:
        catalogue = self._reading.catalogue
        hits = hits_in(self._reading.sentence, catalogue.intent_weights)
        for intent in catalogue.intents:
            alike = sum(other.traits == intent.traits for other in catalogue.intents)
            offered = [
                act.value == intent.name
                for act in self._reading.after
                if act.kind == "offer_intent"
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
        for field in self._reading.catalogue.fields:
            said = sorted({act.kind for act in self._reading.after if act.slot == field.name})
            own = [m for m in self._reading.mentions if m.field is field and m.kind != INDIFFERENT]
            features = [
                "request?",
                *described(field),
                *self._spoken_of(field, self._reading.hits),
                f"system did {said}",
                f"has value {any(m.form not in LOOSE and m.kind != TRUTH for m in own)}",
            ]
            places = frozenset(hit.at for hit in self._reading.hits.get(field, ()))
            yield Proposal(
                Act("request", self._reading.catalogue.name, field.name), features, None, places
            )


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
