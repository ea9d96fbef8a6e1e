"""Reads and completes what a person types: `topic slot=value slot? word`."""

import difflib
import re
from collections.abc import Iterable, Sequence

from ppo_tuner.dialogue.text.words import Act, Vocabulary
from ppo_tuner.errors import InputError

# A slot's name with its sign. What follows `=`, up to the next such, is the value.
_SLOT = re.compile(r"(?:^|(?<=[\s,]))([\w-]+)\s*([=?])")


def _typed(name: str) -> str:
    return name.replace(" ", "_")


def _find(word: str, names: Iterable[str], what: str) -> str:
    known = {_typed(name).lower(): name for name in names}
    if word.lower() in known:
        return known[word.lower()]
    close = [known[each] for each in difflib.get_close_matches(word.lower(), known, n=1)]
    advice = f"Did you mean {_typed(close[0])}?" if close else "Tab lists them; help explains."
    raise InputError(f"There is no {what} {word!r}. {advice}")


class Reader:
    def __init__(self, vocabulary: Vocabulary, replies: Sequence[str]) -> None:
        self._vocabulary, self._replies = vocabulary, replies

    def read(self, line: str, topic: str) -> list[Act]:
        """`topic` holds unless the line names another."""
        head, *rest = _SLOT.split(line)
        kinds = []
        for word in head.replace(",", " ").split():
            name = _find(word, [*self._vocabulary, *self._replies], "topic or reply")
            topic = topic if name in self._replies else name
            kinds.append(name if name in self._replies else "open")
        if not topic:
            raise InputError(f"Start with a topic, such as {next(iter(self._vocabulary))}.")
        acts, slots = [Act(kind, topic) for kind in kinds], self._vocabulary[topic]
        for name, sign, tail in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            slot, value = _find(name, slots, f"slot of {topic} named"), tail.strip(" ,\t")
            if sign == "?":
                if value:
                    raise InputError(f"Put {value!r} first, or write it as slot=value.")
                acts.append(Act("request", topic, slot))
            elif (values := slots[slot]) is None or not value:
                raise InputError(
                    f"Ask for it with {name}?" if values is None else f"Give {name} a value."
                )
            else:
                spelt = {each.lower(): each for each in values} | {"any": "dontcare"}
                acts.append(Act("inform", topic, slot, spelt.get(value.lower(), value)))
        if not acts:
            raise InputError("Name a topic, give slot=value, or ask slot?")
        return acts

    def complete(self, line: str, topic: str) -> list[str]:
        """What may stand in place of the line's last word, which ends at a space, comma or `=`."""
        word = re.split(r"[\s,=]", line)[-1]
        head, *rest = _SLOT.split(line)
        named = {each.lower() for each in head.split()}
        topic = next((name for name in self._vocabulary if name.lower() in named), topic)
        slots = self._vocabulary.get(topic, {})
        if rest and rest[-2] == "=":
            begun = rest[-1].lstrip().lower()
            own = next((v for s, v in slots.items() if _typed(s).lower() == rest[-3].lower()), None)
            values = [value for value in [*(own or []), "any"] if value.lower().startswith(begun)]
            if values or word == rest[-1]:
                return [value[len(begun) - len(word) :] for value in values]
        options = [f"{_typed(slot)}?" for slot in slots]
        options += [f"{_typed(slot)}=" for slot, values in slots.items() if values is not None]
        options += [] if rest else [*self._vocabulary, *self._replies]
        return sorted(option for option in options if option.lower().startswith(word.lower()))
