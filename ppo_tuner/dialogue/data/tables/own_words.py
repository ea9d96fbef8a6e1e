"""Reads what services.yml has the bot say: its `faq`, `wording` and `labels`."""

from typing import Any, NamedTuple

from ppo_tuner.dialogue.data.tables.entries import by_key, by_name, one_text
from ppo_tuner.dialogue.wording import LISTS, TEMPLATES, Wording, placeholders
from ppo_tuner.errors import InputError


class Question(NamedTuple):
    """One entry of `faq`."""

    ask: list[str]  # ways in which users put it
    answer: str


def read_faq(entries: Any) -> dict[str, Question]:
    faq, example = {}, "{ask: [When are you open?], answer: From 9 to 9.}"
    for key, entry in by_name(entries, "faq", f"{{hours: {example}}}").items():
        given = by_key(entry, Question._fields, f"{key} of faq", example)
        asked = given.get("ask") or []
        ways = [
            one_text(way, f"A question of {key}")
            for way in (asked if type(asked) is list else [asked])
        ]
        faq[key] = Question(ways, one_text(given.get("answer"), f"The answer of {key}"))
    return faq


def read_wording(templates: Any, labels: Any) -> Wording:
    own = {}
    for key, written in by_key(templates, list(TEMPLATES), "wording", "{greet: Hi!}").items():
        parts = written if key in LISTS and type(written) is list else [written]
        own[key] = ", ".join(one_text(part, f"The template {key}") for part in parts)
        allowed = placeholders(TEMPLATES[key])
        if strays := placeholders(own[key]) - allowed:
            advice = ", ".join(f"{{{name}}}" for name in sorted(allowed)) or "none"
            raise InputError(f"the template {key} has {{{min(strays)}}}. It may have {advice}")
        # Without them a user would agree to values that were never said.
        if lacking := (allowed & {"facts", "value", "first", "last"}) - placeholders(own[key]):
            raise InputError(f"the template {key} needs {{{min(lacking)}}}")
        if key in LISTS and len(own[key].split(",")) != LISTS[key]:
            raise InputError(f"{key} needs {LISTS[key]} names, with commas between them")
    named = by_name(labels, "labels", "{price: Preis}").items()
    return Wording(
        TEMPLATES | own, {name: one_text(w, f"The label of {name}") for name, w in named}
    )
