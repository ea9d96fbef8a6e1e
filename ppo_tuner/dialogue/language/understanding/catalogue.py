"""What an understander knows of one service: its slots, its intents and their words."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppo_tuner.dialogue.acts import REFERENCE, Topic
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.dates import read_weekday
from ppo_tuner.dialogue.language.understanding.known_values import KnownValues
from ppo_tuner.dialogue.language.understanding.thesaurus import senses_at
from ppo_tuner.dialogue.language.understanding.tokens import name_words, stem
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.slots import DATE, MOMENT, NUMBER, ORDERED, TEXT, TIME, TRUTH, Slot

WEEKDAY = "weekdays"  # a kind of field

_FORMS = {DATE: r"\d{4}-\d\d-\d\d", TIME: r"\d\d:\d\d", NUMBER: r"\d{1,9}(\.\d+)?"}
_SENSES_OF_KINDS = {
    DATE: ("~date",), WEEKDAY: ("~date",), TIME: ("~time",), MOMENT: ("~date", "~time"),
}  # fmt: skip
# Words that tell no name from another.
_IDLE = frozenset(
    {"a", "an", "the", "of", "is", "has", "have", "are", "for", "at", "by", "in", "on", "ok", "per",
     "what", "which", "that", "it", "its", "and", "or", "with", "1", "you", "your"}
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Named:
    """A slot, an intent or a service, with the terms by which a sentence may speak of it."""

    name: str
    words: tuple[str, ...]  # as stems
    senses: tuple[str, ...]
    hints: tuple[str, ...]  # the stems and senses of its description
    traits: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Field(Named):
    """A slot. Its kind is the one that its values show, which SGD's schemas do not declare."""

    slot: Slot
    kind: str
    is_settable: bool
    is_wish: bool  # a search takes it
    takes_limits: bool

    @cached_property
    def reader(self) -> Slot:
        """The slot as it reads a date, a time or a number. It refuses none for being unknown."""
        kind = DATE if self.kind == WEEKDAY else self.kind
        known = {} if self.kind == WEEKDAY else self.slot.spellings
        return dataclasses.replace(self.slot, kind=kind, spellings=known, is_closed=False)

    @cached_property
    def by_size(self) -> dict[float, str]:
        """Its known numbers, as it spells them."""
        return {float(v): v for v in self.slot.spellings.values() if re.fullmatch(r"-?[\d.]+", v)}

    @cached_property
    def extent(self) -> tuple[float, float] | None:
        return (min(self.by_size), max(self.by_size)) if self.by_size else None

    @cached_property
    def hours(self) -> set[int]:
        """Those in which it has known times."""
        return {int(value[-5:-3]) for value in self.slot.spellings if ":" in value}


def _terms(phrases: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    words, senses = [], []
    for phrase in phrases:
        own = name_words(phrase)
        stems = [stem(word) for word in own]
        words += [each for word, each in zip(own, stems, strict=True) if word not in _IDLE]
        senses += [sense for at in range(len(own)) for sense in senses_at(stems, at)]
    return tuple(dict.fromkeys(words)), tuple(dict.fromkeys(senses))


def _named(name: str, labels: Mapping[str, str], traits: Sequence[str] = ()) -> Named:
    return Named(name, *_terms([name, labels.get(name, "")]), (), tuple(traits))


def _kind(slot: Slot, words: Sequence[str]) -> str:
    if slot.by_truth and slot.kind != NUMBER and not {*slot.spellings} & {"0", "1"}:
        return TRUTH
    if slot.kind != TEXT:
        return slot.kind
    if not slot.spellings:
        by_word = {"date": DATE, "time": TIME, "amount": NUMBER}
        return next((by_word[word] for word in words if word in by_word), TEXT)
    if all(read_weekday(value) is not None for value in slot.spellings):
        return WEEKDAY
    fitting = (
        k for k, form in _FORMS.items() if all(re.fullmatch(form, v) for v in slot.spellings)
    )
    return next(fitting, TEXT)


def _fields(offering: Offering, index: int, intents: np.ndarray) -> list[Field]:
    searches, bookings = (intents[intents["transactional"] == each] for each in (0, 1))
    sets = {
        "wish": searches["parameters"],
        "needed wish": searches["required"],
        "detail": bookings["parameters"],
        "needed detail": bookings["required"],
        "fact": intents["facts"],
        "name": searches["name"],
    }
    fields = []
    for place, slot in enumerate(offering.slots[index]):
        roles = [role for role, slots in sets.items() if (slots >> place & 1).any()]
        # "Number of" says only that it is a count.
        name = re.sub(r"^(number|num|no)[ _](of[ _])?", "", slot.name)
        words, senses = _terms([name, offering.wording.labels.get(slot.name, "")])
        kind, is_wish = _kind(slot, words), "wish" in roles
        implied = ("~price",) if any(slot.unit) else _SENSES_OF_KINDS.get(kind, ())
        senses = tuple(dict.fromkeys((*senses, *implied)))
        hints = tuple(term for terms in _terms([slot.description]) for term in terms)
        size = "none" if not slot.spellings else "few" if len(slot.spellings) < 10 else "many"
        traits = (
            *roles,
            f"{DATE if kind == MOMENT else kind} values",
            *([f"{size} known"] if kind == TEXT else []),
        )
        is_settable, takes_limits = is_wish or "detail" in roles, is_wish and slot.kind in ORDERED
        fields.append(
            Field(
                slot.name, words, senses, hints, traits, slot, kind,
                is_settable, is_wish, takes_limits,
            )
        )  # fmt: skip
    return fields


class Weights:
    """Says how much each term speaks for each of some rivals: less, the more of them have it."""

    def __init__(self, rivals: Sequence[Named]) -> None:
        own = [dict.fromkeys((*each.words, *each.senses, *each.hints)) for each in rivals]
        shares = Counter(term for terms in own for term in terms)
        self.by_term: dict[str, list[tuple[Named, float]]] = {term: [] for term in shares}
        for each, terms in zip(rivals, own, strict=True):
            for term in terms:
                worth = 1.0 if term in each.words else 0.7 if term in each.senses else 0.5
                self.by_term[term].append((each, worth / shares[term] ** 0.5))


class Catalogue:
    """One service of an `Offering`. `aliases` has other names of values, by the value."""

    def __init__(
        self, offering: Offering, index: int, aliases: Mapping[str, Sequence[str]]
    ) -> None:
        self.name, labels = offering.names.services[index], offering.wording.labels
        places = np.flatnonzero(offering.intents["service"] == index)
        intents = offering.intents[places]
        self.is_table = Topic(self.name) in offering.ontology.topics  # its intents are ours
        self.fields = _fields(offering, index, intents)
        self.books = bool(intents["transactional"].any())
        if self.books and self.is_table and all(f.name != REFERENCE for f in self.fields):
            words, traits = (stem(REFERENCE), "ref", "confirm"), (REFERENCE,)
            flags = {"is_settable": False, "is_wish": False, "takes_limits": False}
            slot = Slot(REFERENCE)
            self.fields.append(Field(REFERENCE, words, (), (), traits, slot, TEXT, **flags))
        self.intents = [
            _named(
                offering.names.intents[place],
                {},
                ["transaction" if intent["transactional"] else "search"],
            )
            for place, intent in zip(places, intents, strict=True)
            if intent["changed"] == NOTHING
        ]
        own = _named(self.name, labels)
        hints = (term for each in self.intents for term in (*each.words, *each.senses))
        self.service = dataclasses.replace(own, hints=() if self.is_table else (*hints,))
        self.field_weights, self.intent_weights = Weights(self.fields), Weights(self.intents)
        self.service_weights = Weights([self.service])
        texts = [field for field in self.fields if field.is_settable and field.kind == TEXT]
        self.values = KnownValues({field.name: field.slot for field in texts}, aliases)
        self.by_name = {field.name: field for field in self.fields}

    def search_for(self, slot: str) -> str | None:
        """Return the search that is named after a slot, and gives little else."""
        field = self.by_name[slot]
        searches = (each for each in self.intents if "search" in each.traits)
        named = (each.name for each in searches if each.words[1:] == field.words)
        return None if field.is_settable else next(named, None)

    def words(self) -> Iterable[str]:
        """Yield those that a user may mistype."""
        for each in self.service, *self.fields:
            yield from name_words(each.name)
        yield from self.values.words
