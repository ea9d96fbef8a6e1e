"""The short, explicit grammar of a plain yes. No network has a say in it, since a yes books."""

import re
from collections.abc import Sequence

from ppo_tuner.dialogue.acts import AMEND, BOOK, CANCEL, CHANGES, COURTESIES, Act
from ppo_tuner.dialogue.language.understanding.tokens import MARKS, split

_FIRM = (
    r"y|ye+s+|yse|ye+a+h*|ye+p+|yu+p|ya+h?|yeh|aye|yessir|affirmative|indeed|absolutely|definitely"
    r"|yes do|you bet|totally|roger(?: that)?|(?:i )?sure do"
    r"|certainly|of course|for sure|by all means|exactly|precisely|confirm(?:ed)?|agreed|approved"
    r"|i (?:do )?(?:confirm|agree|approve|accept)(?: it| that| this| the details| all that)?"
)
_MILD = (
    r"ok+|okay+|oke|okey|okey dokey|okie|okie dokie|k|kk|sure|sure thing|alright|alrighty|all right"
    r"|righto|deal|go on|very well"
)
_GOOD = (
    r"(?:(?:all|very|just|absolutely|exactly|perfectly|quite|totally|completely) )?"
    r"(?:correct|right|good|great|fine|perfect|lovely|excellent|wonderful|brilliant|fantastic"
    r"|awesome|super|splendid|grand|cool|ideal|spot on|in order)"
)
_THAT = (
    r"(?:(?:that|this|it)(?: all)?|all(?: of)?(?: that| it| the details)?|everything"
    r"|(?:the|those|these) details)"
)
_FOR_ME = r"(?: (?:to|for|with|by) (?:me|us))?"
_APPROVAL = (
    rf"(?:(?:{_THAT} )?(?:sounds?|looks?|seems?) |(?:{_THAT} (?:s|is|are|will be|would be)) )"
    rf"(?:{_GOOD}|ok|okay|alright){_FOR_ME}|{_GOOD}{_FOR_ME}"
    rf"|(?:{_THAT} )?(?:works|will work|will do|suits (?:me|us))(?: well| fine| great| nicely)?"
    rf"{_FOR_ME}"
    r"|that (?:s|is) (?:it|the one|(?:exactly |just )?what i (?:want|need|said|asked for))"
    rf"|you (?:have )?got (?:it|that)(?: {_GOOD})?|you are (?:right|correct)"
    r"|sounds like a plan"
)
# At "Shall I cancel it?" these may well mean to keep it.
_CONTENT = r"(?:i am |we are )?happy with (?:that|it|all that)|good to go|all set"
_VERBS = {
    BOOK: r"(?:book|reserve)(?: {it}| (?:me|us)(?: in)?| away)?|sign (?:me|us) up|lock it in"
    r"|get {it} booked(?: in)?|book it in|put (?:me|us) down|(?:confirm|complete) booking"
    r"|count (?:me|us) in|(?:i|we) will take it|make the (?:booking|reservation)",
    AMEND: r"(?:change|amend|update) (?:it|that|the booking)(?: to that)?|make (?:the|that) change",
    CANCEL: r"cancel(?: {it})?",
}
_IT = r"(?:it|that|this|(?:the|that|my) (?:booking|reservation))"
_ORDER = (
    r"(?:(?:let s|you can|you may|i would like (?:you )?to|i want to) )?(?:go (?:ahead|on) and )?"
    rf"(?:go ahead(?: with {_IT})?|go for it|proceed(?: with {_IT})?|do (?:it|that|so)|please do"
    rf"|make it so|carry on|confirm {_IT}|{{verbs}})(?: for (?:me|us))?(?: now)?"
)
_COURTESY = (
    r"please|ple?a?se?|pleae|x+|(?:much )?appreciated|for (?:your|the) help"
    r"|(?:many )?thanks(?: a lot| so much| very much)?|thank you(?: so much| very much)?"
    r"|thankyou|cheers|ta|then|oh|mate|sir"
)
_ECHO = r"it is|that is|i do|i would|i am sure|it (?:s|is) (?:ok|okay|fine|alright)"
_FAREWELL = r"bye|goodbye|good bye|see you(?: then| there| soon)?"
_SNEER = re.compile(r"(?:yeah|yea|ya|oh) (?:right|great) |right $")
# Each could be a polite no or a parting, unless it stands beside a firm yes.
_POLITE_NO = re.compile(
    r"it (?:s|is) (?:ok|okay|fine|alright|all right) "
    r"|(?:good|fine|great|lovely|cool|super|grand|brilliant|wonderful) (?:thank|cheers|many|ta )"
)
_WISH = re.compile(r"\b(?:want|like) to ")  # at an amendment, to change it once more
_NO = re.compile(r"(?:(?:no+|nope|nah|n|no way|not really|negative|i do not think so) )+")
_PLAIN_TEXT = re.compile(r"[A-Za-z\s.,!;'\u2019\u2013\u2014-]*")
_THUMBS_UP = re.compile("[\U0001f44d\U0001f44c\u2705][\U0001f3fb-\U0001f3ff\ufe0f]?")
_SMILE = re.compile(r":-?\)|[\U0001f600\U0001f603\U0001f60a\U0001f642\U0001f64f]")
_LONGEST = 100  # characters
_DOUBT = re.compile(
    r"[?\uff1f\u061f]|n['\u2019]t\b|\b(?:but|maybe|perhaps|possibly|probably|if|unless|not|wait|guess"
    r"|think|suppose|actually|though|except|instead|hm+|what|how|when|where|can|could|is it)\b",
    re.IGNORECASE,
)

YESES = "affirm", "affirm_intent", "select"  # the kinds of act that may pass for a yes


def _line(text: str) -> str:
    return "".join(f"{token.word} " for token in split(text) if token.word not in MARKS)


def _units(intent: str | None) -> dict[str, re.Pattern[str]]:
    verbs = _VERBS[intent].replace("{it}", _IT) if intent else "proceed"
    parts = {
        "firm": f"{_FIRM}|{_ORDER.replace('{verbs}', verbs)}",
        "mild": f"{_MILD}|{_APPROVAL}" + (f"|{_CONTENT}" if intent == BOOK else ""),
        "idle": _COURTESY,
        "beside a firm one": f"{_ECHO}|{_FAREWELL}",
    }
    return {name: re.compile(pattern) for name, pattern in parts.items()}


_UNITS = {intent: _units(intent) for intent in (*_VERBS, None)}


def _readings(words: Sequence[str], intent: str | None) -> set[frozenset[str]]:
    """Return the kinds of unit in each way of dividing all the words. No unit spans a mark."""
    reached: list[set[frozenset[str]]] = [{frozenset()}]
    for end, word in enumerate(words, 1):
        found = {
            kinds | {name}
            for start in range(end)
            for name, unit in _UNITS[intent].items()
            if reached[start] and unit.fullmatch(" ".join(words[start:end]))
            for kinds in reached[start]
        }
        reached.append(reached[-1] if word in MARKS else found)
    return reached[-1]


def _intent_of(after: Sequence[Act]) -> str | None:
    """Return what a yes would do, if the acts show that."""
    offered = [act.value for act in after if act.kind == "offer_intent"]
    is_booking = offered or any(act.kind == "confirm" for act in after)
    return next((each for each in offered if each in CHANGES), BOOK if is_booking else None)


def is_plain_yes(text: str, after: Sequence[Act]) -> bool:
    """Say whether a text agrees, and does nothing else. "Book it" agrees only to a booking."""
    text = _SMILE.sub(" ", _THUMBS_UP.sub(" yes ", text))
    if len(text) > _LONGEST or not _PLAIN_TEXT.fullmatch(text) or ".." in text:
        return False
    intent, line = _intent_of(after), _line(text)
    if _SNEER.match(line) or (intent == AMEND and _WISH.search(line) and "yes" not in line):
        return False
    is_doubtful = _POLITE_NO.match(line) or (intent == CANCEL and "all good" in line)
    return any(
        "firm" in kinds
        or ("mild" in kinds and "beside a firm one" not in kinds and not is_doubtful)
        for kinds in _readings([token.word for token in split(text)], intent)
    )


def is_plain_no(text: str) -> bool:
    return bool(_NO.fullmatch(_line(text))) and "?" not in text


def may_book(after: Sequence[Act]) -> bool:
    """Say whether a yes could book. A read-back may still stand behind "Say that again?"."""
    return not after or any(
        act.kind in ("confirm", "repeat") or (act.kind == "offer_intent" and act.value in CHANGES)
        for act in after
    )


def without_doubtful_yes(acts: list[Act], text: str, after: Sequence[Act]) -> list[Act]:
    """Check another understander's yes. Its language is unknown, so the grammar cannot be asked."""
    is_alone = all(act.kind in (*YESES, *COURTESIES) for act in acts)
    if not may_book(after) or is_plain_yes(text, after) or (is_alone and not _DOUBT.search(text)):
        return acts
    return [act for act in acts if act.kind not in YESES]
