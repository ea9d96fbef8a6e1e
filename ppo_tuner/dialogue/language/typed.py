"""Reads and completes what a person types: `topic slot=value slot<=value slot? word`."""

import difflib
import re
from collections.abc import Iterable, Sequence

from ppo_tuner.dialogue.acts import DONT_CARE, Act, Ontology, Topic
from ppo_tuner.dialogue.values import plain_name
from ppo_tuner.errors import InputError

# A slot's name with its sign. What follows `=`, up to the next such, is the value.
_SLOT = re.compile(r"(?:^|(?<=[\s,]))([\w-]+)\s*([=?]|[!<>]=)")
_REPLY_WORDS = {
    "affirm": "yes", "negate": "no", "select": "select", "request_alts": "other",
    "greet": "hello", "thank_you": "thanks", "book": "book", "amend": "change",
    "negate_intent": "cancel",
}  # fmt: skip
_COURTESIES = {"greet", "thank_you"}  # these need no topic


def _typed(name: str) -> str:
    return name.replace(" ", "_") if re.fullmatch(r"[\w .-]*", name) else plain_name(name)


def _find(word: str, names: Iterable[str], what: str) -> str:
    known = {_typed(name).lower(): name for name in names}
    if word.lower() in known:
        return known[word.lower()]
    close = [known[each] for each in difflib.get_close_matches(word.lower(), known, n=1)]
    advice = f"Did you mean {_typed(close[0])}?" if close else "Tab lists them; help explains."
    raise InputError(f"There is no {what} {word!r}. {advice}")


def as_line(acts: Sequence[Act]) -> str:
    """Return the line that a person would type to open a topic with these acts."""
    opening, *rest = acts
    words = [
        f"{act.slot}?" if act.value is None else f"{_typed(str(act.slot))}={act.value}"
        for act in rest
    ]
    return " ".join([Topic(str(opening.service), opening.value).name, *words])


def shown(act: Act) -> str:
    """Return a user's act in a few characters, with its confidence."""
    name = ".".join(filter(None, (act.service, act.slot and _typed(act.slot))))
    value = "" if act.value is None else f"{act.operator or '=' if act.slot else ' '}{act.value}"
    return " ".join(f"{act.kind} {name}{value} ({act.confidence:.2f})".split())


class Reader:
    """Reads typed lines as the acts of one ontology, and completes their words."""

    def __init__(self, ontology: Ontology) -> None:
        asked: dict[str, list[str] | None] = dict.fromkeys(ontology.faq)
        self._slots = {topic: asked | slots for topic, slots in ontology.topics.items()}
        self._faq = ontology.faq
        self.topics = {topic.name: topic for topic in ontology.topics}
        self._only = next(iter(ontology.topics)) if len(ontology.topics) == 1 else None
        self.replies = {_REPLY_WORDS[kind]: kind for kind in ontology.replies}

    def read(self, line: str, topic: Topic | None) -> list[Act]:
        """Return the line's acts, about `topic` unless it names another. Raises InputError."""
        head, *rest = _SLOT.split(line)
        kinds, topic = [], topic or self._only
        for word in head.replace(",", " ").split():
            name = _find(word, [*self.topics, *self.replies], "topic or reply")
            topic = topic if name in self.replies else self.topics[name]
            kinds.append(self.replies.get(name, "inform_intent"))
        if not topic and not rest and kinds and set(kinds) <= _COURTESIES:
            return [Act(kind) for kind in kinds]
        if not topic and not kinds and rest and set(rest[1::3]) == {"?"} and self._faq:
            return [Act("request", None, _find(name, self._faq, "question")) for name in rest[::3]]
        if not topic:
            raise InputError(f"Start with a topic, such as {next(iter(self.topics))}.")
        (service, intent), slots = topic, self._slots[topic]
        intents = {"inform_intent": intent, "book": "book", "amend": "amend"}
        acts = [
            Act("inform_intent" if k in intents else k, service, value=intents.get(k))
            for k in kinds
        ]
        for name, sign, tail in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            slot, value = _find(name, slots, f"slot of {topic.name} named"), tail.strip(" ,\t")
            if sign == "?":
                if value:
                    raise InputError(f"Put {value!r} first, or write it as slot=value.")
                acts.append(Act("request", service, slot))
            elif (values := slots[slot]) is None or not value:
                raise InputError(
                    f"Ask for it with {name}?" if values is None else f"Give {name} a value."
                )
            else:
                spelt = {each.lower(): each for each in values} | {"any": DONT_CARE}
                operator, given = None if sign == "=" else sign, spelt.get(value.lower(), value)
                acts.append(Act("inform", service, slot, given, operator=operator))
        if not acts:
            raise InputError("Name a topic, give slot=value, or ask slot?")
        return acts

    def acts_or_text(self, line: str, topic: Topic | None) -> list[Act] | str:
        """Return a line's acts if it is written as such, and otherwise the line: a sentence."""
        if re.search(r"\w\s*[!<>]?=", line):
            return self.read(line, topic)
        try:
            acts = self.read(line, topic)
        except InputError:
            return line
        # "Yes, price?" is no plain yes, though it can be read as two acts.
        return line if len(acts) > 1 and any(act.kind == "affirm" for act in acts) else acts

    def complete(self, line: str, topic: Topic | None) -> list[str]:
        """Return the completions of the line's last word, which ends at a space, comma or `=`."""
        word = re.split(r"[\s,=]", line)[-1]
        head, *rest = _SLOT.split(line)
        named = {each.lower() for each in head.split()}
        topic = next((each for name, each in self.topics.items() if name.lower() in named), topic)
        topic = topic or self._only
        slots = self._slots[topic] if topic else {}
        if rest and rest[-2] != "?":
            begun = rest[-1].lstrip().lower()
            own = next((v for s, v in slots.items() if _typed(s).lower() == rest[-3].lower()), None)
            values = [value for value in [*(own or []), "any"] if value.lower().startswith(begun)]
            if values or word == rest[-1]:
                return [value[len(begun) - len(word) :] for value in values]
        options = [f"{_typed(slot)}?" for slot in slots]
        options += [f"{_typed(slot)}=" for slot, values in slots.items() if values is not None]
        options += [] if rest else [*self.topics, *self.replies]
        return sorted(option for option in options if option.lower().startswith(word.lower()))
