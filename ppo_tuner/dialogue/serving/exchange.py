"""One exchange about one service: the user's acts, the calls that follow, and the reply."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import COURTESIES, REFERENCE, UNAVAILABLE, Act
from ppo_tuner.dialogue.compiled import bits
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.environment import Actor
from ppo_tuner.dialogue.language.sentences import Context
from ppo_tuner.dialogue.serving import steps
from ppo_tuner.dialogue.serving.backends import Desk
from ppo_tuner.dialogue.serving.calls import Calls
from ppo_tuner.dialogue.serving.changes import ChangeReader
from ppo_tuner.dialogue.serving.hearing import Hearing
from ppo_tuner.dialogue.serving.manners import mind_manners, spare_doubts
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.serving.replies import Opening, ReplyWriter
from ppo_tuner.dialogue.serving.state import State, now_of
from ppo_tuner.dialogue.serving.tables import TableDesk
from ppo_tuner.dialogue.simulation.features import LAYOUT
from ppo_tuner.dialogue.simulation.plain import system_acts
from ppo_tuner.dialogue.simulation.rules import RulePolicy
from ppo_tuner.dialogue.simulation.sides import blank_observation
from ppo_tuner.dialogue.simulation.views import Scene, View
from ppo_tuner.dialogue.values import folded, name_key
from ppo_tuner.dialogue.wishes import is_plain

_QUESTIONS = [t.REPEAT, t.REQ_MORE, t.OFFER_INTENT, t.READ_BACK]
_CONFIRMATIONS = np.char.startswith(LAYOUT.act_names, "confirm#")
_SLOT_QUESTIONS = np.char.startswith(LAYOUT.act_names, "request#") | _CONFIRMATIONS
# Details that are the same in all of a user's bookings.
_PERSONAL = re.compile(
    r"((sur|last|first|full|family|your|customer|guest) ?)?name|(phone|mobile|member)( number)?"
    r"|e-?mail|born|date of birth|contact"
)


class System(NamedTuple):
    """A policy, with the view through which it acts unless it has the full layout."""

    act: Actor
    view: View | None = None

    def choose(self, scene: Scene) -> np.ndarray:
        """Return its turn in the full layout."""
        if self.view is None:
            return self.act(scene.obs)
        if not self.view.can_follow(scene):
            return RulePolicy()(scene.obs)
        return self.view.full_acts(self.act(self.view.observe(scene)), scene)


class Exchange:
    """Call `hear`, and then `reply`, which makes the calls.

    The acts' slots and intents must be the service's own.
    """

    def __init__(self, offering: Offering, memory: Memory, desk: Desk, session: State) -> None:
        self._offering, self._intents, self._memory = offering, offering.intents, memory
        self._frame, self._service = memory.frame, memory.service
        self._hearing = Hearing(memory, now_of(session), isinstance(desk, TableDesk))
        self._calls, self._can_resend = Calls(self._intents, memory, desk, session), desk.can_resend
        self._preface: list[Act] = []  # refusals, and answers that no row holds
        self._is_clear = False  # the user's turn, so that nobody would ask to hear it again
        self._opening = Opening(memory.is_booking, memory.is_changing, None)

    def _has(self, field: str, flag: int) -> bool:
        return bool(self._frame[field] >> flag & 1)

    def hear(self, acts: Sequence[Act]) -> None:
        memory, hearing = self._memory, self._hearing
        self._is_clear = bool(acts) and all(a.confidence == 1 or a.kind in COURTESIES for a in acts)
        reader = ChangeReader(memory, hearing.today)
        heard = hearing.code(reader.read(acts), any(act.service for act in acts))
        self._preface = reader.answers + hearing.answers
        self._opening = self._opening._replace(reference=memory.booking.get(REFERENCE))
        if hearing.meanings or any(act.kind == "notify_failure" for act in self._preface):
            heard[0]["turn"]["flags"] &= ~(1 << t.AFFIRM)  # a yes with a condition that is not met
        earlier, passed, memory.passed = memory.belief, memory.passed, None
        steps.hear(self._intents, memory.array, heard)
        if self._has("user_flags", t.REQUEST_ALTS):  # that gives up a name, and no wish about names
            names = self._service.names_of(self._service.names & ~int(self._frame["informed"]))
            memory.believe({s: earlier[s] for s in names if not is_plain(earlier.get(s, ""))})
        if passed and self._changes_a_detail(earlier):
            memory.turn_back_to(passed)
        if hearing.unclear:
            self._frame["owed"], self._frame["calls"] = self._frame["owed"] | hearing.unclear, 0

    def _changes_a_detail(self, earlier: dict[str, str]) -> bool:
        """Say whether the user does only that, and so still wants the row that was refused."""
        informed, belief = int(self._frame["informed"]), self._memory.belief
        takes_it = self._frame["user_flags"] & bits([t.AFFIRM, t.SELECT, t.AFFIRM_INTENT])
        differs = any(
            earlier.get(s, belief.get(s)) != belief.get(s) for s in self._service.names_of(informed)
        )
        return (
            differs
            and self._memory.is_booking
            and not (takes_it or informed & ~self._service.details)
        )

    @property
    def begins_booking(self) -> bool:
        return self._memory.is_booking and not self._opening.was_booking

    def recall_details(self, given: Mapping[str, str]) -> None:
        """A new booking starts with who the user is. It can correct that at the read-back.

        `given` has the session's details so far, by their `name_key`.
        """
        service, memory = self._service, self._memory
        for name in service.names_of(service.details & ~int(self._frame["informed"])):
            is_personal = _PERSONAL.fullmatch(folded(name)) and not service.slot(name).spellings
            if is_personal and name_key(name) in given and name not in memory.belief:
                memory.believe({name: given[name_key(name)]})

    def reply(self, system: System, *, is_last: bool) -> tuple[list[Act], Context]:
        """Only the last exchange of a turn may ask a question."""
        frame, calls = self._frame, self._calls
        calls.make()
        writer = ReplyWriter(self._offering, self._memory, calls, self._opening, self._can_resend)
        is_leaving = self._has("user_flags", t.GOODBYE) and not self._memory.doubts_a_yes
        goodbye = [Act("goodbye")] if is_leaving else []
        if calls.fault == UNAVAILABLE:
            frame["system_flags"] = frame["system_confirmed"] = 0
            acts, context = writer.apology()
            return self._preface + acts + goodbye, context
        is_answered = (
            self._preface or self._hearing.meanings or (self._is_clear and not frame["requested"])
        )
        if is_answered and not (frame["user_flags"] or frame["informed"] or frame["requested"]):
            frame["user_flags"] = 1 << t.THANK_YOU  # it was heard, and has been answered
        if system.view is None:  # a released model keeps the replies that it gave
            spare_doubts(self._memory)
        before, asks = self._memory.array.copy(), is_last and not is_leaving
        system = System(RulePolicy()) if calls.refusal and system.view else system
        acts, said = self._speak(system, asks, is_leaving)
        for rules in RulePolicy(), RulePolicy(asks_until=0):  # if all that it chose is ruled out
            if asks and not any(act.kind != "greet" for act in acts):
                self._memory.array[:] = before
                acts, said = self._speak(System(rules), asks, is_leaving)
        acts, context = writer.write(acts, said, before[0], self._preface, asks)
        context = context._replace(meanings=self._hearing.meanings)
        greeting = [act for act in acts if act.kind == "greet"]
        return greeting + self._preface + acts[len(greeting) :] + goodbye, context

    def _speak(self, system: System, asks: bool, is_leaving: bool) -> tuple[list[Act], np.void]:
        obs, said = blank_observation(LAYOUT, 1), np.zeros(1, t.TURN)
        steps.show(self._intents, self._memory.array, obs)
        scene = Scene(obs, self._memory.array, np.array([self._service.index]))
        chosen = np.logical_and(system.choose(scene), obs.mask)
        chosen[0, t.REPEAT] &= not (self._is_clear or self._preface or self._calls.refusal)
        mind_manners(chosen[0], self._memory, self._calls, is_stored=system.view is not None)
        if not asks:
            chosen[0, _QUESTIONS] = chosen[0, _SLOT_QUESTIONS] = False
            chosen &= not is_leaving or bool(self._frame["requested"])
            self._frame["owed"], self._frame["checked"] = 0, 1
        steps.speak(self._intents, self._memory.array, chosen, said)
        singles = np.flatnonzero(chosen[0, _CONFIRMATIONS]).tolist()
        doubts = bits(singles) & said[0]["slots"][t.CONFIRM]
        if system.view and system.view.reads_back_in_part and doubts:
            said[0]["slots"][t.CONFIRM] = doubts
            said[0]["flags"] &= ~(1 << t.READ_BACK)
        return system_acts(self._intents, self._offering.names, said[0], self._memory.text), said[0]
