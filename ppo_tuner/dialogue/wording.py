"""The templates of all that a bot says. `wording` in services.yml replaces any of them."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

TEMPLATES = {
    "greet": "Hello.",
    "welcome": "Hello. How can I help?",
    "repeat": "Sorry, could you say that again?",
    "not_understood": "Sorry, I did not understand that.",
    "not_a_plain_answer": "Sorry, I need a plain yes or no, or what to change.",
    "can_help": "I can help with the {services}.",
    "anything_else": "Anything else?",
    "goodbye": "Goodbye.",
    "about": "({service}:)",
    # Searching
    "ask": "What {slots} would you like?",
    "ask_optional": "What {slots} would you like, if any?",
    "ask_instead": "What should the {slots} be instead?",
    "ask_which": "Do you mean {values}?",
    "with_choices": "{slot} ({choices})",
    "count": "I found {count}.",
    "offer": "How about {name}?",
    "offer_unnamed": "I have one where {facts}.",
    "offer_nearest": "The nearest that is free is {name}.",
    "no_match": "Sorry, I have nothing that matches.",
    "no_match_where": "Sorry, I have nothing that matches, where {facts}.",
    "no_match_named": "Sorry, I have no {name} where {facts}.",
    "shall_i_search": "Shall I look for another?",
    "no_other": "Sorry, I have no other.",
    "heard_right": "Did I hear that right?",
    "impossible": "I cannot offer one where {facts}.",
    "known": "I know of {values}.",
    "unavailable": "Sorry, I cannot look that up just now. Please try again.",
    # Booking
    "invite": "Would you like to {intent}?",
    "confirm": "Please confirm that {facts}.",
    "shall_i_book": "Shall I book it?",
    "shall_i_amend": "Shall I change the booking to that?",
    "shall_i_cancel": "Shall I cancel that booking?",
    "doubtful_yes": "I am not sure that I heard a yes.",
    "further": "Your booking {reference} stands, and this is a further one.",
    "booked": "It is booked, with the reference {reference}.",
    "amended": "I have changed the booking {reference}.",
    "cancelled": "I have cancelled the booking {reference}.",
    "done": "That is done.",
    "failed": "Sorry, that did not go through.",
    "reason": "The reason is: {reason}.",
    "full": "Sorry, {name} is full.",
    "too_few": "Sorry, {name} has room for only {count}.",
    "past": "Sorry, {name} has already begun.",
    "unsettled": (
        "Sorry, something went wrong, and I cannot tell whether that went through. "
        "I will not send it again, so please check with us."
    ),
    "may_resend": (
        "Sorry, something went wrong, and I cannot tell whether that went through. "
        "It is safe to try again."
    ),
    "not_booked": "Nothing has been booked for that.",
    "unchanged": "The booking {reference} stands as it was.",
    "no_booking": "Sorry, I know of no such booking of yours. Please give its reference.",
    "no_move": "I cannot move a booking. Please book the other time, and then cancel the first.",
    "stands": "I cannot change or cancel the booking {reference} here, so it stands.",
    "can_only": "I can only {intent} the booking {reference} here, so it stands.",
    # Parts of sentences
    "statement": "{facts}.",
    "fact": "the {slot} is {value}",
    "plural_fact": "the {slot} are {value}",
    "yes_or_no_fact": "for {slot} it is {value}",
    "any": "any {slot} will do",
    "unknown": "I do not know the {slot}",
    "not": "not {value}",
    "at_most": "at most {value}",
    "at_least": "at least {value}",
    "until": "{value} or earlier",
    "from": "{value} or later",
    "upper_limit": "at most",
    "lower_limit": "at least",
    "latest": "at the latest",
    "earliest": "at the earliest",
    "number_of": "number of {slot}",
    "and": "{first} and {last}",
    "or": "{first} or {last}",
    "yes": "yes",
    "no": "no",
    "date": "{weekday} {day} {month} {year}",
    "date_and_time": "{date} at {time}",
    "weekdays": "Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday",
    "months": (
        "January, February, March, April, May, June, July, August, September, October, "
        "November, December"
    ),
}
LISTS = {"weekdays": 7, "months": 12}  # the templates that are so many names
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def placeholders(template: str) -> set[str]:
    return set(_PLACEHOLDER.findall(template))


class Wording(NamedTuple):
    """Some templates, and the words for slots, services and intents by their names."""

    templates: Mapping[str, str] = MappingProxyType(TEMPLATES)
    labels: Mapping[str, str] = MappingProxyType({})

    def say(self, key: str, **values: object) -> str:
        """Fill in a template. `str.format` would let it reach into the values' attributes."""
        return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), self.templates[key])

    def listed(self, parts: list[str], word: str = "and") -> str:
        if len(parts) < 2:
            return "".join(parts)
        return self.say(word, first=", ".join(parts[:-1]), last=parts[-1])
