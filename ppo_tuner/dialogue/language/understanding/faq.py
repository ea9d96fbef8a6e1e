"""Finds the clauses of a sentence that ask one of the owner's frequent questions."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ppo_tuner.dialogue.language.understanding.commands import is_an_order
from ppo_tuner.dialogue.language.understanding.sentence import Sentence
from ppo_tuner.dialogue.language.understanding.thesaurus import senses_at
from ppo_tuner.dialogue.language.understanding.tokens import (
    ASKING_WORDS,
    FUNCTION_WORDS,
    MARKS,
    name_words,
    stem,
    words_of,
)

_CLAUSE = re.compile(r"(?:what|when|where|how|who|do|does|is|are|can|could|will) ")
_IDLE = frozenset({"tell", "know", "wonder", "ask", "hi", "hello", "hey", "way", "guy", "possibl"})
_ENOUGH = 0.5

_Terms = frozenset[str]  # a word's stem and its senses


class Asked(NamedTuple):
    """A question that was found, and the characters that ask it."""

    key: str
    confidence: float
    start: int
    end: int


def _telling(words: Sequence[str]) -> list[_Terms]:
    stems = [stem(word) for word in words]
    return [
        frozenset([stems[at], *senses_at(stems, at)])
        for at, word in enumerate(words)
        if (word not in FUNCTION_WORDS or word in ASKING_WORDS) and stems[at] not in _IDLE
    ]


def _clauses(sentence: Sentence) -> list[range]:
    clauses, start = [], 0
    for at, word in enumerate([*sentence.words, "."]):
        if word in MARKS or (word in ("and", "but") and _CLAUSE.match(sentence.after(at + 1))):
            clauses += [range(start, at)] if at > start else []
            start = at + 1
    return clauses


class Faq:
    """Matches a clause with each question's name and samples, by the words that they share."""

    def __init__(self, samples: Mapping[str, Sequence[str]], of_the_task: Collection[str]) -> None:
        """`of_the_task` has the stems and senses of the services, which tell of no question."""
        worded = {key: [name_words(key), *map(words_of, asks)] for key, asks in samples.items()}
        self.words = [word for own in worded.values() for words in own for word in words]
        self._samples = {key: list(map(_telling, own)) for key, own in worded.items()}
        self._of_the_task = frozenset(of_the_task)
        self._shares = Counter(
            term
            for own in self._samples.values()
            for term in {t for s in own for w in s for t in w}
        )

    def _weight(self, word: _Terms) -> float:
        is_general = word & (self._of_the_task | ASKING_WORDS)
        shares = max(1, *(self._shares[term] for term in word))
        return (0.3 if is_general else 1.0) / math.sqrt(shares)

    def _covered(self, words: Sequence[_Terms], others: Sequence[_Terms]) -> float:
        """Return the share of some words that the others have too, or have kin of."""

        def likeness(word: _Terms) -> float:
            shared = {term for other in others for term in word & other}
            return 0 if not shared else 0.85 if all(term[0] == "~" for term in shared) else 1

        total = sum(map(self._weight, words))
        return sum(self._weight(word) * likeness(word) for word in words) / total if total else 0

    def _score(self, clause: Sequence[_Terms], samples: Sequence[Sequence[_Terms]]) -> float:
        recall = max(self._covered(sample, clause) for sample in samples)
        precision = self._covered(clause, [word for sample in samples for word in sample])
        return 2 * recall * precision / (recall + precision) if recall else 0

    def asked_in(self, sentence: Sentence) -> list[Asked]:
        found = []
        for clause in _clauses(sentence) if self._samples else ():
            if is_an_order(" ".join(sentence.words[clause.start : clause.stop])):
                continue
            words = _telling(sentence.words[clause.start : clause.stop])
            scores = {key: self._score(words, own) for key, own in self._samples.items()}
            if scores[key := max(scores, key=scores.__getitem__)] >= _ENOUGH:
                last = sentence.tokens[min(clause.stop, len(sentence) - 1)]
                end = last.end if last.word in MARKS or clause.stop == len(sentence) else last.start
                confidence = min(0.3 + 0.7 * scores[key], 0.99)
                found.append(Asked(key, confidence, sentence.tokens[clause.start].start, end))
        return found
