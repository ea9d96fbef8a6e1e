"""Settles which values a sentence gives, from those that the network and the rules have found."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.language.understanding import free_values
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue, Field
from ppo_tuner.dialogue.language.understanding.checks import (
    as_denied,
    is_meant,
    plain_to_see,
    plain_value,
    unclaimed,
    waivers,
)
from ppo_tuner.dialogue.language.understanding.confidences import ANSWERED, LIKELY, PLAIN, SURE
from ppo_tuner.dialogue.language.understanding.limits import Wish, stated_by, with_operators
from ppo_tuner.dialogue.language.understanding.mentions import INDIFFERENT, UNLISTED, Mention
from ppo_tuner.dialogue.language.understanding.quantities import BARE, Quantity
from ppo_tuner.dialogue.language.understanding.reading import Situation
from ppo_tuner.dialogue.language.understanding.sentence import Sentence
from ppo_tuner.dialogue.slots import DATE, MOMENT, NUMBER, TEXT, TIME, TRUTH

_CORRECTION = re.compile(r"(?:no|nope|actually|sorry) (?:, )?(?:it (?:s|is) )?\S+(?: \.)?$")


def _places(spans: Iterable[Mention | Quantity]) -> set[int]:
    return {at for span in spans for at in range(span.start, span.end)}


def _spoken_of(situation: Situation, catalogue: Catalogue, kind: str) -> list[Field]:
    own = (a for a in situation.after if a.kind == kind and a.service in (None, catalogue.name))
    return [catalogue.by_name[act.slot] for act in own if act.slot in catalogue.by_name]


def _is_an_open_detail(field: Field) -> bool:
    return field.is_settable and field.kind == TEXT and not (field.is_wish or field.slot.is_closed)


def _without_clashes(likely: Sequence[Wish], told: Sequence[Mention]) -> list[Wish]:
    """Each word gives one value. "Any time after six" is a limit, and waives nothing."""
    kept: list[Wish] = []
    for wish in sorted(likely, key=lambda each: each.mention.kind == INDIFFERENT):
        mention = wish.mention
        values = [*told, *(each.mention for each in kept if each.mention.kind != INDIFFERENT)]
        if mention.kind == INDIFFERENT:
            clashes = any(each.mention.field is mention.field for each in kept)
        else:
            clashes = bool(_places([mention]) & _places(values))
        if not clashes and all(each.field is not mention.field for each in told):
            kept.append(wish)
    return kept


def _as_acts(sentence: Sentence, service: str, wishes: Sequence[Wish]) -> Iterator[Act]:
    def only(kind: str, field: Field) -> Wish | None:
        own = [w for w in wishes if w.mention.field is field and w.mention.kind == kind]
        is_plain = len(own) == 1 and not (own[0].operator or own[0].mention.stretch)
        return own[0] if is_plain else None

    for wish in wishes:
        mention, field = wish.mention, wish.mention.field
        act = Act("inform", service, field.name, confidence=wish.confidence)
        if field.kind == MOMENT and only(DATE, field) and (time := only(TIME, field)):
            if mention.kind == DATE:
                yield act._replace(value=f"{mention.value} {time.mention.value}")
        else:
            for operator, value in stated_by(sentence, wish):
                yield act._replace(value=value, operator=operator)


def informs_of(
    situation: Situation, catalogue: Catalogue, weighed: Sequence[Wish], common: Collection[str]
) -> list[Act]:
    """`weighed` has every mention with the network's belief in it, the likeliest first."""
    sentence, asked = situation.sentence, _spoken_of(situation, catalogue, "request")
    if catalogue.is_table:
        weighed = [as_denied(sentence, wish) for wish in weighed]
    if answer := plain_value(sentence, asked, [wish.mention for wish in weighed]):
        return [*_as_acts(sentence, catalogue.name, [Wish(answer, PLAIN)])]
    dated = _places(q for q in situation.quantities if q.kind != NUMBER and q.form != BARE)
    told = free_values.told_values(sentence, catalogue, dated, common)
    likely = [wish for wish in weighed if wish.confidence > LIKELY]
    if catalogue.is_table:
        likely = [*plain_to_see(situation, catalogue, weighed), *likely, *unclaimed(weighed)]
    valued = _places(w.mention for w in likely if w.mention.kind not in (INDIFFERENT, TRUTH))
    waived = waivers(sentence, catalogue, valued)
    likely = [
        *(w for w in likely if is_meant(situation, catalogue, asked, waived, w.mention)),
        *(Wish(mention, SURE) for mention in waived),
    ]
    free = [f for f in asked if free_values.is_free(f) and all(m.field is not f for m in told)]

    def is_for_the_rules(mention: Mention) -> bool:
        """Asked for a surname, a user who says "West" does not mean the area."""
        if mention.form == UNLISTED:
            return bool(free) or free_values.is_a_person(mention.field)
        is_all = len(sentence) <= mention.end - mention.start + 1
        return bool(free) and mention.kind == TEXT and mention.field not in asked and is_all

    wishes = _without_clashes([w for w in likely if not is_for_the_rules(w.mention)], told)
    if not (asked or wishes or told) and _CORRECTION.match(sentence.line):
        confirmed = filter(free_values.is_free, _spoken_of(situation, catalogue, "confirm"))
        is_name = sentence.is_capitalised(len(sentence) - 1 - sentence.line.endswith("."))
        free = [field for field in confirmed if is_name and free_values.is_a_person(field)]
    taken = _places([*told, *(wish.mention for wish in wishes)])
    answered = free_values.answered_values(sentence, free, taken, common) if free else []
    given_fields = {each.field for each in (*told, *answered, *(w.mention for w in wishes))}
    places = [f for f in catalogue.fields if _is_an_open_detail(f) and f not in given_fields]
    others = {*situation.service_words} - {*catalogue.service.words}
    taken |= _places(answered)
    answered += free_values.unlisted_places(sentence, places, taken, others, common)
    given = [*(Wish(each, SURE) for each in told), *(Wish(each, ANSWERED) for each in answered)]
    return [*_as_acts(sentence, catalogue.name, [*with_operators(sentence, wishes), *given])]
