"""Turns the logs into the features and labels on which the network is trained."""

import random
import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from rapidfuzz import distance, process

from benchmarks.dialogue.understander.chat import ChatWriter
from benchmarks.dialogue.understander.turns import NOW, SLOT_KINDS, comparable, domain_of
from benchmarks.dialogue.understander.variations import moved, restyled
from ppo_tuner.dialogue.language.understanding.network import Vocabulary
from ppo_tuner.dialogue.language.understanding.proposals import relations
from ppo_tuner.dialogue.language.understanding.reader import Reader
from ppo_tuner.dialogue.language.understanding.tokens import split
from ppo_tuner.dialogue.slots import TEXT

_TURNS_A_SERVICE = 3000  # at most, so that no large one decides what holds for all
_CHAT_TURNS = 1100  # a service
_MULTIWOZ_COPIES = 2


class Example(NamedTuple):
    """One turn. Features are numbered as they are met."""

    domain: str
    features: np.ndarray  # the turn's, and then each proposal's
    sizes: np.ndarray  # of those lists
    related: np.ndarray
    labels: np.ndarray  # 1, 0, or -1 where the logs do not say


def learn_vocabulary(turns):
    counts, domains, aliases = Counter(), defaultdict(set), Counter()
    for turn in turns:
        text = turn.text.lower()
        for value, said in turn.worded:
            text = text.replace(said.lower(), " ") if len(said) > 2 else text
            if not re.search(r"\d", value + said) and value.lower() not in (
                said.lower(),
                "dontcare",
            ):
                aliases[value.lower(), said.lower()] += 1
        counts.update(token.word for token in split(turn.text))
        for token in split(text):
            domains[token.word].add(domain_of(turn.service))
    frequent = [word for word, count in counts.items() if count >= 200 and len(word) > 5]

    def is_a_typo(word):
        near = process.extractOne(word, frequent, scorer=distance.OSA.distance, score_cutoff=1)
        return near is not None and counts[near[0]] > 30 * counts[word] and word[-1] not in "sd"

    words = (word for word, count in counts.most_common() if count >= 3 and word.isalpha())
    known = [word for word in words if not is_a_typo(word)]
    by_value = defaultdict(list)
    for (value, said), count in sorted(aliases.items()):
        if count >= 2 and f" {said} " not in f" {value} ":
            by_value[value].append(said)
    return Vocabulary(
        known, frozenset(w for w in known if len(domains.get(w, ())) >= 3), dict(by_value)
    )


def _as_tables(offering, reader):
    """Let searches take the columns that a table's do, such as prices and ratings."""
    intents = offering.intents.copy()
    for index, catalogue in enumerate(reader.catalogues.values()):
        own = (intents["service"] == index) & (intents["transactional"] == 0)
        for place, field in enumerate(catalogue.fields):
            is_listed = 0 < len(field.slot.spellings) < 30 or field.kind != TEXT
            if is_listed and "fact" in field.traits and "~phone" not in field.senses:
                intents["parameters"][own] |= 1 << place
    return offering._replace(intents=intents)


class Examples:
    """Collects examples, and numbers their features."""

    def __init__(self, vocabulary, seed):
        self.vocabulary, self._random = vocabulary, random.Random(seed)
        self.all, self.numbers = [], defaultdict(lambda: len(self.numbers))

    def _keep(self, turn, features, proposals, labels):
        lists = [features, *(each.features for each in proposals)]
        numbers = np.array([self.numbers[each] for own in lists for each in own], np.int32)
        sizes, related = np.array([*map(len, lists)]), relations(proposals).astype(bool)
        labels = np.array(labels, np.int8)
        self.all.append(Example(domain_of(turn.service), numbers, sizes, related, labels))

    def _add(self, reader, turn, prefix, among=(), is_about_none=False):
        turn = restyled(self._random, turn)
        spoken_of = (act.service for act in reversed(turn.after) if act.service)
        previous = next(spoken_of, turn.previous)
        situation = reader.situation(turn.text, turn.after, previous, NOW.date())
        if not len(situation.sentence):
            return
        if len(among) > 1:
            features, proposals = reader.about_services(situation, among)
            labels = [p.act.service == turn.service and not is_about_none for p in proposals]
            self._keep(turn, features, proposals, labels)
        features, proposals = reader.about_acts(situation, reader.catalogues[turn.service])
        labels = [
            comparable(kind, slot and prefix + slot, value) in turn.acts
            if kind in turn.labelled
            else -1
            for (kind, _, slot, value, *_), *_ in proposals
        ]
        self._keep(turn, features, proposals, labels)

    def add_chat(self, offering, services, is_multiwoz=False, copies=1):
        tables, random = Reader(offering, self.vocabulary), self._random
        writers = {
            name: ChatWriter(random, tables.catalogues[name], f"{name}." if is_multiwoz else "")
            for name in services
        }
        for service, writer in writers.items():
            others = [name for name in services if domain_of(name) != domain_of(service)]
            for _ in range(_CHAT_TURNS * copies):
                turn, is_told = writer.turn(writers[random.choice(others)])
                # A short turn at the opening, such as "I'd like to book", is about no service.
                is_open = not is_told and not any(kind in SLOT_KINDS for kind, _, _ in turn.acts)
                texts = {f.name for f in tables.catalogues[service].fields if f.kind == TEXT}
                slots = (slot.rpartition(".")[2] for kind, slot, _ in turn.acts if kind == "inform")
                is_told, among = is_told or bool(texts & {*slots}), ()
                if is_open or (
                    is_told and random.random() < (0.2 if turn.previous == service else 0.7)
                ):
                    among = self._rivals(tables, services, {service, turn.previous or service})
                self._add(tables, turn, f"{service}." if is_multiwoz else "", among, is_open)

    def _rivals(self, reader, services, own):
        """Return some services with a few of other domains."""
        others = [s for s in services if domain_of(s) not in map(domain_of, own)]
        drawn = {domain_of(s): s for s in self._random.sample(others, min(len(others), 2))}
        return [reader.catalogues[name] for name in sorted({*own, *drawn.values()})]

    def add_sgd(self, offering, dialogues):
        reader, counts = Reader(offering, self.vocabulary), Counter()
        services = sorted({turn.service for dialogue in dialogues for turn in dialogue})
        for dialogue in self._random.sample(dialogues, len(dialogues)):
            for turn in dialogue:
                counts[turn.service] += 1
                if counts[turn.service] > _TURNS_A_SERVICE:
                    continue
                among = ()
                if self._random.random() < (0.08 if turn.service == turn.previous else 0.4):
                    among = self._rivals(reader, services, {*turn.services} & {*services})
                is_moved = self._random.random() < 0.25
                self._add(
                    reader, moved(self._random, turn, dialogue) if is_moved else turn, "", among
                )
        self.add_chat(_as_tables(offering, reader), services)

    def add_multiwoz(self, offering, dialogues):
        reader = Reader(offering, self.vocabulary)
        turns = [
            turn for dialogue in dialogues for turn in dialogue if turn.service or turn.previous
        ]
        # The logs hardly have the others, which the network should not learn to rule out.
        counts = Counter(turn.service for turn in turns)
        often = [each for name, each in reader.catalogues.items() if counts[name] > 100]
        for _ in range(_MULTIWOZ_COPIES):
            for turn in turns:
                service = turn.service or turn.previous
                self._add(reader, turn._replace(service=service), f"{service}.", often)
        self.add_chat(offering, [each.name for each in often], is_multiwoz=True)
