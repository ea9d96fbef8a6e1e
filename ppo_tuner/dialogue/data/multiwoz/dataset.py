"""MultiWOZ, or the built-in town, as a `Dataset`."""

import hashlib
import json
import random
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from ppo_tuner.dialogue.acts import CHANGES, Task
from ppo_tuner.dialogue.compiled import RANDOM, bits, code_digest
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.data.multiwoz import logs
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.database import build_database
from ppo_tuner.dialogue.data.multiwoz.files import read_tables
from ppo_tuner.dialogue.data.multiwoz.frequencies import FREQUENCIES_FILE, load_frequencies
from ppo_tuner.dialogue.data.multiwoz.goal import GOAL, as_tasks
from ppo_tuner.dialogue.data.multiwoz.sampler import draw_goals
from ppo_tuner.dialogue.data.multiwoz.services import ROUTE, as_service
from ppo_tuner.dialogue.data.multiwoz.town import build_town
from ppo_tuner.dialogue.data.multiwoz.values import Lexicon
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.data.tables.coding import make_tables
from ppo_tuner.dialogue.data.tables.service import Service
from ppo_tuner.dialogue.data.tables.tabular import (
    BOOKS_TWICE,
    Goal,
    Step,
    TabularDataset,
    code_goals,
    offering_of,
)
from ppo_tuner.dialogue.environment import SIMULATOR_VERSION, SPLITS, TOWN, Origin, dialogue_seeds
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import Arrays, cached

_GOAL_COUNTS = 10_000, 2_000, 2_000  # by split
_DRAWN = np.dtype([("seed", np.uint64), ("random", RANDOM), ("goal", GOAL)], align=True)


class MultiWoz(TabularDataset):
    """MultiWOZ's seven domains on one database, with goals from ConvLab-2's distribution."""

    group_names = o.DOMAIN_NAMES[: o.DOMAINS]

    def __init__(self, source: Source | None) -> None:
        """Read the database from `source`, or without one build the town."""
        self.source = source
        tables = read_tables(source) if source else build_town()
        fingerprint = hashlib.sha256(json.dumps(tables, sort_keys=True).encode()).hexdigest()
        name = "MultiWOZ" if source else TOWN
        self.origin = Origin("multiwoz", SIMULATOR_VERSION, name, fingerprint[:16])
        self.lexicon, self.frequencies = Lexicon(), load_frequencies()
        self.db = build_database(tables, self.lexicon)
        self.services = self._services(list(CHANGES))

    def _services(self, changes: list[str]) -> list[Service]:
        return [as_service(self.db, self.lexicon, domain, changes) for domain in range(o.DOMAINS)]

    def offering(self, split: str, has_backend: bool) -> Offering:
        """A caller's back end gets no change, as nothing here can say that it knows one."""
        services = self._services([]) if has_backend else self.services
        return offering_of(services, make_tables(services))

    @cached_property
    def log_file(self) -> tuple[Source, str, str]:
        """Where the human dialogues are, and a digest of them."""
        if self.source is None:
            raise InputError(
                f"Cloning needs human dialogues, and {TOWN} has none. Get some with "
                "`ppo-tuner data fetch multiwoz` or `sgd`, and name them with --data."
            )
        name = logs.choose_file(self.source)
        return self.source, name, hashlib.sha256(self.source.read(name, logs.LIMIT)).hexdigest()

    def training_fingerprint(self, with_logs: bool) -> str | None:
        return self.log_file[2][:16] if with_logs else None

    def goals(self) -> Arrays:
        key = self.origin, code_digest(__file__), FREQUENCIES_FILE.read_bytes()
        return cached("goals", key, lambda: code_goals(self.tables, list(self._drawn_goals())))

    def _drawn_goals(self) -> Iterator[Goal]:
        draw = random.Random(0)
        for split, count in enumerate(_GOAL_COUNTS):
            drawn = np.zeros(count, _DRAWN)
            drawn["seed"] = dialogue_seeds(0, count)
            draw_goals(self.db, self.frequencies, split, drawn, np.arange(count))
            for goal in drawn["goal"]:
                tasks = as_tasks(self.lexicon, goal)
                steps = [step for task in tasks for step in self._steps(task, draw)]
                yield Goal(steps, SPLITS[split], int(goal["domain_set"]))

    def _coded(self, domain: int, values: Mapping[str, str]) -> tuple[tuple[int, int], ...]:
        slots, codes = self.tables.names.slots[domain], self.tables.rows.codes
        return tuple((slots.index(slot), codes[text]) for slot, text in values.items())

    def _any_values(self, domain: int, slots: list[str], draw: random.Random) -> dict[str, str]:
        known = {slot.name: slot.spellings for slot in self.services[domain].slots}
        return {slot: draw.choice(list(known[slot].values())) for slot in slots}

    def _steps(self, task: Task, draw: random.Random) -> Iterator[Step]:
        """A user has one stock of patience for all of a domain, but for a second booking."""
        domain, matches = o.DOMAIN_NAMES.index(task.topic.service), self.tables.rows.matches
        intent = int(self.tables.intents["service"].searchsorted(domain))
        requests = bits(self.tables.names.slots[domain].index(slot) for slot in task.requests)
        wanted, failing = (
            {slot: text for slot, text in values.items() if text != "?"}
            for values in (task.constraints, task.failing)
        )
        if domain == o.TAXI:  # a goal leaves the ends of a ride between two venues open
            ends = self._any_values(domain, [o.SLOT_NAMES[slot] for slot in ROUTE], draw)
            car = int(draw.choice(matches(intent, {})))
            yield Step(intent, self._coded(domain, ends | wanted), True, requests, car)
            return
        if is_second := bool(failing) and not len(matches(intent, failing)):
            yield Step(intent, self._coded(domain, failing), False)
        search = Step(intent, self._coded(domain, wanted), False, goes_on=is_second)
        # In ConvLab-2 an empty cell meets any wish, and here none.
        if not len(rows := matches(intent, wanted)):
            yield search
            return
        yield search._replace(succeeds=True, requests=requests, row=int(rows[0]))
        if task.details:
            yield Step(intent + 1, self._coded(domain, task.details), goes_on=True)
            if draw.random() < BOOKS_TWICE:
                details = self._any_values(domain, list(task.details), draw)
                yield Step(intent + 1, self._coded(domain, details))
