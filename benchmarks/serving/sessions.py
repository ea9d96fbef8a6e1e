"""Measure what a bot's turns and sessions cost, and check that sessions do not disturb each other.

python -m benchmarks.serving.sessions MODEL [--data D] [--sessions 10000] [--threads 4]
python -m benchmarks.serving.sessions MODEL --rows 1000 10000 100000

With --rows, it makes clinic tables of those sizes, and gives the cost of opening and serving each.
"""

import argparse
import gc
import json
import random
import re
import shutil
import tempfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import ROOT, header, measured, row
from ppo_tuner.dialogue import Act, Bot

CLINICS = ROOT / "examples/services/clinics"


def script(ontology, seed):
    """Return a user's six turns: values for half the slots, a question, another row, and a yes."""
    draw = random.Random(seed)
    topic, slots = draw.choice(list(ontology.topics.items()))
    wishes = [
        Act("inform", topic.service, slot, draw.choice(values or ["Okafor"]))
        for slot, values in slots.items()
        if values is not None and (len(values) < 8 or draw.random() < 0.2)
    ]
    return [
        [Act("inform_intent", topic.service, value=topic.intent), *wishes[:1]],
        [Act("request", topic.service, draw.choice(list(slots)))],
        [Act("request_alts")],
        wishes[1:],
        [Act("affirm")],
        [Act("thank_you")],
    ]


def timed(work, count):
    """Return the result of `work`, and its CPU ms for each of `count` things."""
    start = time.process_time()
    return work(), (time.process_time() - start) * 1000 / count


def reply(session, acts):
    """A booking's reference is drawn at random, and is the only thing that may differ."""
    return re.sub(r"\b[2-9A-Z]{10}\b", "REFERENCE", session.respond(acts).text)


def sessions(options):
    bot, count = Bot.load(options.model, options.data), options.sessions
    scripts = [script(bot.ontology(), seed) for seed in range(count)]
    opened, new_ms = timed(lambda: [bot.session() for _ in scripts], count)
    alone, turn_ms = timed(
        lambda: [[reply(s, acts) for acts in own] for s, own in zip(opened, scripts, strict=True)],
        6 * count,
    )
    states = [json.dumps(session.state()) for session in opened]
    _, restore_ms = timed(lambda: [bot.session(json.loads(state)) for state in states], count)
    sizes = []
    for make in lambda state: bot.session(), lambda state: bot.session(json.loads(state)):
        tracemalloc.start()
        held = [make(state) for state in states[:1000]]
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0] / len(held) / 1000)
        tracemalloc.stop()

    opened, mixed = [bot.session() for _ in scripts], [[] for _ in scripts]
    with ThreadPoolExecutor(options.threads) as pool:
        for turn in range(6):
            order = random.Random(turn).sample(range(count), count)
            said = pool.map(reply, [opened[n] for n in order], [scripts[n][turn] for n in order])
            for nth, text in zip(order, said, strict=True):
                mixed[nth].append(text)
    header("Measure", "Value")
    row("CPU ms a turn", f"{turn_ms:.2f}")
    row("CPU ms a new session", f"{new_ms:.4f}")
    row("CPU ms to take up a state", f"{restore_ms:.2f}")
    row("kB a new session", f"{sizes[0]:.1f}")
    row("kB a session after six turns", f"{sizes[1]:.1f}")
    row("Most bytes of JSON", max(map(len, states)))
    row("Sessions that booked", sum("REFERENCE" in "".join(own) for own in alone))
    row("Sessions that differ when interleaved", sum(map(list.__ne__, alone, mixed)))


def write_clinics(folder, rows):
    draw, lines = random.Random(0), ["clinic,specialty,area,fee,rating,address,phone"]
    for nth in range(rows):
        kind, area, fee, rating = (draw.randrange(most) for most in (40, 300, 200, 50))
        lines.append(f"Clinic {nth},kind {kind},area {area},{fee},{rating / 10},{nth} Row,0{nth}")
    (folder / "clinics.csv").write_text("\n".join(lines))
    shutil.copy(CLINICS / "services.yml", folder)


def tables(options):
    header(
        "Rows", "CPU s to open", "CPU ms a turn", "CPU s to evaluate", "Peak MB", "Clean success"
    )
    Bot.load(options.model, CLINICS)  # so that no table pays for the imports
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            write_clinics(Path(folder), rows)
            bot, open_ms = timed(lambda: Bot.load(options.model, folder), 1)
            own = [(bot.session(), script(bot.ontology(), seed)) for seed in range(100)]
            _, turn_ms = timed(lambda own=own: [s.respond(a) for s, each in own for a in each], 600)
            command = "-m", "ppo_tuner.cli", "evaluate", options.model, "--json", "--data", folder
            found, seconds, megabytes = measured(*command)
        costs = f"{open_ms / 1000:.2f}", f"{turn_ms:.2f}", f"{seconds:.1f}", f"{megabytes:.0f}"
        row(f"{rows:,}", *costs, f"{found['clean_success']:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--threads", type=int, default=4)
    parser.add_argument("--rows", type=int, nargs="+")
    options = parser.parse_args()
    (tables if options.rows else sessions)(options)
