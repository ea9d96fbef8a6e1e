"""Finds what the logs have no label for: greetings, comparisons, and wishes to amend or cancel."""

import re
from collections.abc import Sequence

from ppo_tuner.dialogue.acts import AMEND, CANCEL, UNKNOWN, Act
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue
from ppo_tuner.dialogue.language.understanding.confidences import ANSWERED, SURE
from ppo_tuner.dialogue.language.understanding.sentence import Sentence, phrase
from ppo_tuner.dialogue.wishes import AT_LEAST, AT_MOST, OTHER

_BOOKING = r"(?:booking|reservation|appointment|order)s?"
_GREETING = re.compile(
    r"(?:hi+|hello|hey|hiya|howdy|greetings|good (?:morning|afternoon|evening))\b"
)
_FAREWELL = re.compile(r"\b(good ?)?bye+\b|(^|[.,!] *)see (you|ya)\b[^?]*$", re.IGNORECASE)
_CHEAPER = phrase(
    r"(?:cheaper|less expensive)(?! than)|(?<!not )too (?:expensive|pricey|dear|much)"
)
_EARLIER = phrase(r"(?:earlier|sooner)(?! than| the)|too late")
_LATER = phrase(r"(?:\S*thing|any|a|1) later(?! than)|^later(?: please)?(?: \?)?$|too early")
_COMPARATIVES = (
    (_CHEAPER, "~price", AT_MOST),
    (_EARLIER, "~time", AT_MOST),
    (_LATER, "~time", AT_LEAST),
)
_CANCEL = phrase(
    r"cancel(?:l?ed|l?ing|lation)?|call (?:\S+ ){0,2}off|unbook"
    rf"|(?:delete|remove|drop|scrap|undo|withdraw|void) (?:\S+ ){{0,2}}{_BOOKING}"
    r"|(?:can not|will not be able to) (?:make it|come|attend)(?: any ?more| after all)?"
    r"(?= [.!,]|$)"
    rf"|(?:no longer|do not) (?:need|want) (?:the|my|that|our) {_BOOKING}"
)
_AMEND = phrase(r"change|amend|modify|alter|update|edit|adjust|reschedule|move|switch")
_MADE_BOOKING = phrase(rf"(?:my|our|the|an?) (?:\S+ ){{0,2}}{_BOOKING}|(?:i|we) (?:\S+ )?booked")
_BACKS_OUT = phrase(
    r"never ?mind(?= [.!,]|$)|forget (?:about )?(?:it|that|this)|changed my mind(?: [.!])?$|^stop$"
    r"|(?:leave|keep) (?:it|that|things)(?: as (?:it|they) \S+)?(?! [a-z0-9])"
    rf"|keep (?:the|my) {_BOOKING}|do not (?:want it|bother)(?! \w)"
    r"|(?:just|only) (?:looking|browsing|curious)(?= [.!,]|$)|scrap (?:it|that)(?= [.!]|$)"
)
_NO_BOOKING = phrase(
    r"(?:not|no need|without) (?:(?!sure|know|yet|but|[.,;!?])\S+ ){0,4}?"
    r"(?:book|booking|reserve|reserving|reservations?)|no (?:booking|reservation)s?"
)
_ASKS = re.compile(r"(?:can|could|may|how|what|when|where|is|are|do|does) ")
_WHY = phrase(r"why|can (?:i |we )?not|could not")
_DENIED = re.compile(r" (?:not|never|no need to)(?: (?!but)\S+){0,3}$")
_SUPPOSED = phrase(
    r"if(?! possible| you can| you could| you would| that)|later|policy|fee|charge|free|in case"
    r"|how (?:do|can|would|late)"
)


def is_an_order(clause: str) -> bool:
    """Say whether a clause asks to cancel or amend, and does not ask about the terms of that."""
    is_named = (_CANCEL.search(clause) or _AMEND.search(clause)) and not _SUPPOSED.search(clause)
    return bool(is_named and (_MADE_BOOKING.search(clause) or not _ASKS.match(clause)))


def is_farewell(text: str) -> bool:
    return bool(_FAREWELL.search(text))


def is_greeting(sentence: Sentence) -> bool:
    return bool(_GREETING.match(sentence.line))


def change_in(sentence: Sentence, after: Sequence[Act], has_reference: bool) -> Act | None:
    """Whoever only wonders about cancelling has not asked for it."""
    kinds = {act.kind for act in after}
    has_booking = has_reference or bool(_MADE_BOOKING.search(sentence.line))
    # Otherwise "change it to three" corrects what is under way.
    may_amend = has_booking or not kinds & {"confirm", "request", "offer"}
    for change, pattern in (CANCEL, _CANCEL), (AMEND, _AMEND):
        for start, _, _ in sentence.find(pattern):
            clause = " ".join(sentence.words[at] for at in sentence.clause(start))
            if _DENIED.search(sentence.before(start)):
                is_open = any(act.kind == "offer_intent" and act.value == change for act in after)
                return Act("negate_intent", confidence=SURE) if is_open else None
            if may_amend if change == AMEND else has_reference or not _SUPPOSED.search(clause):
                return Act("inform_intent", value=change, confidence=SURE)
    is_under_way = kinds & {"confirm", "request", "offer_intent"}
    backs_out = bool(is_under_way and _BACKS_OUT.search(sentence.line))
    # "Why can I not book?" declines nothing.
    declines = _NO_BOOKING.search(sentence.line) and not _WHY.search(sentence.line)
    backs_out |= bool(declines and kinds - {"greet"} and "notify_success" not in kinds)
    return Act("negate_intent", confidence=SURE) if backs_out else None


def comparisons_in(sentence: Sentence, catalogue: Catalogue, after: Sequence[Act]) -> list[Act]:
    """Read "a cheaper one" as a limit, if the bot has just told the price, or else as "another"."""
    for pattern, sense, operator in _COMPARATIVES:
        if not pattern.search(sentence.line):
            continue
        for act in after:
            field = catalogue.by_name.get(str(act.slot))
            is_told = act.kind in ("offer", "inform", "confirm") and act.value != UNKNOWN
            if is_told and field and field.takes_limits and sense in field.senses:
                limit = Act("inform", catalogue.name, field.name, act.value, ANSWERED, operator)
                return [limit, limit._replace(operator=OTHER)]
        return [Act("request_alts", confidence=ANSWERED)]
    return []
