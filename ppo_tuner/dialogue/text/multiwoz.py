"""MultiWOZ's goals and acts as text, and a person in the user's place."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.environment import Actor
from ppo_tuner.dialogue.text.words import Act, Vocabulary, listed, spaced
from ppo_tuner.dialogue.worlds.compiled import Record
from ppo_tuner.dialogue.worlds.multiwoz import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.clock import read_time
from ppo_tuner.dialogue.worlds.multiwoz.codec import code_label, text_label
from ppo_tuner.dialogue.worlds.multiwoz.listener import Listener
from ppo_tuner.dialogue.worlds.multiwoz.values import DIGIT, EMPTY, MIDNIGHT, MONDAY
from ppo_tuner.dialogue.worlds.multiwoz.world import MultiWozWorld

_HALF_HOURS = range(MIDNIGHT + 6 * 60, MIDNIGHT + 24 * 60, 30)
_USUAL = {
    o.DAY: range(MONDAY, MONDAY + 7),
    o.PEOPLE: range(DIGIT + 1, DIGIT + 9),
    o.STAY: range(DIGIT + 1, DIGIT + 6),
    o.TIME: _HALF_HOURS,
    o.LEAVE_AT: _HALF_HOURS,
    o.ARRIVE_BY: _HALF_HOURS,
}
_BY_INTENT = {
    o.BYE: "bye",
    o.NO_OFFER: "no_match",
    o.BOOK: "booked",
    o.REQUEST: "request",
    o.REQUEST_MORE: "anything_else",
}
_USERS_BY_SLOT = {o.NO_SLOT: "open", o.CHOICE: "any", o.NOT_BOOK: "no_booking"}
_SYSTEMS_BY_SLOT = {o.NO_SLOT: "offer_booking", o.CHOICE: "count", o.NAME: "offer"}


def _act(domain: int, intent: int, slot: int, value: str, by_user: bool) -> Act:
    by_slot = _USERS_BY_SLOT if by_user else _SYSTEMS_BY_SLOT
    kind = _BY_INTENT.get(intent) or by_slot.get(slot, "inform")
    topic = o.DOMAIN_NAMES[domain] if domain < o.DOMAINS else ""
    return Act(kind, topic, o.SLOT_NAMES[slot], value)


class MultiWozTalk:
    """A `conversation.Talk`."""

    replies: tuple[str, ...] = ()
    example = "restaurant food=italian area=centre phone?"

    def __init__(self, world: MultiWozWorld) -> None:
        self._world, self._text = world, world.lexicon.text
        self.restart()

    def goal(self, dialogue: Record) -> list[str]:
        goal = dialogue["goal"]

        def values(row: np.ndarray) -> str:
            slots = np.flatnonzero(row)
            return listed([f"{spaced(o.SLOT_NAMES[s])} {self._text(row[s])}" for s in slots])

        lines = []
        for domain in goal["domains"][: goal["domain_count"]]:
            asked = [spaced(o.SLOT_NAMES[slot]) for slot in o.members(goal["requests"][domain])]
            doomed = values(goal["doomed"][domain]) if goal["doomed_set"] >> domain & 1 else ""
            parts = {
                "first try": doomed,
                "find": values(goal["constraints"][domain]),
                "ask for": listed(asked),
                "book for": values(goal["details"][domain]),
            }
            wishes = "; ".join(f"{verb} {what}" for verb, what in parts.items() if what)
            lines.append(f"{o.DOMAIN_NAMES[domain].capitalize()}: {wishes}.")
        return lines

    def acts(self, dialogue: Record, by_user: bool) -> list[Act]:
        turn = dialogue["user_turn" if by_user else "system_turn"]
        return [
            _act(domain, intent, slot, self._text(value), by_user)
            for domain, intent, slot, value in turn["items"][: turn["count"]].tolist()
        ]

    def vocabulary(self) -> Vocabulary:
        db = self._world.db

        def values(domain: int, slot: int) -> list[str] | None:
            if not (o.CONSTRAINTS[domain] | o.DETAILS[domain]) >> slot & 1:
                return None
            column = db.cells[db.start[domain] : db.start[domain] + db.size[domain], slot]
            if domain == o.TAXI:
                column = db.cells[:, o.NAME]
            codes = _USUAL.get(slot) or np.unique(column[column != EMPTY]).tolist()
            return [self._text(code) for code in codes]

        return {
            o.DOMAIN_NAMES[domain]: {
                o.SLOT_NAMES[slot]: values(domain, slot)
                for slot in o.members((o.COLUMNS | o.CONSTRAINTS | o.DETAILS)[domain])
            }
            for domain in range(o.DOMAINS)
        }

    def restart(self) -> None:
        self._listener = Listener(self._world.db, self._world.lexicon)
        self._said: list[list[str]] = []
        self._belief: dict[str, dict[str, dict[str, str]]] = {}

    def topic(self, last: str) -> str:
        return last

    def answer(self, system: Actor, acts: Sequence[Act]) -> list[Act]:
        heard = []
        for kind, topic, slot, value in acts:
            intent, domain = (
                o.REQUEST if kind == "request" else o.INFORM,
                o.DOMAIN_NAMES.index(topic),
            )
            slot_code = o.SLOT_NAMES.index(slot or "none")
            if slot_code in (o.TIME, o.LEAVE_AT, o.ARRIVE_BY):
                value = read_time(value) or value
            label = text_label(domain, intent, slot_code)
            heard.append([*label, value or ("?" if slot else "none")])
            if kind == "inform":
                self._belief.setdefault(topic, {"semi": {}})["semi"][slot] = value
        self._listener = self._listener.after(self._said, heard, self._belief)
        self._said = self._listener.word(system(self._listener.seen)[0])
        labels = [(code_label(*act[:3]), act[3]) for act in self._said]
        return [_act(*label, value, by_user=False) for label, value in labels if label]
