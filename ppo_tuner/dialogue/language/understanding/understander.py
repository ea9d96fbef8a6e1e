"""Decides on the acts of a sentence, from the network's probabilities and the rules."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime

from ppo_tuner.dialogue.acts import AMEND, SEARCH, Act, Topic
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.language.understanding.answers import (
    YESES,
    is_plain_no,
    is_plain_yes,
    may_book,
)
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue
from ppo_tuner.dialogue.language.understanding.checks import (
    lone_name,
    questions_of_truth,
    without_twins,
)
from ppo_tuner.dialogue.language.understanding.commands import change_in, is_farewell, is_greeting
from ppo_tuner.dialogue.language.understanding.confidences import ANSWERED, LIKELY, PLAIN, SURE
from ppo_tuner.dialogue.language.understanding.informs import informs_of
from ppo_tuner.dialogue.language.understanding.limits import Wish
from ppo_tuner.dialogue.language.understanding.network import Network, load_network
from ppo_tuner.dialogue.language.understanding.proposals import Proposal, relations
from ppo_tuner.dialogue.language.understanding.reader import Reader
from ppo_tuner.dialogue.language.understanding.reading import Situation
from ppo_tuner.dialogue.language.understanding.services import merit
from ppo_tuner.dialogue.language.understanding.table_turns import for_a_table
from ppo_tuner.dialogue.values import folded

_FINALISTS = 3  # services about which a sentence is read in full
_QUESTION = re.compile(r"\?|\b(?:how|what|when|where|who|which)\b")
_VAGUE = {"inform_intent", "request_alts"}  # kinds of act that say nothing of what is wanted
_Weighed = list[tuple[Proposal, float]]


def _with_named_searches(situation: Situation, catalogue: Catalogue, acts: list[Act]) -> list[Act]:
    """To ask for the balance is to check it, unless it has just been told."""
    told, kept, searches = {act.slot for act in situation.after}, [], []
    for act in acts:
        if not (search := act.kind == "request" and catalogue.search_for(str(act.slot))):
            kept.append(act)
        elif act.slot not in told:
            searches.append(act._replace(kind="inform_intent", slot=None, value=search))
    return kept + searches


def _backs_out(situation: Situation, acts: Sequence[Act]) -> bool:
    """Say whether the user leaves a read-back, which the logs' users never do."""
    is_read_back = any(act.kind == "confirm" for act in situation.after)
    corrects = any(act.kind == "inform" and act.confidence > ANSWERED for act in acts)
    change = change_in(situation.sentence, situation.after, has_reference=False)
    return bool(is_read_back and not corrects and change and change.value != AMEND)


def _takes_the_offer(situation: Situation, catalogue: Catalogue, act: Act) -> bool:
    offer = Act("offer", act.service, act.slot, act.value)
    is_name = "name" in catalogue.by_name[str(act.slot)].traits
    return is_name and not act.operator and offer in situation.after


class Understander:
    """Reads sentences about the services of an offering. It keeps no state between them."""

    def __init__(
        self, offering: Offering, network: Network | None = None, services: Sequence[str] = ()
    ) -> None:
        """By default it has the shipped network, and chooses among all services."""
        self._network = network or load_network()
        self._reader = Reader(offering, self._network.vocabulary, services)
        self._catalogues = self._reader.catalogues
        self._answers = {folded(offering.wording.say(word)): word for word in ("yes", "no")}

    def __call__(
        self,
        text: str,
        after: Sequence[Act] = (),
        now: datetime | None = None,
        topic: Topic | None = None,
    ) -> list[Act]:
        """Return the acts of a text that answers the system's acts `after`."""
        text = self._answers.get(folded(text).strip(".! "), text)  # the owner's word for one
        acts = self.hear(text, after, now, topic)
        if may_book(after) and not is_plain_yes(text, after):
            return [act for act in acts if act.kind not in YESES]
        return acts

    def hear(
        self, text: str, after: Sequence[Act], now: datetime | None, topic: Topic | None
    ) -> list[Act]:
        """Return all the acts of a text, with a yes that is not plain and so must not book."""
        if plain := self._plain_answer(text, after):
            return plain
        spoken_of = (act.service for act in reversed(after) if act.service in self._catalogues)
        service = next(spoken_of, topic.service if topic else None)
        today = now.date() if now else date.today()
        situation = self._reader.situation(text, after, service, today)
        greeting = [Act("greet", confidence=SURE)] if is_greeting(situation.sentence) else []
        asked = self._reader.faq.asked_in(situation.sentence)
        for each in reversed(asked):
            text = text[: each.start] + text[each.end :]
        if asked:
            situation = self._reader.situation(text, after, service, today)
        questions = [Act("request", None, each.key, confidence=each.confidence) for each in asked]
        has_words = any(word[0].isalnum() for word in situation.sentence.words)
        acts = self._acts(situation) if has_words else []
        if not acts and is_plain_yes(text, after) and not asked:
            acts = [Act("affirm", confidence=PLAIN)]
        return [*dict.fromkeys([*greeting, *acts, *questions])]

    def _plain_answer(self, text: str, after: Sequence[Act]) -> list[Act]:
        """Elsewhere, the network knows better whether "fine" takes an offer or gives thanks."""
        kinds = {act.kind for act in after}
        invites = "offer_intent" in kinds and not may_book(after)
        if is_plain_no(text):
            is_declined = invites and "offer" not in kinds
            return [Act("negate_intent" if is_declined else "negate", confidence=PLAIN)]
        is_asked = may_book(after) or invites or ("request" in kinds and "offer" not in kinds)
        is_asked |= "req_more" in kinds and not re.search("thank|cheers", text, re.IGNORECASE)
        if not (is_asked and is_plain_yes(text, after)):
            return []
        farewell = [Act("goodbye", confidence=SURE)] if is_farewell(text) else []
        is_search = any(act.kind == "offer_intent" and act.value == SEARCH for act in after)
        kind = "affirm_intent" if invites and not is_search else "affirm"
        return [Act(kind, confidence=PLAIN), *farewell]

    def _weighed(self, turn: list[str], proposals: list[Proposal]) -> _Weighed:
        features = [each.features for each in proposals]
        chances = self._network.probabilities(turn, features, relations(proposals))
        return sorted(zip(proposals, chances, strict=True), key=lambda pair: -pair[1])

    def _service(self, situation: Situation) -> tuple[Catalogue, list[Act], float]:
        """Return the likeliest, its acts, and how likely it is."""
        catalogues = list(self._catalogues.values())
        if len(catalogues) == 1:
            return catalogues[0], self._about(situation, catalogues[0]), 1.0
        weighed = self._weighed(*self._reader.about_services(situation, catalogues))
        readings = []
        for nth, (proposal, belief) in enumerate(weighed):
            if nth < _FINALISTS or proposal.act.service == situation.service:
                acts = self._about(situation, own := self._catalogues[str(proposal.act.service)])
                readings.append((math.exp(merit(situation, own, belief, acts)), own, acts))
        odds, catalogue, acts = max(readings, key=lambda reading: reading[0])
        # An opening may be about no service.
        total = sum(reading[0] for reading in readings) + (situation.service is None)
        return catalogue, acts, odds / total

    def _about(self, situation: Situation, catalogue: Catalogue) -> list[Act]:
        """Return the acts about one service, with the likeliest intent first."""
        weighed = self._weighed(*self._reader.about_acts(situation, catalogue))
        mentions = [Wish(each.mention, own) for each, own in weighed if each.mention]
        informs = informs_of(situation, catalogue, mentions, self._reader.common)
        asked = questions_of_truth(
            situation, catalogue, [w.mention for w in mentions if w.confidence > LIKELY]
        )
        given = {act.slot for act in informs}
        likely = [(each, own) for each, own in weighed if own > LIKELY and not each.mention]
        rest = [act for act in without_twins(likely) if act.slot not in given]
        if situation.sentence.words[0] in ("no", "nope"):
            rest = [act for act in rest if act.kind != "affirm"]
        rest += [Act("request", catalogue.name, slot, confidence=ANSWERED) for slot in asked]
        if not catalogue.is_table:
            rest = _with_named_searches(situation, catalogue, rest)
            if taken := [act for act in informs if _takes_the_offer(situation, catalogue, act)]:
                informs.remove(taken[0])
                rest = [act for act in rest if act.kind not in ("select", "request_alts")]
                rest.append(Act("select", confidence=taken[0].confidence))
        return [
            *[act for act in rest if act.kind == "inform_intent"][:1],
            *(act for act in informs if act.slot not in asked),
            *(act for act in rest if act.kind != "inform_intent"),
        ]

    def _questions_about_a_name(
        self, situation: Situation, catalogue: Catalogue, acts: Sequence[Act]
    ) -> list[Act]:
        """Read "How much is Top Rope?" as if that were on offer. The logs' users wait for one."""
        informs = [act for act in acts if act.kind == "inform"]
        named = [act for act in informs if "name" in catalogue.by_name[str(act.slot)].traits]
        is_question = _QUESTION.search(situation.sentence.line)
        if not (named and is_question) or any(act.kind == "request" for act in acts):
            return []
        offer = [Act("offer", catalogue.name, named[0].slot, named[0].value)]
        heard = self._about(situation._replace(after=offer, service=catalogue.name), catalogue)
        given = {act.slot for act in informs}
        return [act for act in heard if act.kind == "request" and act.slot not in given]

    def _acts(self, situation: Situation) -> list[Act]:
        catalogue, acts, chance = self._service(situation)
        if catalogue.is_table:
            if len(self._catalogues) == 1 and {act.kind for act in acts} <= _VAGUE:
                named = lone_name(situation, catalogue, self._reader.common)
                acts = [act for act in acts if not (named and act.kind == "request_alts")] + named
            acts += self._questions_about_a_name(situation, catalogue, acts)
            is_chosen = len(self._catalogues) > 1 and situation.service != catalogue.name
            acts = for_a_table(situation, catalogue, acts, is_chosen and chance > LIKELY)
        elif _backs_out(situation, acts):
            acts = [Act("negate_intent", confidence=SURE)]
        if situation.service is None and chance <= LIKELY:
            # The user has yet to say which service is meant.
            bare = [act for act in acts if not act.service]
            return bare or [Act("inform_intent", confidence=SURE) for _ in acts[:1]]
        return [a._replace(confidence=a.confidence * chance) if a.service else a for a in acts]
