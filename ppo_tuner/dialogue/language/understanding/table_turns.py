"""Fits a turn to a service that is a table, whose intents and abilities the logs do not have."""

from collections.abc import Sequence

from ppo_tuner.dialogue.acts import BOOK, REFERENCE, Act
from ppo_tuner.dialogue.language.understanding.answers import is_plain_yes
from ppo_tuner.dialogue.language.understanding.catalogue import Catalogue
from ppo_tuner.dialogue.language.understanding.commands import (
    change_in,
    comparisons_in,
    is_farewell,
)
from ppo_tuner.dialogue.language.understanding.confidences import PLAIN, SURE
from ppo_tuner.dialogue.language.understanding.reading import Situation


def _of_kinds(acts: Sequence[Act], *kinds: str) -> list[Act]:
    return [act for act in acts if act.kind in kinds]


def _without(acts: Sequence[Act], *kinds: str) -> list[Act]:
    return [act for act in acts if act.kind not in kinds]


def _with_change(change: Act, catalogue: Catalogue, acts: Sequence[Act]) -> list[Act]:
    if change.kind == "negate_intent":  # a detail would begin the booking again
        wishes = [a for a in _of_kinds(acts, "inform") if catalogue.by_name[str(a.slot)].is_wish]
        return [change, *wishes, *_of_kinds(acts, "request", "select", "thank_you")]
    # A booking tells its service better than the sentence does.
    kept = _of_kinds(acts, "inform", "thank_you")
    return [change, *(a._replace(service=None) if a.slot == REFERENCE else a for a in kept)]


def _intents(
    situation: Situation, catalogue: Catalogue, heard: Sequence[Act], turns_to_it: bool
) -> list[Act]:
    """Any wish starts a table's search, so that intent only opens a service."""
    is_said = any("~book" in senses for senses in situation.sentence.senses)
    if heard and heard[0].value == BOOK and (is_said or len(catalogue.intents) == 1):
        return [heard[0]]
    is_open = situation.service != catalogue.name or not any(act.slot for act in situation.after)
    opens = turns_to_it or (heard and is_open)
    return [Act("inform_intent", catalogue.name, confidence=PLAIN)] if opens else []


def for_a_table(
    situation: Situation, catalogue: Catalogue, acts: list[Act], turns_to_it: bool
) -> list[Act]:
    """`turns_to_it` says that the user has chosen this service among several."""
    sentence, after = situation.sentence, situation.after
    if change := change_in(sentence, after, any(a.slot == REFERENCE and a.value for a in acts)):
        return _with_change(change, catalogue, acts)
    if is_farewell(sentence.text):
        acts = [*_without(acts, "goodbye", "negate"), Act("goodbye", confidence=SURE)]
    if not _of_kinds(acts, "inform") and (compared := comparisons_in(sentence, catalogue, after)):
        return compared
    is_invited = Act("offer_intent", catalogue.name, value=BOOK) in after
    only_selects = [act.kind for act in acts] == ["select"]
    if is_invited and only_selects and is_plain_yes(sentence.words[0], after):  # "yes, that one"
        acts = [*acts, acts[0]._replace(kind="affirm_intent")]
    # "What classes do you have?"
    turns_to_it |= not acts and bool({*catalogue.service.words} & {*sentence.stems})
    intents = _intents(situation, catalogue, _of_kinds(acts, "inform_intent"), turns_to_it)
    return intents + _without(acts, "inform_intent")
