"""Finds a service's known values in a sentence: whole, in part or by another name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ppo_tuner.dialogue.language.understanding.sentence import Sentence
from ppo_tuner.dialogue.language.understanding.thesaurus import thesaurus
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS, MARKS, stem, words_of
from ppo_tuner.dialogue.slots import Slot, parts_of

WHOLE, STEMS, SYNONYM, ALIAS, PART = "whole", "stems", "synonym", "alias", "part"

_LONGEST = 12  # words of a value that are looked for
_MOST_RIVALS = 12  # that a part of a value may have


class _Value(NamedTuple):
    slot: str
    text: str
    size: int  # of its words that are no function words


class Match(NamedTuple):
    """Some tokens that may stand for a value."""

    start: int
    end: int
    slot: str
    value: str
    form: str
    share: float = 1.0  # of the value's words that were said
    rivals: int = 0  # other values of the slot that have those words too


class KnownValues:
    """An index of the values of some slots."""

    def __init__(self, slots: Mapping[str, Slot], aliases: Mapping[str, Sequence[str]]) -> None:
        self.words: dict[str, None] = {}
        # Keys have no spaces, so that "guest house" is "guesthouse".
        self._by_phrase: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        self._by_stem: dict[str, set[_Value]] = defaultdict(set)
        for name, slot in slots.items():
            cells = slot.spellings.values()
            values = (
                [part for cell in cells for part in parts_of(cell)] if slot.has_several else cells
            )
            worded = {value: words_of(value) for value in values}
            # The first to claim a phrase keeps it.
            for value, words in worded.items():
                self._add(name, value, words, WHOLE)
            for synonym, value in slot.synonyms.items():
                self._add(name, value, words_of(synonym), WHOLE)
            for value, words in worded.items():
                stems = [stem(word) for word in words]
                for other in thesaurus().synonyms.get(" ".join(stems), ()):
                    self._add(name, value, words_of(other), SYNONYM)
                for other in aliases.get(value.lower(), ()):
                    self._add(name, value, words_of(other), ALIAS)
                telling = {stem(word) for word in words if word not in FUNCTION_WORDS}
                for each in stems if len(words) > 1 else ():
                    self._by_stem[each].add(_Value(name, value, max(len(telling), 1)))
        self._initials = {key.removeprefix("~")[:1] for key in self._by_phrase}

    def _add(self, slot: str, value: str, words: list[str], form: str) -> None:
        self.words.update(dict.fromkeys(words))
        for own in (words, words[1:]) if words[:1] == ["the"] else (words,):
            self._by_phrase["".join(own)].setdefault(slot, (value, form))
            loosely = value, STEMS if form == WHOLE else form
            self._by_phrase["~" + "".join(map(stem, own))].setdefault(slot, loosely)

    def _whole(self, sentence: Sentence, places: Sequence[int]) -> Iterator[Match]:
        for nth, start in enumerate(places):
            if self._initials.isdisjoint((sentence.words[start][:1], sentence.stems[start][:1])):
                continue
            words, stems = "", "~"
            for last in places[nth : nth + _LONGEST]:
                words, stems = words + sentence.words[last], stems + sentence.stems[last]
                found = self._by_phrase.get(stems, {}) | self._by_phrase.get(words, {})
                for slot, (value, form) in found.items():
                    yield Match(start, last + 1, slot, value, form)

    def _parts(self, sentence: Sentence, places: Sequence[int]) -> Iterator[Match]:
        """Yield the longest runs of words that all stand in one value."""
        for nth, start in enumerate(places):
            holders, said = self._by_stem.get(sentence.stems[start], set()), set()
            longest: dict[str, Match] = {}
            for last in (
                places[nth : nth + _LONGEST] if sentence.words[start] not in FUNCTION_WORDS else ()
            ):
                if last > start:
                    holders = holders & self._by_stem.get(sentence.stems[last], set())
                if not holders:
                    break
                if sentence.words[last] in FUNCTION_WORDS:
                    continue
                said.add(sentence.stems[last])
                by_slot = defaultdict(list)
                for holder in holders if len(holders) <= 4 * _MOST_RIVALS else ():
                    by_slot[holder.slot].append(holder)
                for slot, own in sorted(by_slot.items()):
                    best = min(own, key=lambda value: (value.size, value.text))
                    share, rivals = len(said) / best.size, len(own) - 1
                    if rivals <= _MOST_RIVALS:
                        longest[slot] = Match(start, last + 1, slot, best.text, PART, share, rivals)
            yield from longest.values()

    def matches(self, sentence: Sentence) -> list[Match]:
        """Return those that lie within no other match of their slot."""
        places = [at for at, word in enumerate(sentence.words) if word not in MARKS]
        found = [*self._whole(sentence, places), *self._parts(sentence, places)]
        found.sort(key=lambda match: match.start - match.end)
        kept: list[Match] = []
        for match in found:
            around = (own for own in kept if own.start <= match.start and match.end <= own.end)
            # A part of a longer name does not hide a whole value.
            if not any(
                own.slot == match.slot
                and (own.form != PART or match.form == PART or own.value == match.value)
                for own in around
            ):
                kept.append(match)
        return kept
