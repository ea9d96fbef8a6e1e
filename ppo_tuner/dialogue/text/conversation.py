"""Simulated dialogues as transcripts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ppo_tuner.dialogue.environment import Actor
from ppo_tuner.dialogue.evaluation import fault
from ppo_tuner.dialogue.text.multiwoz import MultiWozTalk
from ppo_tuner.dialogue.text.sgd import SgdTalk
from ppo_tuner.dialogue.text.words import Act, Vocabulary, sentences
from ppo_tuner.dialogue.worlds.compiled import Record
from ppo_tuner.dialogue.worlds.multiwoz.world import MultiWozWorld
from ppo_tuner.dialogue.worlds.sgd.world import SgdWorld


class Talk(Protocol):
    """One world, in text."""

    replies: tuple[str, ...]  # kinds of act that a person says by that word alone
    example: str  # of a line that a person may type

    def goal(self, dialogue: Record) -> list[str]: ...

    def acts(self, dialogue: Record, by_user: bool) -> list[Act]:
        """One side's last turn."""

    def vocabulary(self) -> Vocabulary: ...

    def restart(self) -> None:
        """Begin a dialogue with a person."""

    def answer(self, system: Actor, acts: Sequence[Act]) -> list[Act]:
        """The system's reply to the person's acts, which are all about one topic."""

    def topic(self, last: str) -> str:
        """What the dialogue is now about, given what the person last named."""


class Transcript(NamedTuple):
    goal: list[str]
    turns: list[str]  # the user's and the system's by turns
    fault: str | None


def talk_in(world: MultiWozWorld | SgdWorld, split: str) -> Talk:
    return SgdTalk(world, split) if isinstance(world, SgdWorld) else MultiWozTalk(world)


def transcribe(
    world: MultiWozWorld | SgdWorld, system: Actor, split: str, seed: int, mishear_rate: float = 0.0
) -> Transcript:
    """The dialogue that an evaluation plays for this one of its seeds."""
    talk = talk_in(world, split)
    environment = world.environment(split, np.array([seed], np.uint64), mishear_rate)
    seen, dialogue = environment.observe(), environment.dialogues[0]
    turns: list[str] = []
    topic = ""

    def note_user() -> None:
        nonlocal topic
        acts = talk.acts(dialogue, by_user=True)
        opened = [act.topic for act in acts if act.kind == "open"]
        turns.append(sentences(acts, True, opened[0] if opened else topic))
        topic = next((act.topic for act in acts if act.topic), topic)

    note_user()
    while True:
        step = environment.step(system(seen))
        turns.append(sentences(talk.acts(dialogue, by_user=False), False, topic))
        note_user()
        if step.ended[0]:
            return Transcript(talk.goal(dialogue), turns, fault(step.verdicts[0]))
        seen = environment.observe()
