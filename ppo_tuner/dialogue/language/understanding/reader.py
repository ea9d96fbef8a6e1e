"""Prepares sentences and proposals for the network, in training as in use."""

import functools
import re
from collections.abc import Sequence
from datetime import date
from itertools import chain

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.language.understanding import (
    checks,
    commands,
    free_values,
    limits,
    mentions,
    quantities,
)
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue, Weights
from ppo_tuner.dialogue.language.understanding.faq import Faq
from ppo_tuner.dialogue.language.understanding.network import Vocabulary
from ppo_tuner.dialogue.language.understanding.proposals import Proposal, Proposer
from ppo_tuner.dialogue.language.understanding.quantities import MONTHS, WEEKDAYS, quantities_in
from ppo_tuner.dialogue.language.understanding.reading import Reading, Situation
from ppo_tuner.dialogue.language.understanding.sentence import Sentence, Speller
from ppo_tuner.dialogue.language.understanding.services import service_proposals
from ppo_tuner.dialogue.language.understanding.thesaurus import thesaurus
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS, NUMBER_WORDS

_CALENDAR = *WEEKDAYS, *MONTHS, "today", "tomorrow", "tonight", "morning", "afternoon", "evening"


def _words_of_rules() -> list[str]:
    """A word that a rule looks for is no typo, however rare it is in the logs."""
    modules = checks, commands, free_values, limits, mentions, quantities
    values = (value for module in modules for value in vars(module).values())
    groups = (v.values() if isinstance(v, dict) else v if type(v) is tuple else [v] for v in values)
    patterns = (each.pattern for each in chain(*groups) if isinstance(each, re.Pattern))
    return [word for pattern in patterns for word in re.findall(r"(?<![\\<a-z])[a-z]{3,}", pattern)]


class Reader:
    """The services of one offering, as an understander sees them."""

    def __init__(
        self, offering: Offering, vocabulary: Vocabulary, services: Sequence[str] = ()
    ) -> None:
        indices = map(offering.names.services.index, services or offering.names.services)
        catalogues = [Catalogue(offering, index, vocabulary.aliases) for index in indices]
        self.catalogues = {catalogue.name: catalogue for catalogue in catalogues}
        self.common = vocabulary.common
        self._weights_of = functools.lru_cache(1)(Weights)  # only training varies the rivals
        self._service_words = {word for each in catalogues for word in each.service.words}
        of_the_task = [
            term
            for own in catalogues
            for term in (*own.field_weights.by_term, *own.service_weights.by_term, "~book")
        ]
        self.faq = Faq(offering.ontology.faq, of_the_task)
        own_words = chain(*(catalogue.words() for catalogue in catalogues), self.faq.words)
        rest = FUNCTION_WORDS | NUMBER_WORDS | thesaurus().words
        words = _CALENDAR, own_words, vocabulary.known, _words_of_rules(), sorted(rest)
        self.speller = Speller(chain(*words))

    def situation(
        self, text: str, after: Sequence[Act], service: str | None, today: date
    ) -> Situation:
        sentence = Sentence(text, self.speller)
        found = quantities_in(sentence, today)
        return Situation(sentence, found, after, service, today, self._service_words, {})

    def about_services(
        self, situation: Situation, among: Sequence[Catalogue]
    ) -> tuple[list[str], list[Proposal]]:
        """Return the turn's features, and the proposal that it is about each of some services."""
        matches = {each: situation.matches(each) for each in among}
        weights = self._weights_of(tuple(each.service for each in among))
        proposals = service_proposals(situation, matches, weights, self.common)
        # Without the sentence's words, the choice rests on what the services account for.
        return ["which service", *(f"after {act.kind}" for act in situation.after[-1:])], proposals

    def about_acts(
        self, situation: Situation, catalogue: Catalogue
    ) -> tuple[list[str], list[Proposal]]:
        """Return the turn's features, and the acts that it may hold about one service."""
        proposer = Proposer(Reading(situation, catalogue, self.common))
        return proposer.turn(), proposer.proposals()
