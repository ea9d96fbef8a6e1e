"""Pairs what a sentence mentions with the slots that could take it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple

from ppo_tuner.dialogue.acts import DONT_CARE
from ppo_tuner.dialogue.dates import read_date
from ppo_tuner.dialogue.language.understanding.catalogue import (
    WEEKDAY,
    Catalogue,
    Field,
    Named,
    Weights,
)
from ppo_tuner.dialogue.language.understanding.known_values import PART, Match
from ppo_tuner.dialogue.language.understanding.quantities import WEEKDAYS, Quantity
from ppo_tuner.dialogue.language.understanding.sentence import Sentence, phrase
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS, stem
from ppo_tuner.dialogue.slots import DATE, MOMENT, NUMBER, TEXT, TIME, TRUTH
from ppo_tuner.dialogue.values import DAY, magnitude
from ppo_tuner.dialogue.wishes import EQUAL, Condition

UNLISTED, INDIFFERENT = "unlisted", "indifferent"  # forms of mention

_TAKERS = {DATE: (DATE, MOMENT, WEEKDAY), TIME: (TIME, MOMENT), NUMBER: (NUMBER,)}
_CARE = r"mind|care|matter|fuss\w*|bother\w*|picky|important|particular"
# These waive whichever slots their clause speaks of.
WAIVER = (
    rf"(?:(?:do|does|would|am|is) )?not (?:\S+ ){{0,2}}?(?:{_CARE}|an issue|a concern)"
    r"|no (?:\S+ )?(?:preferences?|limit|matter|difference|object|issue|particular|specific)"
    r"|(?:do )?not have (?:a|any) (?:\S+ ){0,2}?(?:preferences?|in mind)"
    r"|up to you|flexible|irrelevant|regardless|all the same|i am easy|unimportant"
)
_INDIFFERENCE = phrase(
    rf"{WAIVER}|what ?ever|when ?ever|wherever|whichever|whoever|either|you (?:choose|pick|decide)"
    r"|any(?:thing|where|time|one|body)?|surprise me"
)
_DENIAL = re.compile(r" (?:no|not|without|non|never|skip)(?: (?!but|and|with|pay)\S+){0,4}$")
_DENIED_AFTER = re.compile(r"(?:\S+ )?(?:(?:is|are) )?(?:no $|not |unnecessary )")
_LAST_LATE_HOUR = 7  # "at 7" is in the evening, and "at 8" in the morning, unless a column knows


class Hit(NamedTuple):
    """A word of the sentence that speaks of a slot, an intent or a service."""

    at: int
    term: str
    weight: float


class Mention(NamedTuple):
    """Some tokens as a value of one field."""

    start: int
    end: int
    field: Field
    kind: str  # of the value
    form: str  # how it was said
    value: str
    stretch: tuple[Condition, ...] = ()
    share: float = 1.0
    rivals: int = 0


def hits_in(sentence: Sentence, weights: Weights) -> dict[Named, list[Hit]]:
    hits: dict[Named, list[Hit]] = {}
    for at, own in enumerate(sentence.stems):
        joined = stem("".join(sentence.words[at : at + 2]))  # "round trip" speaks of `roundtrip`
        for term in dict.fromkeys((own, joined, *sentence.senses[at])):
            for named, weight in weights.by_term.get(term, ()):
                hits.setdefault(named, []).append(Hit(at, term, weight))
    return hits


def _date(field: Field, text: str, today: date) -> str:
    """A date that cannot be, or could be two, is left as it is, for the bot to ask about."""
    if field.kind == WEEKDAY:
        days = read_date(text, today)
        name = WEEKDAYS[days[0].day.weekday()] if days else text
        return next(iter(field.slot.read(name, today)), name)
    days_read = field.reader.read(text, today)
    return days_read[0] if len(days_read) == 1 else text


def _time(field: Field, quantity: Quantity) -> str:
    """Settle whether "7" or "7:30" is before noon: by the column's times, or else by custom."""
    if not (late := quantity.other):
        return quantity.value
    early = quantity.value

    def distance(time: str) -> int:
        return min(
            (abs(int(magnitude(time) % DAY) // 60 - hour) for hour in field.hours), default=0
        )

    if distance(early) != distance(late):
        return min(early, late, key=distance)
    travels = {"~origin", "~destination"} & {*field.senses} and quantity.form == "digits"
    return late if int(early[:2]) <= _LAST_LATE_HOUR and not travels else early


def _of_quantity(field: Field, quantity: Quantity, today: date) -> Mention | None:
    start, end, kind, form, value, _, stretch = quantity
    if kind == DATE:
        value = _date(field, value, today)
        if field.kind == WEEKDAY and any(each.operator != EQUAL for each in stretch):
            return None
        stretch = tuple(each._replace(value=_date(field, each.value, today)) for each in stretch)
    elif kind == TIME:
        value = _time(field, quantity)
    elif field.slot.is_a_count and form in ("decimal", "money"):
        return None
    else:
        value = field.by_size.get(float(value), value)
    is_usable = field.takes_limits or (field.is_wish and field.kind == WEEKDAY)
    return (
        Mention(start, end, field, kind, form, value, stretch) if is_usable or not stretch else None
    )


def _truths(sentence: Sentence, field: Field, hits: Sequence[Hit]) -> Iterator[Mention]:
    """To speak of a slot that takes yes or no is to want it, unless that is denied."""
    if places := sorted({hit.at for hit in hits if sentence.words[hit.at] not in FUNCTION_WORDS}):
        best = max(places, key=lambda at: max(hit.weight for hit in hits if hit.at == at))
        start = best - 1 if best - 1 in places else best
        end = best + 2 if best + 1 in places else best + 1
        is_denied = _DENIAL.search(sentence.before(start)) or _DENIED_AFTER.match(
            sentence.after(end)
        )
        value = field.slot.by_truth.get(not is_denied, "no" if is_denied else "yes")
        yield Mention(start, end, field, TRUTH, "denied" if is_denied else "named", value)


def _unlisted_spans(
    sentence: Sentence, taken: Collection[int], common: Collection[str]
) -> Iterator[tuple[int, int]]:
    """Yield the runs of words that could be a name: rare ones, or those with capitals."""

    def is_name(at: int) -> bool:
        word = sentence.words[at]
        is_rare = word not in common and word not in FUNCTION_WORDS and not sentence.senses[at]
        return word[0].isalpha() and at not in taken and (is_rare or sentence.is_capitalised(at))

    for is_run, run in groupby(range(len(sentence)), is_name):
        if is_run:
            places = list(run)
            yield places[0], places[-1] + 1


def mentions_in(
    sentence: Sentence,
    catalogue: Catalogue,
    matches: Sequence[Match],
    quantities: Sequence[Quantity],
    hits: Mapping[Named, Sequence[Hit]],
    common: Collection[str],
    today: date,
) -> list[Mention]:
    fields = [field for field in catalogue.fields if field.is_settable]
    found = [
        Mention(
            m.start, m.end, catalogue.by_name[m.slot], TEXT, m.form, m.value, (), m.share, m.rivals
        )
        for m in matches
    ]
    for quantity in quantities:
        takers = (field for field in fields if field.kind in _TAKERS[quantity.kind])
        found += filter(None, (_of_quantity(field, quantity, today) for field in takers))
    spans: list[Match | Quantity] = [*(m for m in matches if m.form != PART), *quantities]
    taken = {at for span in spans for at in range(span.start, span.end)}
    unlisted = list(_unlisted_spans(sentence, taken, common))
    indifferences = list(sentence.find(_INDIFFERENCE))[:3]
    for field in fields:
        own = hits.get(field, ())
        if field.kind == TRUTH:
            alone = [hit for hit in own if len(catalogue.field_weights.by_term[hit.term]) == 1]
            found += _truths(sentence, field, alone)
        if field.kind == TEXT and not field.slot.is_closed:
            found += [
                Mention(start, end, field, TEXT, UNLISTED, sentence.typed(start, end))
                for start, end in unlisted
            ]
        if field.kind == NUMBER:  # "a ticket"
            ones = {
                hit.at - 1 for hit in own if hit.at and sentence.words[hit.at - 1] in ("a", "an")
            }
            found += [Mention(at, at + 1, field, NUMBER, "article", "1") for at in sorted(ones)]
        found += [
            Mention(start, end, field, INDIFFERENT, INDIFFERENT, DONT_CARE)
            for start, end, _ in indifferences
        ]
    return found
