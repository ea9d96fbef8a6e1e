"""What a logged user wanted, read from the calls that were made and the rows that it took."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ppo_tuner.dialogue.data.corpus import MAX_RESULTS
from ppo_tuner.dialogue.schema import NOTHING

Frame = Mapping[str, Any]


@dataclass
class Call:
    """One call that a logged system made, with its results."""

    service: str
    intent: str
    transactional: bool
    values: Mapping[str, str]
    results: list[Mapping[str, str]]
    succeeds: bool


@dataclass
class Task:
    """One search or transaction of a logged goal."""

    call: int  # its last
    result: int = NOTHING  # which of the call's was last offered
    described: set[str] = field(default_factory=set)
    requests: set[str] = field(default_factory=set)
    closed: bool = False


def said(frame: Frame, act: str) -> dict[str, list[str]]:
    """Return the values of one kind of act, by slot."""
    acts = [each for each in frame["actions"] if each["act"] == act]
    return {each["slot"]: each["canonical_values"] or each["values"] for each in acts}


def offered(frame: Frame, reply: list[Frame]) -> dict[str, str]:
    """Return the offered values. Of several, that is the one that the user took, or the last."""
    taken = {
        value for each in reply for values in said(each, "SELECT").values() for value in values
    }
    return {
        slot: next((value for value in values if value in taken), values[-1])
        for slot, values in said(frame, "OFFER").items()
        if values
    }


class Goal:
    """The calls and tasks of one logged dialogue.

    Consecutive calls of one search are one task, until it fails or a row is taken.
    """

    def __init__(self, turns: list[Any], transactions: set[tuple[str, str]]) -> None:
        self.calls: list[Call] = []
        self.tasks: list[Task] = []
        self._transactions = transactions
        for nth, turn in enumerate(turns):
            for frame in turn["frames"]:
                if turn["speaker"] == "SYSTEM":
                    reply = turns[nth + 1]["frames"] if nth + 1 < len(turns) else []
                    self._follow_system(frame, offered(frame, reply))
                elif self.tasks and said(frame, "SELECT"):
                    self.tasks[-1].closed = True

    def _add_call(self, frame: Frame) -> None:
        service, intent = frame["service"], frame["service_call"]["method"]
        transactional = (service, intent) in self._transactions
        values, results = frame["service_call"]["parameters"], frame["service_results"]
        succeeds = not said(frame, "NOTIFY_FAILURE")
        if self.tasks and not self.tasks[-1].closed:
            last = self.calls[self.tasks[-1].call]
            if (last.service, last.intent) == (service, intent):
                self.tasks.pop()
        self.tasks.append(Task(len(self.calls), closed=transactional))
        self.calls.append(
            Call(service, intent, transactional, values, results[:MAX_RESULTS], succeeds)
        )

    def _follow_system(self, frame: Frame, offer: dict[str, str]) -> None:
        if "service_call" in frame:
            self._add_call(frame)
        if not self.tasks:
            return
        task = self.tasks[-1]
        call = self.calls[task.call]
        if frame["service"] != call.service:
            return
        if call.transactional:
            task.result = 0 if call.succeeds and call.results else NOTHING
        elif task.closed:
            return
        elif offer:
            later = [*range(task.result + 1, len(call.results)), *range(task.result + 1)]
            fits = (nth for nth in later if offer.items() <= call.results[nth].items())
            task.result = next(fits, NOTHING)
            task.described, task.requests = offer.keys() - call.values.keys(), set()
        elif said(frame, "NOTIFY_FAILURE"):
            self.tasks[-1] = task = Task(task.call, closed=True)
        if task.result != NOTHING:
            task.requests |= said(frame, "INFORM").keys() & call.results[task.result].keys()

    def flaw(self) -> str | None:
        """Return why no system could satisfy the goal, or None if one could."""
        if not self.tasks:
            return "it makes no call"
        for task in self.tasks:
            if task.result == NOTHING and (task.described or not task.closed):
                return "a search ends with neither one of its results nor a failure"
        return None
