"""Words a simulated user's turn in varied ways, for any schema."""

import re
from collections.abc import Sequence
from datetime import date
from random import Random

import numpy as np

from ppo_tuner.dialogue.acts import BOOK, CHANGES, DONT_CARE, SEARCH, Act
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.language.user_slots import SlotWords, Wish, phrases, spaced

_IN_LOWER_CASE, _WITH_A_TYPO = 0.25, 0.08  # shares of the turns
_IN_ONE_SENTENCE = 0.75  # the share of the values that join a sentence, where they can
_PARAPHRASED = 0.5  # the share of the requests that do not name their slot, where they can
_ORDER = "greet", "affirm", "negate", "select", "negate_intent", "affirm_intent", "request_alts"
_GIVING = "sentences", "phrases", "adjective"  # the parts of a role that give a value
_MASS_NOUNS = "money", "weather", "police"


def _with_article(noun: str) -> str:
    if noun.endswith(_MASS_NOUNS):
        return noun if noun == "money" else f"the {noun}"
    if re.search(r"[^s]s$", noun):
        return noun
    return f"{'an' if re.match('(?!one|eu|uni)[aeiou]', noun.lower()) else 'a'} {noun}"


def _listed(parts: Sequence[str], word: str) -> str:
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else parts[0]


def _with_a_typo(text: str, draw: Random) -> str:
    """Swap, drop or double a letter of a long word. A name keeps its spelling."""
    words = list(re.finditer(r"(?<![\w@.])[a-z]{6,}\b(?!@)", text))
    if not words:
        return text
    word = draw.choice(words)
    at = draw.randrange(word.start() + 1, word.end() - 1)
    first, second = text[at], text[at + 1]
    return text[:at] + draw.choice([second + first, second, first * 2 + second]) + text[at + 2 :]


def _slot_words(offering: Offering, service: int, values: Sequence[str]) -> dict[str, SlotWords]:
    intents = offering.intents[offering.intents["service"] == service]
    names, settable = (np.bitwise_or.reduce(intents[field]) for field in ("name", "parameters"))
    words = {}
    for place, slot in enumerate(offering.slots[service]):
        own = words[slot.name] = SlotWords(slot, values[place], names_rows=False)
        if names >> place & 1 and own.type == "text":
            words[slot.name] = SlotWords(slot, values[place], names_rows=True)
    _name_rivals([own for at, own in enumerate(words.values()) if settable >> at & 1], _GIVING)
    _name_rivals(list(words.values()), ("asks",))
    return words


def _name_rivals(slots: Sequence[SlotWords], fields: Sequence[str]) -> None:
    """Words that fit two slots would leave anybody guessing, so such slots go by their names."""
    signatures = [words.signature(fields) for words in slots]
    for words, signature in zip(slots, signatures, strict=True):
        if signatures.count(signature) > 1:
            words.role = {key: each for key, each in words.role.items() if key not in fields}


class UserWording:
    """Turns a user's acts into a message. Its choices all come from `draw`."""

    def __init__(self, offering: Offering, samples: Sequence[Sequence[str]], today: date) -> None:
        """`samples` has a value, or "", for each slot of each service."""
        self._today = today
        self._slots = {
            name: _slot_words(offering, nth, samples[nth])
            for nth, name in enumerate(offering.names.services)
        }

    def __call__(self, acts: Sequence[Act], after: Sequence[Act], draw: Random) -> str:
        """`after` is the system's turn that it answers."""
        kinds = {act.kind for act in acts}
        parts = [self._flag(kind, after, draw) for kind in _ORDER if kind in kinds]
        parts += self._statements(acts, after, draw) + self._questions(acts, draw)
        parts += [draw.choice(phrases()[k]) for k in ("thank_you", "goodbye") if k in kinds]
        text = ""
        for part in parts:
            if text.endswith(","):
                part = part if re.match(r"I\b", part) else part[0].lower() + part[1:]
            else:
                part = part[0].upper() + part[1:]
                text += "." if text[-1:].isalnum() else ""
            text = f"{text} {part}".strip()
        text = text.removesuffix(",")
        if draw.random() < _WITH_A_TYPO:
            text = _with_a_typo(text, draw)
        return text.lower().rstrip(".?!") if draw.random() < _IN_LOWER_CASE else text

    def _flag(self, kind: str, after: Sequence[Act], draw: Random) -> str:
        is_under_way = any(act.kind in ("confirm", "request") for act in after)
        key = "back_out" if kind == "negate_intent" and is_under_way else kind
        return str(draw.choice(phrases()[key]))

    def _statements(self, acts: Sequence[Act], after: Sequence[Act], draw: Random) -> list[str]:
        informs: dict[SlotWords, list[Act]] = {}
        for act in acts:
            if act.kind == "inform":
                informs.setdefault(self._slots[str(act.service)][str(act.slot)], []).append(act)
        waived = [words for words, own in informs.items() if own[0].value == DONT_CARE]
        wishes = [
            words.give(own, self._today, draw)
            for words, own in informs.items()
            if words not in waived
        ]
        draw.shuffle(wishes)
        asked = {act.slot for act in after if act.kind == "request"}
        is_answer = all(act.kind == "inform" for act in acts)
        is_answer &= {words.slot.name for words in informs} == asked
        if is_answer and informs and draw.random() < 0.5:
            if not wishes:
                return [draw.choice(phrases()["no_wish_at_all"])]
            if len(informs) == 1 and wishes[0].short:
                return [draw.choice(phrases()["short"]).format(value=wishes[0].short)]
        parts = self._wishes(acts, wishes, after, draw)
        if waived:
            labels = _listed([words.label for words in waived], "or")
            parts.append(draw.choice(phrases()["no_wish"]).format(slot=labels))
        return parts

    def _wishes(
        self, acts: Sequence[Act], wishes: list[Wish], after: Sequence[Act], draw: Random
    ) -> list[str]:
        opening = next((act for act in acts if act.kind == "inform_intent"), None)
        is_known = opening is not None and any(act.service == opening.service for act in after)
        parts, adjective = [], None
        if opening and opening.value in CHANGES:
            service = "" if is_known else f"{spaced(str(opening.service))} "
            parts.append(draw.choice(phrases()[opening.value]).format(service=service))
        elif opening and (opening.value == SEARCH or (opening.value == BOOK and not is_known)):
            adjective = next((wish for wish in wishes if wish.adjective), None)
        wishes = [wish for wish in wishes if wish is not adjective]
        joined = [wish for wish in wishes if wish.phrase and draw.random() < _IN_ONE_SENTENCE]
        more = " ".join(str(wish.phrase) for wish in joined)
        if opening and not parts:
            before = f"{adjective.adjective} " if adjective else ""
            parts.append(self._opening(opening, is_known, before, more and f" {more}", draw))
        elif more:
            corrects = parts or any(act.kind == "negate" for act in acts)
            templates = phrases()["correction" if corrects else "more"]
            parts.append(draw.choice(templates).format(more=more))
        return parts + [wish.sentence for wish in wishes if wish not in joined]

    def _opening(self, act: Act, is_known: bool, adjective: str, more: str, draw: Random) -> str:
        if act.value in (SEARCH, BOOK):
            key = "book_it" if act.value == BOOK and is_known else str(act.value)
            thing = _with_article(adjective + spaced(str(act.service)))
            return str(draw.choice(phrases()[key])).format(thing=thing, more=more)
        verb, _, noun = spaced(str(act.value)).partition(" ")
        if verb == "book" and "appointment" not in noun:
            verb = "reserve"
        verb = draw.choice(phrases()["verbs"].get(verb, [verb]))
        noun = phrases()["labels"].get(noun, noun)
        action = f"{verb} {_with_article(noun)}" if noun else verb
        return str(draw.choice(phrases()["intent"])).format(action=action, more=more)

    def _questions(self, acts: Sequence[Act], draw: Random) -> list[str]:
        asked = [self._slots[str(a.service)][str(a.slot)] for a in acts if a.kind == "request"]
        own, named = [], []
        for words in asked:
            question = words.ask(draw)
            if question and ("wanted" in words.role or draw.random() < _PARAPHRASED):
                own.append(question)
            else:
                named.append(words.label)
        if named:
            own.insert(0, draw.choice(phrases()["ask"]).format(slot=_listed(named, "and")))
        return own
