"""Domains, intents and slots as integers, and which slots belong where.

The names are those of MultiWOZ (Budzianowski et al. 2018). A set of slots is an
integer with one bit a slot.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from ppo_tuner.dialogue.compiled import bits as bits
from ppo_tuner.dialogue.compiled import members as members

ATTRACTION, HOSPITAL, HOTEL, POLICE, RESTAURANT, TAXI, TRAIN, BOOKING, GENERAL = range(9)
DOMAIN_NAMES = (
    "attraction", "hospital", "hotel", "police", "restaurant", "taxi", "train",
    "booking", "general",
)  # fmt: skip
DOMAINS = 7  # booking and general label acts, but no goal has them
NO_DOMAIN = -1

(
    INFORM, REQUEST, RECOMMEND, SELECT, NO_OFFER, OFFER_BOOK, OFFER_BOOKED, BOOK, NO_BOOK,
    BYE, GREET, REQUEST_MORE, WELCOME, THANK,
) = range(14)  # fmt: skip
INTENT_NAMES = (
    "Inform", "Request", "Recommend", "Select", "NoOffer", "OfferBook", "OfferBooked", "Book",
    "NoBook", "bye", "greet", "reqmore", "welcome", "thank",
)  # fmt: skip

SLOTS = 29
(
    NO_SLOT, ADDRESS, PHONE, POSTCODE, NAME, AREA, PRICE_RANGE, TYPE, FOOD, STARS, PARKING,
    INTERNET, FEE, DEPARTMENT, DEPARTURE, DESTINATION, LEAVE_AT, ARRIVE_BY, DURATION, TICKET,
    TRAIN_ID, CAR, DAY, PEOPLE, STAY, TIME, REF, CHOICE, NOT_BOOK,
) = range(SLOTS)  # fmt: skip
# As databases, goals and beliefs spell them.
SLOT_NAMES = (
    "none", "address", "phone", "postcode", "name", "area", "pricerange", "type", "food",
    "stars", "parking", "internet", "entrance fee", "department", "departure", "destination",
    "leaveAt", "arriveBy", "duration", "price", "trainID", "car type", "day", "people", "stay",
    "time", "ref", "choice", "NotBook",
)  # fmt: skip


def by_domain(slots: Mapping[int, Iterable[int]]) -> np.ndarray:
    """Return one set of slots a domain, as an array that kernels can index."""
    return np.array([bits(slots.get(domain, ())) for domain in range(len(DOMAIN_NAMES))])


VENUES = bits([ATTRACTION, HOTEL, RESTAURANT])
SEARCHED = VENUES | bits([TRAIN])
BOOKABLE = bits([HOTEL, RESTAURANT, TRAIN])

BOOKING_SLOTS = bits([DAY, PEOPLE, STAY, TIME])
_CONTACT = (ADDRESS, PHONE, POSTCODE)

# What a user can ask for by.
CONSTRAINTS = by_domain(
    {
        ATTRACTION: (NAME, AREA, TYPE),
        HOSPITAL: (DEPARTMENT,),
        HOTEL: (NAME, AREA, PRICE_RANGE, TYPE, STARS, PARKING, INTERNET),
        RESTAURANT: (NAME, AREA, PRICE_RANGE, FOOD),
        TAXI: (DEPARTURE, DESTINATION, LEAVE_AT, ARRIVE_BY),
        TRAIN: (DEPARTURE, DESTINATION, LEAVE_AT, ARRIVE_BY, DAY),
    }
)
# What a booking needs.
DETAILS = by_domain({HOTEL: (DAY, PEOPLE, STAY), RESTAURANT: (DAY, PEOPLE, TIME), TRAIN: (PEOPLE,)})
# What a row holds. These are also the slots that the judge scores.
COLUMNS = by_domain(
    {
        ATTRACTION: (*_CONTACT, FEE, *members(CONSTRAINTS[ATTRACTION])),
        HOSPITAL: (*_CONTACT, DEPARTMENT),
        HOTEL: (*_CONTACT, *members(CONSTRAINTS[HOTEL])),
        POLICE: _CONTACT,
        RESTAURANT: (*_CONTACT, *members(CONSTRAINTS[RESTAURANT])),
        TAXI: (CAR, PHONE),
        TRAIN: (DURATION, TICKET, TRAIN_ID, *members(CONSTRAINTS[TRAIN])),
    }
)
# What the user can put into words; it swallows anything else on its agenda.
SPEAKABLE = COLUMNS | CONSTRAINTS | DETAILS | bits([NO_SLOT, CHOICE, NOT_BOOK])
