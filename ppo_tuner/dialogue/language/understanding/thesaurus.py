"""Words that belong together, by which a sentence meets a schema that has other words."""

import functools
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ppo_tuner.dialogue.language.understanding.tokens import stem, words_of
from ppo_tuner.storage.documents import read_document

FILE = Path(__file__).with_name("thesaurus.yml")


class Thesaurus(NamedTuple):
    """Its keys are the stems of a phrase, with spaces between them."""

    senses: dict[str, list[str]]
    synonyms: dict[str, list[str]]  # of values
    words: frozenset[str]


def key_of(phrase: str) -> str:
    return " ".join(map(stem, words_of(phrase)))


@functools.cache
def thesaurus() -> Thesaurus:
    content = read_document(FILE)
    senses: dict[str, list[str]] = defaultdict(list)
    synonyms: dict[str, list[str]] = defaultdict(list)
    for sense, line in content["senses"].items():
        for key in dict.fromkeys(map(key_of, line.split(","))):
            senses[key].append(f"~{sense}")
    for line in content["values"]:
        for phrase in (group := line.split(", ")):
            synonyms[key_of(phrase)] += [other for other in group if other != phrase]
    lines = [*content["senses"].values(), *content["values"]]
    return Thesaurus(dict(senses), dict(synonyms), frozenset(words_of(" , ".join(lines))))


def senses_at(stems: list[str], at: int) -> list[str]:
    """Return those of the phrases that a word begins or ends, or else its own."""
    senses = thesaurus().senses
    pairs = (" ".join(stems[first : first + 2]) for first in (at - 1, at) if first >= 0)
    found = [sense for pair in pairs if " " in pair for sense in senses.get(pair, ())]
    return [*dict.fromkeys(found or senses.get(stems[at], []))]
