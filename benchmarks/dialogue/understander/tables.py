"""Makes a services folder of the invented tables."""

import csv
import json
import random
import tempfile
from datetime import timedelta
from pathlib import Path

from benchmarks.dialogue.understander.turns import NOW
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.storage.documents import read_document

_ROWS = 40


def _values(draw, column):
    if column == "dates":
        return [f"{NOW + timedelta(ahead):%Y-%m-%d}" for ahead in range(draw.choice([5, 8, 14]))]
    if column == "times":
        return [f"{hour:02}:00" for hour in draw.sample(range(8, 21), draw.choice([3, 6, 12]))]
    return range(column[0], column[1] + 1) if type(column[0]) is int else column


def invented_offering(seed):
    draw, services = random.Random(seed), {}
    with tempfile.TemporaryDirectory() as folder:
        for name, given in read_document(Path(__file__).with_name("tables.yml")).items():
            columns = given["columns"] | given["facts"]
            values = [_values(draw, column) for column in columns.values()]
            with Path(folder, f"{name}.csv").open("w", newline="") as file:
                rows = ([draw.choice(own) for own in values] for _ in range(_ROWS))
                csv.writer(file).writerows([columns, *rows])
            first, *searched = given["columns"]
            services[name] = {"table": f"{name}.csv", "name": first, "search": searched}
            services[name]["key"] = [c for c in searched if columns[c] in ("dates", "times")]
            services[name]["book"] = given["book"]
        Path(folder, "services.yml").write_text(json.dumps({"services": services}))
        return open_world(Path(folder)).dataset.offering("train", has_backend=False)
