"""Describes how well a sentence fits each service, so that the network can choose among them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue, Named, Weights
from ppo_tuner.dialogue.language.understanding.known_values import PART, Match
from ppo_tuner.dialogue.language.understanding.mentions import Hit, hits_in
from ppo_tuner.dialogue.language.understanding.proposals import Proposal
from ppo_tuner.dialogue.language.understanding.reading import (
    Situation,
    described,
    neighbours,
    step,
    strength,
)
from ppo_tuner.dialogue.language.understanding.sentence import Sentence
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS

SERVICE = "service"  # the kind of these proposals
_OF_AN_ACT, _OF_ITS_NAME, _OF_STAYING = 4.0, 3.0, 2.5  # what each adds to a service's log odds
# "A taxi from the hotel" is not about hotels.
_AS_A_PLACE = re.compile(r" (?:from|to|at|as|near|by|between|leave|leaving|visit) (?:the|my|our)$")


def _is_a_place(sentence: Sentence, at: int) -> bool:
    is_a_station = sentence.words[at + 1 : at + 2] == ["station"]
    is_a_station &= bool({"from", "to", "at"} & {*sentence.words[max(at - 5, 0) : at]})
    return is_a_station or bool(_AS_A_PLACE.search(sentence.before(at)))


def merit(situation: Situation, catalogue: Catalogue, belief: float, acts: Sequence[Act]) -> float:
    """Return a service's log odds, from the network's belief in it and the acts that it finds."""
    sentence = situation.sentence
    spoken = {field.name for field in hits_in(sentence, catalogue.field_weights)}
    explained = {
        act.slot: act.confidence
        for act in acts
        if act.kind == "inform" or (act.kind == "request" and act.slot in spoken)
    }
    is_named = any(
        own in catalogue.service.words and not _is_a_place(sentence, at)
        for at, own in enumerate(sentence.stems)
    )
    return (
        math.log(belief / (1 - belief))
        + _OF_AN_ACT * sum(explained.values())
        + _OF_ITS_NAME * is_named
        + _OF_STAYING * (catalogue.name == situation.service)
    )


def _evidence(name: str, places: Mapping[str, set[int]], current: str | None) -> Iterator[str]:
    """Describe the words that a service accounts for: alone, and beyond the current one."""
    own, shares = places[name], Counter(at for each in places.values() for at in each)
    yield f"{min(len(own), 3)}"
    yield f"alone {min(sum(shares[at] == 1 for at in own), 3)}"
    yield f"lacks {min(len(shares) - len(own), 3)}"
    yield f"behind {min(max(map(len, places.values())) - len(own), 2)}"
    if current in places:
        theirs = places[str(current)]
        yield f"beyond {min(len(own - theirs), 2)} short {min(len(theirs - own), 2)}"


def service_proposals(
    situation: Situation,
    matches: Mapping[Catalogue, Sequence[Match]],
    weights: Weights,
    common: Collection[str],
) -> list[Proposal]:
    sentence, current = situation.sentence, situation.service
    hits: dict[Named, list[Hit]] = {}
    as_places: set[Named] = set()
    for named, own_hits in hits_in(sentence, weights).items():
        hits[named] = [hit for hit in own_hits if not _is_a_place(sentence, hit.at)]
        if len(hits[named]) < len(own_hits):
            as_places.add(named)
    telling = {at for at, word in enumerate(sentence.words) if word not in FUNCTION_WORDS}
    places: dict[str, dict[str, set[int]]] = {
        "values": {},
        "rare values": {},
        "slots": {},
        "name": {},
    }
    for catalogue, own in matches.items():
        said = {at for m in own if m.form != PART or m.share >= 0.5 for at in range(m.start, m.end)}
        spoken = hits_in(sentence, catalogue.field_weights).values()
        places["values"][catalogue.name] = said & telling
        places["rare values"][catalogue.name] = {a for a in said if sentence.words[a] not in common}
        places["slots"][catalogue.name] = {hit.at for each in spoken for hit in each} & telling
        places["name"][catalogue.name] = {hit.at for hit in hits.get(catalogue.service, ())}
    strengths = {each: strength(hits.get(each.service, ())) for each in matches}
    kinds = sorted({act.kind for act in situation.after})
    proposals = []
    for catalogue in matches:
        role = "none" if current is None else "current" if current == catalogue.name else "other"
        # A user has turned to another service only if something says so.
        beyond = (own[catalogue.name] - own.get(str(current), set()) for own in places.values())
        if role == "other" and current in places["name"] and not any(beyond):
            continue
        rival = max((s for other, s in strengths.items() if other is not catalogue), default=0)
        own_hits, lead = hits.get(catalogue.service, []), strengths[catalogue] - rival
        features = [
            "service?",
            f"service {role}",
            f"service {role} as a place {catalogue.service in as_places}",
            *(f"service {role} after {kind}" for kind in kinds),
            *(f"service {each}" for each in described(catalogue.service)),
            f"service {role} hit {step(strengths[catalogue], 0.01, 0.4, 0.6, 0.8, 1.1, 1.6)}",
            f"service {role} lead {step(lead, -0.6, -0.25, -0.01, 0.01, 0.25, 0.6)}",
            *(
                f"service {what} {each}"
                for what, own_places in places.items()
                for each in _evidence(catalogue.name, own_places, current)
            ),
        ]
        kinds_taken = {field.kind for field in catalogue.fields if field.is_settable}
        features += [
            f"service {role} takes {each.kind} {each.form}"
            for each in situation.quantities
            if each.kind in kinds_taken
        ]
        if own_hits:
            at = max(own_hits, key=lambda hit: hit.weight).at
            features += [f"service {each}" for each in neighbours(sentence.stems, at, at + 1)]
            features.append(f"service by name {sentence.stems[at] in catalogue.service.words}")
        proposals.append(Proposal(Act(SERVICE, catalogue.name), features))
    return proposals
