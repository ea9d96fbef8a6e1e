"""A user's text as tokens, with its typos mended."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, islice

from rapidfuzz import distance, process

from ppo_tuner.dialogue.language.understanding.thesaurus import senses_at
from ppo_tuner.dialogue.language.understanding.tokens import MARKS, Token, split, stem, with_digits

_SHORTEST_TYPO, _TWO_TYPOS = 4, 8  # letters
_MOST_MATCHES = 12  # of one pattern, since the work grows with their square


class Speller:
    """Mends a word that it does not know. Of equally near ones, it takes that given first."""

    def __init__(self, words: Iterable[str]) -> None:
        self._known = dict.fromkeys(word for word in words if word.isalpha())
        self._stems = set(map(stem, self._known))
        self._by_initial = defaultdict(list)  # people rarely miss the first letter
        for word in self._known:
            self._by_initial[word[0]].append(word)

    def mended(self, token: Token) -> Token:
        word = token.word
        if len(word) < _SHORTEST_TYPO or word in self._known or not word.isalpha():
            return token
        if stem(word) in self._stems and word.endswith(("s", "ed", "ing", "ly")):
            return token
        near = process.extractOne(
            word,
            self._by_initial.get(word[0], ()),
            scorer=distance.OSA.distance,
            score_cutoff=1 + (len(word) >= _TWO_TYPOS),
        )
        return token if near is None else token._replace(word=near[0], is_mended=True)


class Sentence:
    """One turn's text. Places in it count tokens."""

    def __init__(self, text: str, speller: Speller) -> None:
        self.text = text
        self.tokens = list(with_digits([speller.mended(token) for token in split(text)]))
        self.words = [token.word for token in self.tokens]
        self.stems = [stem(word) for word in self.words]
        self.line = " ".join(self.words)
        self._marks = [at for at, word in enumerate(self.words) if word in MARKS]
        starts = accumulate((len(word) + 1 for word in self.words), initial=0)
        self._place_at = {start: place for place, start in enumerate(starts)}

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def senses(self) -> list[list[str]]:
        return [senses_at(self.stems, at) for at in range(len(self))]

    def typed(self, start: int, end: int) -> str:
        """Return some tokens as the user wrote them."""
        return self.text[self.tokens[start].start : self.tokens[end - 1].end]

    def is_capitalised(self, at: int) -> bool:
        """Say whether a word has a capital that the start of a sentence does not explain."""
        is_inside = at > 0 and self.words[at - 1] not in (".", "!", "?")
        return is_inside and self.words[at] != "i" and self.typed(at, at + 1)[:1].isupper()

    def find(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, int, re.Match[str]]]:
        """Yield where a pattern from `phrase` matches."""
        for found in islice(pattern.finditer(self.line), _MOST_MATCHES):
            yield self._place_at[found.start()], self._place_at[found.end() + 1], found

    def clause(self, at: int) -> range:
        earlier, later = bisect_left(self._marks, at), bisect_right(self._marks, at)
        start = self._marks[earlier - 1] + 1 if earlier else 0
        return range(start, self._marks[later] if later < len(self._marks) else len(self))

    def before(self, at: int) -> str:
        """Return the clause up to a token, with a space before each word."""
        return "".join(f" {word}" for word in self.words[self.clause(at).start : at])

    def after(self, end: int) -> str:
        """Return the rest of a clause, with a space after each word."""
        return "".join(f"{word} " for word in self.words[end : self.clause(end - 1).stop])


def phrase(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that matches whole tokens of a sentence's line."""
    return re.compile(rf"(?<!\S)(?:{pattern})(?!\S)")
