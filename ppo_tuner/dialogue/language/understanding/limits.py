"""Reads the words by which a value becomes a limit, an exclusion or one of several."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ppo_tuner.dialogue.language.understanding.mentions import INDIFFERENT, Mention
from ppo_tuner.dialogue.language.understanding.quantities import BARE
from ppo_tuner.dialogue.language.understanding.sentence import Sentence
from ppo_tuner.dialogue.slots import DATE, NUMBER, TIME, TRUTH
from ppo_tuner.dialogue.wishes import AT_LEAST, AT_MOST, EQUAL, OTHER

_GAP = r"(?: (?:about|around|say|of|is|at|on|the|a|be|like|to))*$"
_BEFORE = {
    AT_MOST: r"(?:less|fewer|cheaper|lower|earlier|sooner|smaller|lighter|shorter) than|under|below"
    r"|at (?:the )?most|up ?to|max|maximum|within|before|by|until|till|budget|limit|latest"
    r"|prior to",
    AT_LEAST: r"(?:more|higher|later|better|greater|bigger|larger|heavier|longer|dearer) than|over"
    r"|above|at least|min|minimum|after|since|earliest|upwards|exceed\w*|past|beyond",
}
_AFTER = {
    AT_MOST: r"(?:or|and) (?:less|fewer|under|below|lower|cheaper|lighter|earlier|before|sooner)"
    r"|at (?:the )?(?:very )?(?:most|latest)|(?:is (?:my|the|our) )?(?:max|maximum|limit)|tops",
    AT_LEAST: r"(?:or|and) (?:more|over|above|higher|better|later|after|up)|onwards?|upwards|plus"
    r"|at (?:the )?(?:very )?(?:least|earliest)|min|minimum|\+",
}
_LEADS = {operator: re.compile(rf" (?:{cue}){_GAP}") for operator, cue in _BEFORE.items()}
# What follows the cue would otherwise be a limit of its own: "a class at 6 and under 20".
_TAILS = {
    operator: re.compile(rf"(?:[a-z]+ ){{0,2}}?(?:{cue}) (?!than |[\d£$€])")
    for operator, cue in _AFTER.items()
}
_FLIPPED = {AT_MOST: AT_LEAST, AT_LEAST: AT_MOST}
_DENIAL = re.compile(
    r" (?:not|nothing|never|neither|nor|except|excluding|exclude|avoid|avoiding|without|besides"
    r"|hate|dislike|skip|(?:any|every)\w*(?: \w+){0,2} but|(?:other|rather) than|apart from)"
    r"(?: (?!(?:but|and|mind|care|sure|know|matter|just|only|so|though)\b)\S+){0,4}$"
)
_SIDE = re.compile(r" (before|after)(?: the)?$")
_BARE_NO = re.compile(r" no$")
_DENIED_AFTER = re.compile(
    r"(?:of us (?:can|will) not|(?:does|do|will|would) not (?:work|suit|do)"
    r"|is (?:no good|out|not (?:good|possible|for))) "
)
_REJECTS = re.compile(r"(?:instead of|rather than)(?: \S+){0,2}$")
_LIST = re.compile(
    r"(?:, )?(?:(?:or|nor|and) )?(?:(?:maybe|else|perhaps|on|in|at|the|a|an|with) )*"
)
_RANGE = re.compile(r"(?:[a-z]+ )?(?:and|to|-|till|until|through) (?:the )?")


class Wish(NamedTuple):
    """A mention that was accepted."""

    mention: Mention
    confidence: float
    operator: str | None = None


def _is_denied(before: str, after: str, is_first_word: bool) -> bool:
    """An opening "no" answers the system, and denies nothing that follows it."""
    is_denied = _DENIAL.search(before) or _DENIED_AFTER.match(after)
    return bool(is_denied or (_BARE_NO.search(before) and not is_first_word))


def _own_operator(sentence: Sentence, mention: Mention, since: int) -> str | None:
    """`since` is where the value before it ends, whose words are not this one's."""
    first = max(since, sentence.clause(mention.start).start)
    before = "".join(f" {word}" for word in sentence.words[first : mention.start])
    after = sentence.after(mention.end)
    if mention.kind in (TRUTH, INDIFFERENT):
        return None
    if mention.stretch:
        side = _SIDE.search(before)
        if side and not _DENIAL.search(before):
            return AT_MOST if side[1] == "before" else AT_LEAST
    elif mention.kind in (DATE, TIME, NUMBER):
        for operator, lead in _LEADS.items():
            if found := lead.search(before):
                rest = before[: found.start()]
                is_away = rest.endswith((" away", " busy", " working", " unavailable"))
                is_denied = (
                    is_away or _DENIAL.search(rest) or (rest.endswith(" no") and "than" in found[0])
                )
                return _FLIPPED[operator] if is_denied else operator
        for operator, tail in _TAILS.items():
            if tail.match(after):
                return operator
        if mention.kind != NUMBER and before.endswith(" from") and after.startswith("on "):
            return AT_LEAST
        if mention.kind == TIME and before.endswith(" from"):
            return AT_LEAST
    return OTHER if _is_denied(before, after, mention.start == 1) else None


def _in_order(first: Mention, last: Mention) -> tuple[Mention, Mention]:
    """Move a bare hour across noon, as "from 10 to 2" needs."""

    def moved(mention: Mention, hours: int) -> Mention:
        return mention._replace(value=f"{int(mention.value[:2]) + hours:02}{mention.value[2:]}")

    if last.form == BARE and last.value < "12":
        last = moved(last, 12)
    if first.form == BARE and first.value > max(last.value, "13"):
        first = moved(first, -12)
    return first, last


def _joined(sentence: Sentence, earlier: Wish, wish: Wish) -> list[Wish]:
    """Return two values of one slot as they stand together, or else the likelier."""
    first, second = earlier.mention, wish.mention
    between = "".join(f"{word} " for word in sentence.words[first.end : second.start])
    is_range = _RANGE.fullmatch(between) and first.kind in (DATE, TIME, NUMBER)
    opens_range = "between" in sentence.words[max(first.start - 2, 0) : first.start]
    if is_range and first.field.takes_limits and (opens_range or "and " not in between):
        if first.kind == TIME and first.value > second.value:
            first, second = _in_order(first, second)
        return [Wish(first, earlier.confidence, AT_LEAST), Wish(second, wish.confidence, AT_MOST)]
    # "Not red, blue" corrects, and "not red, blue or green" lists.
    goes_on = between != ", " or sentence.words[second.end : second.end + 1] in (["or"], ["nor"])
    if wish.operator is None and between and goes_on and _LIST.fullmatch(between):
        return [earlier, wish._replace(operator=OTHER if earlier.operator == OTHER else None)]
    if earlier.operator or wish.operator or " or " in f" {between}" or between == ", ":
        return [earlier, wish]
    return [max(wish, earlier, key=lambda each: round(each.confidence, 1))]


def stated_by(sentence: Sentence, wish: Wish) -> list[tuple[str | None, str]]:
    """Return the operators and values that a wish comes to. "After Friday" leaves Friday out."""
    mention, operator = wish.mention, wish.operator
    values = [each.value for each in mention.stretch] or [mention.value]
    before = sentence.before(mention.start)
    if operator in _FLIPPED:
        edge = min(values) if operator == AT_MOST else max(values)
        is_beyond = mention.kind == DATE and _SIDE.search(before) and not _DENIAL.search(before)
        return [(operator, edge), (OTHER, edge)] if is_beyond else [(operator, edge)]
    if operator is None and mention.stretch:
        return [(None if own == EQUAL else own, value) for own, value in mention.stretch]
    limits = [each for each in mention.stretch if each.operator != EQUAL]
    if limits:  # only "not in the morning" has a complement that is one range
        return [] if limits[1:] else [(_FLIPPED[limits[0].operator], limits[0].value)]
    return [(operator, value) for value in values]


def with_operators(sentence: Sentence, accepted: Sequence[Wish]) -> list[Wish]:
    """Return the wishes in order, as far as their slots can take them."""
    wishes: list[Wish] = []
    since = 0
    for wish in sorted(accepted, key=lambda each: each.mention.start):
        mention, field = wish.mention, wish.mention.field
        wish = wish._replace(operator=_own_operator(sentence, mention, min(since, mention.start)))
        since = mention.end
        if _REJECTS.search(sentence.before(mention.start)):
            continue
        own = [w for w in wishes if w.mention.field is field and w.mention.kind == mention.kind]
        if own:
            wishes.remove(own[-1])
        wishes += _joined(sentence, own[-1], wish) if own else [wish]
    wanted = {wish.mention.field for wish in wishes if wish.operator is None}
    kept = []
    for wish in wishes:
        field = wish.mention.field
        if wish.operator == OTHER and (not field.is_wish or field in wanted):
            continue
        is_limit = wish.operator in _FLIPPED
        kept.append(wish._replace(operator=None) if is_limit and not field.takes_limits else wish)
    return kept
