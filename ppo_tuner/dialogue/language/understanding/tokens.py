"""Divides text into tokens, with contractions spelt out and numbers as digits."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import snowballstemmer

from ppo_tuner.dialogue.values import folded

MARKS = frozenset(".,;!?")  # these end a clause
FUNCTION_WORDS = frozenset(
    """a about after all also am an and any anything are as at be been before but by can could did
    do does for from get go got had has have he her here him his how i if in into is it its just
    let like may me might much must my need no not now of off ok okay on only or our out please s
    shall she should so some something than thank thanks that the their them then there these they
    this those to too up us very want was we well were what when where which who why will with
    would yeah yes you your""".split()  # noqa: SIM905
)

ASKING_WORDS = frozenset({"where", "when", "much", "who"})  # function words that carry a sense

_TOKEN = re.compile(
    r"""o['"\u2019 ]?clock | (?<![a-z])(?:[ap]\.m\b\.? | mrs?\. | ms\. | (?<!\d)st\.(?=[ ][a-z]))
    | n['\u2019]t\b | ['\u2019](?:m|d|s|ll|re|ve)\b | (?<=[ ])'[ ]m\b  # contractions
    | (?<=[£$€])\d+,\d\d\b  # a decimal comma
    | \d+-\d+-\d+ | \d+(?:(?:[:./]|,(?=\d{3}\b))\d+)*(?:(?:st|nd|rd|th)\b)?
    | [^\W\d_]+?(?=n['\u2019]t\b) | [^\W\d_](?:[^\W_]|[\u0300-\u036f\u0900-\u0e4e])*  # with marks
    | [.,;!?£$€&+] | (?<=\d)\s?[-\u2013](?=\s?[£$€]?\d)  # a dash counts only in a range""",
    re.IGNORECASE | re.VERBOSE,
)
_SPELT_OUT = {
    "n't": "not", "'m": "am", "' m": "am",
    "'d": "would", "'s": "s", "'ll": "will", "'re": "are", "'ve": "have",
    "dont": "do not", "doesnt": "does not", "didnt": "did not", "isnt": "is not", "nt": "not",
    "cant": "can not", "cannot": "can not", "wont": "will not", "wouldnt": "would not",
    "im": "i am", "ive": "i have", "whats": "what s", "thats": "that s", "lets": "let s",
    "wanna": "want to", "gonna": "going to", "pls": "please", "plz": "please", "thx": "thanks",
    "u": "you", "ur": "your", "ppl": "people", "tmrw": "tomorrow", "tmr": "tomorrow", "&": "and",
    "\u2013": "-", "a.m": "am", "a.m.": "am", "p.m": "pm", "p.m.": "pm",
    "mr.": "mr", "mrs.": "mrs", "ms.": "ms", "st.": "st",
}  # fmt: skip
_BEFORE_NOT = {"ca": "can", "wo": "will"}
_SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"
_CARDINALS = {word: n for n, word in enumerate(_SMALL)}
_CARDINALS |= {word: 10 * n for n, word in enumerate(_TENS, 2)}
_SCALES = {"hundred": 100, "thousand": 1000}
_ORDINALS = {f"{word}th": n for n, word in enumerate(_SMALL) if n > 3} | {
    "first": 1, "second": 2, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9, "twelfth": 12,
    "twentieth": 20, "thirtieth": 30,
}  # fmt: skip
NUMBER_WORDS = frozenset({*_CARDINALS, *_SCALES, *_ORDINALS})
_OPENERS = NUMBER_WORDS | {"a"}


class Token(NamedTuple):
    """A word, a number or a mark. Every ordinal ends in `th`, as `1th` does."""

    word: str
    start: int  # in the text
    end: int
    is_mended: bool = False  # it was taken for a typo


@functools.lru_cache(1 << 16)
def stem(word: str) -> str:
    if word in ("rating", "ratings", "rated"):  # which are no rate
        return "rating"
    # A stemmer holds its word while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word)) if word.isalpha() else word


def split(text: str) -> list[Token]:
    """Return the tokens, with number words as they are."""
    tokens: list[Token] = []
    for found in _TOKEN.finditer(text):
        word = folded(found[0])
        if word == "n't" and tokens and tokens[-1].word in _BEFORE_NOT:
            tokens[-1] = tokens[-1]._replace(word=_BEFORE_NOT[tokens[-1].word])
        if word[:1].isdigit():
            word = re.sub(r"(st|nd|rd)$", "th", re.sub(r",(?=\d\d$)", ".", word).replace(",", ""))
        elif word.endswith("clock") and word.startswith("o"):
            word = "oclock"
        tokens += [Token(part, *found.span()) for part in _SPELT_OUT.get(word, word).split()]
    return tokens


def _spelt_number(words: Sequence[str], first: int) -> tuple[str, int]:
    """Return the number that begins at a word, and where it ends: "six thirty" is two."""
    total, part, room, end = 0, 0, 100, first  # `room` is what may still be added
    while end < len(words):
        word, following = words[end], words[end + 1 : end + 2]
        if word in _SCALES and end > first and 0 < part < _SCALES[word]:
            part, room = part * _SCALES[word], 100
            total, part = (total + part, 0) if word == "thousand" else (total, part)
        elif word == "a" and end == first and following and following[0] in _SCALES:
            part = 1
        elif word == "and" and room == 100 and end > first and {*following} & {*_CARDINALS}:
            pass
        elif _CARDINALS.get(word, room) < room:
            part += _CARDINALS[word]
            room = 10 if word in _TENS else 0
        elif _ORDINALS.get(word, room) < room:
            return f"{total + part + _ORDINALS[word]}th", end + 1
        else:
            break
        end += 1
    if end > first and words[end : end + 1] == ["point"]:
        decimals, after = _spelt_number(words, end + 1)
        if after > end + 1 and decimals.isdigit():
            return f"{total + part}.{decimals}", after
    return str(total + part), end


def with_digits(tokens: Sequence[Token]) -> Iterator[Token]:
    words, at = [token.word for token in tokens], 0
    while at < len(tokens):
        number, end = _spelt_number(words, at) if words[at] in _OPENERS else ("", at)
        yield Token(number, tokens[at].start, tokens[end - 1].end) if end > at else tokens[at]
        at = max(end, at + 1)


def words_of(text: str) -> list[str]:
    """Return those of a value or a phrase, as a sentence would have them."""
    return [token.word for token in with_digits(split(text)) if token.word not in MARKS]


def name_words(name: str) -> list[str]:
    """Return those of a name such as `leaveAt` or `number_of_seats`."""
    return words_of(re.sub(r"(?<=[a-z])(?=[A-Z])|_(\d+$)?", " ", name))
