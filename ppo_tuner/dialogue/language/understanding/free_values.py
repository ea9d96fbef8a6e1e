"""Finds values that no table lists: surnames, phone numbers, references and the like."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue, Field
from ppo_tuner.dialogue.language.understanding.mentions import UNLISTED, Mention
from ppo_tuner.dialogue.language.understanding.sentence import Sentence, phrase
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS, MARKS, stem
from ppo_tuner.dialogue.slots import EMAIL, NUMBER, PHONE, TEXT

_FORMS = {
    EMAIL: re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+"),
    PHONE: re.compile(
        r"(?<![\w/.:-])(?!\d{4}-\d\d-\d\d|\d\d?-\d\d?-\d{4})"
        r"\+?\(?\d(?:[ ()-]{0,2}\d){6,16}(?![\w/:])"
    ),
}
_SENSES = {EMAIL: "~email", PHONE: "~phone"}
# One of ours, or whatever has a digit and is introduced as one.
_REFERENCE = re.compile(
    r"(?i:\b(?:reference|ref|(?:booking|confirmation|reservation)(?= ))\b"
    r"(?:[ .:#]+(?:number|no|code|id|is|was)\b)*)[ :#]*"
    r"(?P<told>(?=[\w-]*\d)(?=[A-Za-z]|\d{4})(?![\d-]{10}\b)[\w-]{2,})(?![:/])"
    r"|\b(?P<ours>(?=[A-Z]*[2-9])[2-9A-HJ-NP-Z]{10}|(?=[a-z]*[2-9])[2-9a-hj-np-z]{10})\b"
    r"|(?i:\b(?:reference|ref|booking|cancel|change)\b.{0,12}?)\b(?P<letters>[A-HJ-NP-Z]{10})\b"
)
_ONE = (
    r"adult|grown up|kid|child|teen|teenager|daughter|son|friend|mate|other|colleague|boy|girl|baby"
    r"|toddler|wife|husband|partner|girlfriend|boyfriend|mum|mom|dad|sister|brother"
)
_MEMBER = (
    rf"(?:me|myself|i(?= and| [.,]|$)|(?:(?:my|our) )?(\d\d?) (?:(?:{_ONE})s?|children)"
    rf"|(?:my|our|an?) (?:{_ONE}))"
)
_PARTY = phrase(rf"{_MEMBER}(?: (?:, and|and|plus|with|[+,]) {_MEMBER})+")
_ONE_MEMBER = phrase(_MEMBER)
_PERSON = re.compile(r"(sur|last|first|full|famili|your|custom|guest|contact)?nam?e?|surnam")
_INTRODUCTION = re.compile(
    r" (?:(?:sur)?name(?: (?:s|is|of|will be|would be|should be|to))?|under|call me|mrs?|ms|miss)$"
)
_MAY_INTRODUCE = re.compile(r" (?:i am|this is|we are the)$")
_LINKS = (
    r"(?: (?:number|no|id|code|point|place|location|address))?"
    r"(?: (?:s|is|of|at|from|to|(?:will|would|should) be))?"
)
_BY_SENSE = {
    "~origin": re.compile(
        r" (?:from|leave|leaving|depart|departing|(?:am|are|be) at"
        r"|(?:pick|collect)\w*(?: \w+)?(?: up)? (?:at|outside|in|on))$"
    ),
    "~destination": re.compile(
        r" (?:(?<!close )(?<!next )to|(?:drop|arriv)\w*(?: \w+)?(?: off)? at|leaving for)$"
    ),
}
# What people say around a value, and never as one.
_PADDING = FUNCTION_WORDS | frozenset(
    """actually again another back book booking bye call called cancel change cheers details down
    else fine goodbye good great hello help hey hi hmm huh idk dunno skip
    instead know later make mean mind mr mrs
    ms name never nevermind next none nope nothing number oh other pardon put rather reservation
    right say sorry spelled spelt stop sure surname tell think uh um under use wait wrong
    yep""".split()  # noqa: SIM905
)
_AROUND_A_VALUE = frozenset(
    {"it", "s", "is", "that", "please", "thanks", "and", "just", "no", "the", "at", "from"}
)
_QUESTION = re.compile(r"(?:what|why|how|when|where|which|who|do|does|is|are|can|could) ")
_LONGEST = 5  # words


def is_free(field: Field) -> bool:
    return field.is_settable and field.kind == TEXT and not field.slot.spellings


def is_a_person(field: Field) -> bool:
    return bool(_PERSON.fullmatch("".join(field.words))) or "surnam" in field.words


def _at(sentence: Sentence, field: Field, first: int, last: int) -> Mention:
    """Return the mention of some characters."""
    places = [
        at for at, token in enumerate(sentence.tokens) if first < token.end and token.start < last
    ]
    return Mention(places[0], places[-1] + 1, field, TEXT, UNLISTED, sentence.text[first:last])


def reference_in(text: str) -> re.Match[str] | None:
    return _REFERENCE.search(text)


def _by_form(sentence: Sentence, catalogue: Catalogue) -> Iterator[Mention]:
    if found := reference_in(sentence.text):
        field = catalogue.by_name.get(REFERENCE)
        if field and not (found["ours"] or "").isdigit():
            yield _at(sentence, field, *found.span(str(found.lastgroup)))
    for kind, form in _FORMS.items():
        takers = (
            f
            for f in catalogue.fields
            if f.kind == kind or (is_free(f) and _SENSES[kind] in f.senses)
        )
        field = next((each for each in takers if each.is_settable), None)
        if field and (found := form.search(sentence.text)):
            yield _at(sentence, field, *found.span())


def _looks_like_a_name(sentence: Sentence, at: int, common: Collection[str]) -> bool:
    is_rare = sentence.words[at] not in common and not sentence.senses[at]
    return is_rare or sentence.is_capitalised(at)


def _is_a_name_too(sentence: Sentence, at: int) -> bool:
    is_name = sentence.words[at] in ("will", "may", "do", "so", "he", "an")
    is_code = sentence.text[sentence.tokens[at].end :].startswith("-")  # such as A-48213
    return is_code or (is_name and (sentence.is_capitalised(at) or len(sentence) == 1))


def _is_introduced(sentence: Sentence, field: Field, at: int, common: Collection[str]) -> bool:
    before, word = sentence.before(at), sentence.words[at]
    is_name = _looks_like_a_name(sentence, at, common)
    is_told = _INTRODUCTION.search(before) and (is_name or not before.endswith("under"))
    is_told = is_told or (_MAY_INTRODUCE.search(before) and sentence.is_capitalised(at))
    if is_a_person(field) or (is_told and "~member" in field.senses):
        return word[0].isalpha() and bool(is_told)
    stems = "".join(f" {stem(each)}" for each in before.split())
    if any(
        re.search(rf" {re.escape(own)}\w*{_LINKS}$", t)
        for own in field.words
        for t in (before, stems)
    ):
        return True
    return is_name and any(_BY_SENSE[s].search(before) for s in field.senses if s in _BY_SENSE)


def _run_end(
    sentence: Sentence, start: int, taken: Collection[int], common: Collection[str]
) -> int:
    """A value goes on while its words are written together, have capitals or are uncommon."""
    end, tokens = start + 1, sentence.tokens
    while end < min(len(sentence), start + _LONGEST) and sentence.words[end] not in MARKS:
        word = sentence.words[end]
        is_attached = " " not in sentence.text[tokens[end - 1].end : tokens[end].start]
        is_alike = (
            sentence.is_capitalised(end) or not sentence.is_capitalised(start) or word not in common
        )
        if not is_attached and (
            word in _PADDING or end in taken or not is_alike or word[0].isdigit()
        ):
            break
        end += 1
    return end


def _party_in(sentence: Sentence, catalogue: Catalogue) -> list[Mention]:
    """Add up "2 adults and a child", if one slot counts them all."""
    counts = [
        field
        for field in catalogue.fields
        if field.is_settable and field.kind == NUMBER and {"~people", "~children"} & {*field.senses}
    ]
    for start, end, found in sentence.find(_PARTY) if len(counts) == 1 else ():
        total = sum(int(member[1] or 1) for member in _ONE_MEMBER.finditer(found[0]))
        return [Mention(start, end, counts[0], NUMBER, UNLISTED, str(total))]
    return []


def told_values(
    sentence: Sentence, catalogue: Catalogue, dated: Collection[int], common: Collection[str]
) -> list[Mention]:
    """Return those that their form or the words before them give away."""
    found = [*_by_form(sentence, catalogue), *_party_in(sentence, catalogue)]
    for field in filter(is_free, catalogue.fields):
        taken = {*dated, *(at for each in found for at in range(each.start, each.end))}
        starts = (
            at
            for at, word in enumerate(sentence.words)
            if (word not in _PADDING or _is_a_name_too(sentence, at))
            and word not in MARKS
            and at not in taken
            and stem(word) not in field.words
            and _is_introduced(sentence, field, at, common)
        )
        if all(each.field is not field for each in found) and (start := next(starts, None)):
            end = _run_end(sentence, start, taken, common)
            found.append(Mention(start, end, field, TEXT, UNLISTED, sentence.typed(start, end)))
    return found


def is_cued(sentence: Sentence, field: Field, at: int) -> bool:
    """Say whether a place follows "from" or "to", as its slot needs."""
    cues = (_BY_SENSE[sense] for sense in field.senses if sense in _BY_SENSE)
    return any(cue.search(sentence.before(at)) for cue in cues)


def unlisted_places(
    sentence: Sentence,
    fields: Sequence[Field],
    taken: Collection[int],
    services: Collection[str],
    common: Collection[str],
) -> list[Mention]:
    """Find where a ride goes, if that is no known value: "from the hotel to Elm Road"."""
    found = {}
    for field in fields:
        for at in range(1, len(sentence)):
            first = at - 1 if sentence.words[at - 1] in ("the", "my") else at
            is_place = _looks_like_a_name(sentence, at, common) and sentence.words[at][0].isalpha()
            is_place |= first < at and sentence.stems[at] in services
            is_new = at not in taken and sentence.words[at] not in _PADDING and field not in found
            if is_place and is_new and is_cued(sentence, field, first):
                end = _run_end(sentence, at, taken, common)
                found[field] = Mention(
                    first, end, field, TEXT, UNLISTED, sentence.typed(first, end)
                )
    return list(found.values())


def answered_values(
    sentence: Sentence, asked: Sequence[Field], taken: Collection[int], common: Collection[str]
) -> list[Mention]:
    """Return what is left of an answer, as the values of the free slots that were asked for."""
    own = {word for field in asked for word in field.words}
    words = sentence.words

    def is_left(at: int) -> bool:
        is_padding = words[at] in _PADDING and not _is_a_name_too(sentence, at)
        return not (is_padding or words[at] in MARKS or at in taken or sentence.stems[at] in own)

    def is_a_value(run: list[int]) -> bool:
        """An everyday word is one only if it stands alone, as "Brown" may."""
        rest = [words[at] for at in sentence.clause(run[0]) if at not in run and at not in taken]
        before = sentence.before(run[0])
        is_question = _QUESTION.match(f"{before.lstrip()} ")
        is_name = any(_looks_like_a_name(sentence, at, common) for at in run)
        is_unit = run[0] - 1 in taken and sentence.senses[run[0]]  # as in "1 adult"
        is_alone = set(rest) <= _AROUND_A_VALUE and len(run) <= 2 and not is_unit
        is_count = words[run[0]].isdigit() and sentence.typed(run[0], run[-1] + 1).isalpha()
        is_no_answer = is_question or is_count or before.endswith(" not")
        return len(run) <= _LONGEST and not is_no_answer and (is_name or is_alone)

    runs = (list(run) for is_run, run in groupby(range(len(sentence)), is_left) if is_run)
    if len(values := [*filter(is_a_value, runs)]) > len(asked):
        return []
    found, fields = [], list(asked)
    for run in values:
        text = sentence.typed(run[0], run[-1] + 1)
        is_a_thing = re.search(r"\d", text) or words[run[0] - 1 : run[0]] == ["the"]
        if fitting := [field for field in fields if not (is_a_thing and is_a_person(field))]:
            fields.remove(field := max(fitting, key=is_a_person))
            found.append(Mention(run[0], run[-1] + 1, field, TEXT, UNLISTED, text))
    return found
