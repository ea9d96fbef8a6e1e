"""Slot values as integers.

Codes up to `FIRST_LISTED` are the same for all data. Times, references and counts
are ranges of codes, so kernels compare and make them by arithmetic.
"""

import re

import numpy as np

from ppo_tuner.dialogue.compiled import kernel
from ppo_tuner.dialogue.data.multiwoz.ontology import DOMAIN_NAMES, DOMAINS

_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNSURE = ("none", "?", "dontcare", "no")
_GOAL_DOMAINS = DOMAIN_NAMES[:DOMAINS]
_FIXED = (
    "",
    *_UNSURE,
    *(f'"{text}"' for text in _UNSURE),
    "yes",
    "any",
    "(unlisted)",
    "the same",
    "the same day",
    *(f"same area as the {domain}" for domain in _GOAL_DOMAINS),
    *(f"in the same price range as the {domain}" for domain in _GOAL_DOMAINS),
    *(f"the {domain}" for domain in _GOAL_DOMAINS),
    *_WEEK,
    *(str(digit) for digit in range(10)),
    *(f"{hour:02}:{minute:02}" for hour in range(25) for minute in range(60)),
)

EMPTY, NONE, UNKNOWN, DONT_CARE, NO = range(5)
YES = _FIXED.index("yes")
ANY = _FIXED.index("any")
UNLISTED = _FIXED.index("(unlisted)")  # stands for any text that the data does not hold
SAME_PEOPLE = _FIXED.index("the same")
SAME_DAY = _FIXED.index("the same day")
# Add a domain, a day, a digit or minutes to these.
SAME_AREA_AS = _FIXED.index("same area as the attraction")
SAME_PRICE_AS = _FIXED.index("in the same price range as the attraction")
THE_PLACE = _FIXED.index("the attraction")
MONDAY = _FIXED.index("monday")
DIGIT = _FIXED.index("0")
MIDNIGHT = _FIXED.index("00:00")
FIRST_LISTED = len(_FIXED)
# Add a row number, or a number of rows.
FIRST_REF = 1 << 28
FIRST_COUNT = 1 << 29

_NO_PREFERENCE = {"dont care", "don't care", "do n't care", "do nt care"}


@kernel
def is_time(value: int) -> bool:
    return MIDNIGHT <= value < FIRST_LISTED


@kernel
def is_unsure(value: int) -> bool:
    """Say whether the user takes this value for "not answered yet"."""
    return NONE <= value <= NO


@kernel
def as_answer(value: int) -> int:
    """The user quotes an unsure-looking answer, so that it counts as one."""
    return value + len(_UNSURE) if is_unsure(value) else value


def _fold(text: str) -> str:
    folded = text.strip().lower()
    if re.fullmatch(r"\d:\d\d", folded):
        return f"0{folded}"
    if folded in _NO_PREFERENCE:
        return "dontcare"
    return "" if folded == "not mentioned" else folded


class Lexicon:
    """Texts and their codes. Case and outer spaces do not tell two texts apart."""

    def __init__(self) -> None:
        self._texts = list(_FIXED)
        self._codes = {text: code for code, text in enumerate(_FIXED)}

    def __len__(self) -> int:
        return len(self._texts)

    def add(self, text: str) -> int:
        code = self._codes.setdefault(_fold(text), len(self._texts))
        if code == len(self._texts):
            self._texts.append(text)
        return code

    def code(self, text: str) -> int:
        return self._codes.get(_fold(text), UNLISTED)

    def text(self, code: int) -> str:
        if code >= FIRST_COUNT:
            return str(code - FIRST_COUNT)
        if code >= FIRST_REF:
            return f"{code - FIRST_REF:08}"
        return self._texts[code]

    def letters(self) -> tuple[np.ndarray, np.ndarray]:
        """Return all folded texts as one run of code points, and where each starts."""
        letters = np.fromiter(map(ord, "".join(self._codes)), np.int32)
        return letters, np.cumsum([0, *map(len, self._codes)])
