"""The built-in town, Wenlow: invented venues and trains in MultiWOZ's shape."""

import itertools
import random
from collections.abc import Sequence

from ppo_tuner.dialogue.data.multiwoz.database import Tables

_SEED = 1
_HOME = "wenlow"
_STATIONS = (
    "ashby vale", "brayford", "coldmere", "dunwick", "elmstead quay", "farrow cross",
    "glenhythe", "harbury airport", "ivel junction", "kestwick",
)  # fmt: skip
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AREAS = ("centre", "north", "east", "south", "west")
_PRICES = ("moderate", "expensive", "cheap")
_FOODS = (
    "italian", "indian", "chinese", "british", "thai", "greek", "french", "turkish", "polish",
    "japanese", "mexican", "persian", "ethiopian", "peruvian", "caribbean", "vegan",
)  # fmt: skip
_SIGHTS = (
    "museum", "gallery", "park", "theatre", "library", "garden", "cinema", "pool", "tower", "zoo",
)  # fmt: skip
_FEES = ("free", "3 pounds", "?", "6 pounds", "9 pounds")
_FIRST_WORDS = (
    "amber", "bramble", "copper", "dapple", "ember", "flint", "gilded", "hazel", "indigo",
    "juniper", "kindly", "linden", "misty", "nimble", "opal", "pewter", "quiet", "russet",
)  # fmt: skip
_SECOND_WORDS = (
    "anchor", "badger", "crown", "dove", "ferry", "gable", "heron", "kettle", "lantern", "mill",
    "otter", "plough", "quill", "sparrow", "thistle", "willow",
)  # fmt: skip
_WARDS = ("heart", "eye", "skin", "bone", "lung", "kidney", "stroke", "sleep", "burns", "pain")
_CARS = ("saloon", "estate", "hatchback", "minibus", "people carrier", "electric cab")


class _Builder:
    def __init__(self) -> None:
        self._random = random.Random(_SEED)
        names = [" ".join(pair) for pair in itertools.product(_FIRST_WORDS, _SECOND_WORDS)]
        self._names = sorted(names, key=lambda _: self._random.random())

    def number(self, low: int, high: int) -> int:
        # Only random() is promised to give the same stream in every Python version.
        return low + int(self._random.random() * (high - low + 1))

    def common(self, options: Sequence[str]) -> str:
        """Earlier options are likelier, so that some combinations have no row."""
        return options[int(self._random.random() ** 2 * len(options))]

    def contact(self) -> dict[str, str]:
        street = _SECOND_WORDS[self.number(0, len(_SECOND_WORDS) - 1)]
        letters = "".join(chr(self.number(ord("a"), ord("z"))) for _ in range(2))
        return {
            "address": f"{self.number(1, 199)} {street} {self.common(('street', 'lane', 'row'))}",
            "phone": f"01632{self.number(0, 999_999):06}",  # an area code kept for fiction
            "postcode": f"wl{self.number(10, 99)}{letters}",
        }

    def venue(self, kind: str, **fields: str) -> dict[str, str]:
        name = f"{self._names.pop()} {kind}"
        return {"name": name, "area": self.common(_AREAS), **self.contact(), **fields}

    def restaurant(self) -> dict[str, str]:
        kind = self.common(("kitchen", "grill", "bistro", "diner"))
        return self.venue(kind, food=self.common(_FOODS), pricerange=self.common(_PRICES))

    def hotel(self) -> dict[str, str]:
        kind = self.common(("guesthouse", "hotel"))
        return self.venue(
            kind,
            type=kind,
            pricerange=self.common(_PRICES),
            stars=self.common(("4", "3", "2", "5")),
            parking=self.common(("yes", "yes", "no")),
            internet=self.common(("yes", "yes", "yes", "no")),
        )

    def attraction(self) -> dict[str, str]:
        kind = self.common(_SIGHTS)
        return self.venue(kind, **{"type": kind, "entrance fee": self.common(_FEES)})

    def line(self, station: str) -> list[dict[str, str]]:
        """Return a week of trains, both ways."""
        minutes, gap = self.number(15, 110), 60 * self.number(1, 2)
        trains = []
        for departure, destination in ((_HOME, station), (station, _HOME)):
            first = 5 * 60 + self.number(0, 59)
            for day, leaves in itertools.product(_DAYS, range(first, 23 * 60, gap)):
                pence = minutes * (24 if day in _DAYS[5:] else 30)
                trains.append(
                    {
                        "trainID": f"WL{self.number(0, 9999):04}",
                        "departure": departure,
                        "destination": destination,
                        "day": day,
                        "leaveAt": _clock(leaves),
                        "arriveBy": _clock(leaves + minutes),
                        "duration": f"{minutes} minutes",
                        "price": f"{pence / 100:.2f} pounds",
                    }
                )
        return trains


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def build_town() -> Tables:
    make = _Builder()
    hospital = make.contact()
    return {
        "restaurant": [make.restaurant() for _ in range(100)],
        "hotel": [make.hotel() for _ in range(36)],
        "attraction": [make.attraction() for _ in range(70)],
        "train": [train for station in _STATIONS for train in make.line(station)],
        "hospital": [
            {**hospital, "department": f"{ward} {unit}", "phone": make.contact()["phone"]}
            for ward, unit in itertools.product(_WARDS, ("clinic", "ward", "day centre"))
        ],
        "police": [make.contact()],
        "taxi": [{"car type": car, "phone": make.contact()["phone"]} for car in _CARS],
    }
