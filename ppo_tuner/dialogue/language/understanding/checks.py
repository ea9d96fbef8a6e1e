"""Rules that overrule the network where the logs' labels are scarce, or would mislead a bot."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from ppo_tuner.dialogue.acts import DONT_CARE, Act
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue, Field
from ppo_tuner.dialogue.language.understanding.confidences import ANSWERED, FALLBACK, LIKELY
from ppo_tuner.dialogue.language.understanding.free_values import is_cued
from ppo_tuner.dialogue.language.understanding.known_values import PART, SYNONYM, WHOLE
from ppo_tuner.dialogue.language.understanding.limits import Wish
from ppo_tuner.dialogue.language.understanding.mentions import (
    INDIFFERENT,
    UNLISTED,
    WAIVER,
    Mention,
    hits_in,
)
from ppo_tuner.dialogue.language.understanding.proposals import Proposal
from ppo_tuner.dialogue.language.understanding.quantities import BARE
from ppo_tuner.dialogue.language.understanding.reading import Situation, strength
from ppo_tuner.dialogue.language.understanding.sentence import Sentence, phrase
from ppo_tuner.dialogue.language.understanding.thesaurus import thesaurus
from ppo_tuner.dialogue.language.understanding.tokens import (
    ASKING_WORDS,
    FUNCTION_WORDS,
    MARKS,
    stem,
)
from ppo_tuner.dialogue.slots import NUMBER, TEXT, TRUTH

_WAIVER = phrase(WAIVER)
_ANY = phrase(r"any|whatever|whichever")
_ENDS_A_WAIVER = frozenset(
    {".", ";", "!", "?", "but", "as", "so", "just", "though", "i", "we", "if", "please", "only"}
)
_LINKS = frozenset({"the", "or", "and", ",", "nor", "of"})
_AROUND_AN_ANSWER = MARKS | {"please", "thanks", "then", "ok"}
_FIRM = "written", "ordinal", "near", "weekday", "clock", "digits"  # forms of quantity
_AGE = re.compile(r"(?<! it)(?<! that) (?:is|s|am|are|aged?)$")
_LIKING = frozenset({"prefer", "preferably", "rather", "ideally", "actually", "make", "instead"})
_OF_IT = re.compile(r" of(?: the| this| that)?$")
_STRESS = re.compile(r" (?:is|be|than|prefer) an?$")
_CONTRAST = re.compile(r"(?:not|rather|instead) ")
_ABOUT_THE_ROW = re.compile(
    r" (?:(?:do|does|did) (?:it|they|that|this|the)|(?:is|are) (?:it|they|that|this)"
    r"|(?:me|know) (?:if|whether) (?:it|they|that|this|the))\b"
)
_IS_IT = re.compile(
    r"(?: (?:and|but|so|ok))? is (?:it|that|this)(?: 1)?(?: (?:suitable|good|ok))?"
    r"(?: (?:for|with|in|a|an|the))*"
)
# Neither "not raku" nor "is the building open?" asks for a row.
_NOT_WANTED = re.compile(
    r" (?:not|no|nothing|but|except|than|without|instead|hate)\b| (?:(?:is|are) the|your)$"
)


def plain_value(
    sentence: Sentence, asked: Sequence[Field], mentions: Sequence[Mention]
) -> Mention | None:
    """Return the whole turn as a value, if just one slot that was asked for can take it."""
    said = [at for at, word in enumerate(sentence.words) if word not in _AROUND_AN_ANSWER]
    whole = [
        each
        for each in mentions
        if each.field in asked
        and said
        and each.start <= said[0]
        and said[-1] < each.end
        and each.form not in (PART, UNLISTED, INDIFFERENT)
    ]
    listed = [
        m
        for m in whole
        if m.kind == NUMBER and m.field.slot.is_closed and float(m.value) in m.field.by_size
    ]
    fitting = listed or whole
    is_question = sentence.words[-1] == "?" and any(each.kind == TRUTH for each in whole)
    return fitting[0] if len({each.field for each in fitting}) == 1 and not is_question else None


def _scope(sentence: Sentence, start: int, end: int) -> list[int]:
    """Return the words that a waiver is about: those after it, or else those before it."""
    words, last, first = sentence.words, end, start
    while last < len(words) and words[last] not in _ENDS_A_WAIVER:
        last += 1
    while first and words[first - 1] not in _ENDS_A_WAIVER:
        first -= 1
    is_followed = end < last and words[end] not in (",", "and", "to", "at", "much")
    return [*range(start, last)] if is_followed else [*range(first, end)]


def _list_after(sentence: Sentence, end: int, spoken: Collection[int]) -> list[int]:
    """Return the slots' names that follow "any", as in "any day or time"."""
    last = end
    while last < len(sentence) and (
        last in spoken or (last > end and sentence.words[last] in _LINKS)
    ):
        last += 1
    return [*range(end, last)]


def waivers(sentence: Sentence, catalogue: Catalogue, valued: Collection[int]) -> list[Mention]:
    """Return the slots that the user names, and does not mind. `valued` has the values' words."""
    hits = {
        field: [
            hit
            for hit in own
            if sentence.words[hit.at] not in FUNCTION_WORDS
            or sentence.words[hit.at] in ASKING_WORDS
            if hit.at not in valued and sentence.stems[hit.at] not in catalogue.service.words
        ]
        for field, own in hits_in(sentence, catalogue.field_weights).items()
        if isinstance(field, Field) and field.is_settable
    }
    spoken = {hit.at for own in hits.values() for hit in own}
    scopes = [(*cue[:2], _scope(sentence, *cue[:2])) for cue in sentence.find(_WAIVER)]
    is_question = sentence.words[-1] == "?" or sentence.words[0] in ("is", "are", "do", "got")
    for start, end, _ in () if is_question else sentence.find(_ANY):
        scopes.append((start, end, _list_after(sentence, end, spoken)))
    found: dict[Field, Mention] = {}
    for start, end, scope in scopes:
        for at in sorted(spoken & {*scope}):
            # "Departure time" speaks more of the time than of the place.
            near = {
                field: strength([hit for hit in own if abs(hit.at - at) <= 1])
                for field, own in hits.items()
                if any(hit.at == at for hit in own)
            }
            field = max(near, key=near.__getitem__)
            if not (field.kind == TRUTH and sentence.words[start] == "any"):
                found[field] = Mention(start, end, field, INDIFFERENT, INDIFFERENT, DONT_CARE)
    return list(found.values())


def _is_of_its_type(situation: Situation, catalogue: Catalogue, mention: Mention) -> bool:
    """Say whether "a hotel" is a type of hotel here, and does not merely name the service."""
    sentence, (start, end) = situation.sentence, mention[:2]
    near = *sentence.stems[max(start - 4, 0) : start], *sentence.stems[end : end + 4]
    is_labelled = {*near} & {*mention.field.words} and not _OF_IT.search(sentence.before(start))
    is_stressed = _STRESS.search(sentence.before(start)) or _CONTRAST.match(sentence.after(end))
    is_all = len({*sentence.words} - FUNCTION_WORDS - MARKS - _LIKING) == 1
    is_all &= situation.service == catalogue.name and not {"also", "too", "need"} & {
        *sentence.words
    }
    return bool(is_labelled or is_stressed or is_all)


def is_meant(
    situation: Situation,
    catalogue: Catalogue,
    asked: Sequence[Field],
    waived: Sequence[Mention],
    mention: Mention,
) -> bool:
    """Say whether a mention that the network believes in stands."""
    sentence, field, (start, end) = situation.sentence, mention.field, mention[:2]
    is_waived = any(each.field is field for each in waived)
    if mention.kind == INDIFFERENT:
        return all(each.start != start for each in waived)
    if mention.kind == TRUTH:
        return not is_waived
    is_a_bare_price = (
        mention.kind == NUMBER and "~price" in field.senses and mention.form != "money"
    )
    if is_a_bare_price and sentence.before(start).endswith(" book"):
        return False  # "book 3 under Jones"
    around = *sentence.stems[max(start - 2, 0) : start], *sentence.stems[end : end + 1]
    is_labelled = bool({*around} & {*field.words})
    if mention.form == UNLISTED:
        # A stray word is not taken for one of a few known values, unless it can be nothing else.
        is_open = not field.slot.choices and (field in asked or sentence.is_capitalised(start))
        return not is_waived and (is_open or is_labelled or [*asked] == [field])
    if mention.form == BARE:  # "my son is 7"
        return is_labelled or field in asked or not _AGE.search(sentence.before(start))
    if is_a_bare_price:
        senses = sentence.senses[end] if end < len(sentence) else []
        return not {"~people", "~children"} & {*senses}  # "2 kids" is no price
    if not {*sentence.stems[start:end]} <= {*catalogue.service.words, *field.words}:
        return True
    return _is_of_its_type(situation, catalogue, mention) or (field in asked and not waived)


def questions_of_truth(
    situation: Situation, catalogue: Catalogue, mentions: Sequence[Mention]
) -> list[str]:
    """Return the slots of which the user asks, as in "Does it have parking?". That is no wish."""
    has_a_row = catalogue.is_table and any(a.kind in ("offer", "inform") for a in situation.after)

    def is_asked(mention: Mention) -> bool:
        before, traits = situation.sentence.before(mention.start), mention.field.traits
        if mention.kind == TEXT and has_a_row and "fact" in traits and "name" not in traits:
            return mention.form != UNLISTED and bool(_IS_IT.fullmatch(before))
        return mention.kind == TRUTH and bool(_ABOUT_THE_ROW.search(before))

    return [each.field.name for each in mentions if situation.service and is_asked(each)]


def as_denied(sentence: Sentence, wish: Wish) -> Wish:
    """The logs take "not too expensive" for cheap. Leave the "not" to exclude what it denies."""
    mention = wish.mention
    is_denial = mention.form == SYNONYM and sentence.words[mention.start] == "not"
    if not (is_denial and mention.field.is_wish):
        return wish
    word = sentence.words[mention.end - 1]
    for value in mention.field.slot.spellings.values():
        if word in (value.lower(), *thesaurus().synonyms.get(stem(value.lower()), ())):
            return wish._replace(mention=mention._replace(start=mention.end - 1, value=value))
    return wish


def lone_name(situation: Situation, catalogue: Catalogue, common: Collection[str]) -> list[Act]:
    """Return the one row of whose name the sentence has an uncommon word, as in "raku please"."""
    words = situation.sentence.words
    named = {
        Act("inform", catalogue.name, match.slot, match.value, FALLBACK)
        for match in situation.matches(catalogue)
        if match.form == PART
        and not match.rivals
        and "name" in catalogue.by_name[match.slot].traits
        and any(word not in common for word in words[match.start : match.end])
        and situation.sentence.stems[match.start] not in catalogue.service.words
        and not any(situation.sentence.senses[match.start : match.end])
        and not _NOT_WANTED.search(situation.sentence.before(match.start))
    }
    return [*named] if len(named) == 1 else []


def without_twins(likely: Sequence[tuple[Proposal, float]]) -> list[Act]:
    """Of two requests that rest on the same words, only the likelier stands. It comes first."""
    return [
        proposal.act._replace(confidence=chance)
        for nth, (proposal, chance) in enumerate(likely)
        if not (proposal.places and any(proposal.places <= each.places for each, _ in likely[:nth]))
    ]


def plain_to_see(situation: Situation, catalogue: Catalogue, weighed: Sequence[Wish]) -> list[Wish]:
    """Return the known values that leave no doubt: a row's name, or a place after "from"."""
    sentence, told = situation.sentence, {act.value for act in situation.after}

    def is_plain(mention: Mention) -> bool:
        if tuple(sentence.stems[mention.start : mention.end]) == catalogue.service.words:
            return _is_of_its_type(situation, catalogue, mention)
        if "name" in mention.field.traits:  # the logs leave out one that a question is about
            return mention.end - mention.start > 1 and mention.value not in told
        return is_cued(sentence, mention.field, mention.start)

    own = (w for w in weighed if w.mention.form == WHOLE and is_plain(w.mention))
    return [wish._replace(confidence=max(wish.confidence, ANSWERED)) for wish in own]


def unclaimed(weighed: Sequence[Wish]) -> list[Wish]:
    """Return the dates and times that the network doubts, though one slot alone fits."""
    claimed = {wish.mention.start for wish in weighed if wish.confidence > LIKELY}
    firm = [w for w in weighed if w.mention.form in _FIRM and w.mention.start not in claimed]
    takers = Counter(wish.mention.start for wish in firm)
    return [w._replace(confidence=FALLBACK) for w in firm if takers[w.mention.start] == 1]
