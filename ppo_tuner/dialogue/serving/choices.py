"""The short answers to a bot's turn, for a user to pick from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.language.phrases import Phrases
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.wording import Wording


class Choice(NamedTuple):
    """A button: what it shows, and the text that it sends."""

    title: str
    payload: str


def choices_after(
    acts: Sequence[Act], services: Mapping[str, Service], wording: Wording
) -> list[Choice]:
    """Return the values of the first slot asked for that has few, or else a yes and a no."""
    asked = [(services[str(act.service)], str(act.slot)) for act in acts if act.kind == "request"]
    slots = [service.slot(name) for service, name in asked]
    truths = [slot for slot in slots if slot.by_truth]
    for slot in slots:
        if truths == [slot]:  # with two, a bare yes could be about either
            return _yes_and_no(wording)
        if slot.choices and not slot.by_truth:
            words = Phrases(wording, {slot.name: slot})
            return [Choice(words.value(slot.name, value), value) for value in slot.choices]
    return _yes_and_no(wording) if wants_a_yes(acts) and not asked else []


def wants_a_yes(acts: Sequence[Act]) -> bool:
    return any(act.kind in ("confirm", "offer_intent", "offer") for act in acts)


def _yes_and_no(wording: Wording) -> list[Choice]:
    return [Choice(wording.say(word).capitalize(), word) for word in ("yes", "no")]
