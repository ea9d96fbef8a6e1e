"""Many users at once book through `ppo-tuner serve`, which has one core and its defaults.

python -m benchmarks.serving.load [--model default] [--sessions 200] [--rounds 3]

Each user sends the next sentence as soon as the last is answered. In a round, a user books a class,
changes the booking and leaves. A turn is lost if it gets no answer, and a booking if the store does
not hold it, as changed, under the reference that its user was told.
"""

import argparse
import contextlib
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.harness import ROOT, header, row
from ppo_tuner.dialogue.serving.bookings import all_bookings
from ppo_tuner.dialogue.serving.store import Store

SCRIPT = (
    "Hello",
    "I'm looking for a beginner class after 6pm",
    "When are you open?",
    "I'd like to book Footwork for 2 people",
    "My surname is Okafor",
    "yes",
    "Actually, make it 3 people",
    "yes",
    "Thanks, goodbye",
)


def write_gym(folder):
    """The gym example a century on, with room for everybody."""
    example = ROOT / "examples/services/gym"
    table = (example / "timetable.csv").read_text("utf-8").replace("/2030", "/2130")
    (folder / "timetable.csv").write_text(re.sub(r"(?m),\d+$", ",100000", table), "utf-8")
    (folder / "services.yml").write_bytes((example / "services.yml").read_bytes())


def talk(port, sender, rounds):
    """Return the seconds and the text of each turn that was answered."""
    answers = []
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=240)) as server:
        for message in SCRIPT * rounds:
            body, start = json.dumps({"sender": sender, "message": message}), time.perf_counter()
            server.request("POST", "/webhooks/rest/webhook", body.encode())
            response = server.getresponse()
            said = json.load(response)
            if response.status == 200 and said[0]["recipient_id"] == sender:
                answers.append((time.perf_counter() - start, said[0]["text"]))
    return answers


def under_load(server, options):
    """Return each sender's answers, the seconds that all took, and the server's CPU seconds."""
    port, process = (
        int(re.search(r":(\d+)/", server.stdout.readline())[1]),
        psutil.Process(server.pid),
    )
    if hasattr(os, "sched_setaffinity"):  # its later threads inherit that
        os.sched_setaffinity(server.pid, [min(os.sched_getaffinity(0))])
    senders = [f"user {nth}" for nth in range(options.sessions)]
    start, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(len(senders)) as pool:
        talks = {sender: pool.submit(talk, port, sender, options.rounds) for sender in senders}
    answers = {sender: each.result() for sender, each in talks.items()}
    return answers, time.perf_counter() - start, sum(process.cpu_times()[:2]) - cpu


def main(options, folder):
    write_gym(folder)
    command = "-m", "ppo_tuner.cli", "serve", options.model, "--data", folder, "--port", "0"
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            answers, seconds, cpu_seconds = under_load(server, options)
        finally:
            server.kill()
    with contextlib.closing(Store(folder / "bookings.sqlite")) as store:
        stored = {(b.user, b.reference, b.details["people"]) for b in all_bookings(store)}
    told = {
        (sender, reference, "3")
        for sender, own in answers.items()
        for _, text in own
        for reference in re.findall(r"booked, with the reference (\w+)", text)
    }
    waits = [wait for own in answers.values() for wait, _ in own]
    dialogues = options.sessions * options.rounds
    header("Measure", "Value")
    row("Turns", len(waits))
    row("Turns lost", dialogues * len(SCRIPT) - len(waits))
    row("Bookings", len(stored))
    row("Bookings lost", dialogues - len(told & stored))
    row("Turns a second", f"{len(waits) / seconds:.0f}")
    row("Turns a CPU second of the server", f"{len(waits) / cpu_seconds:.0f}")
    row("Seconds of waiting, median and most", f"{statistics.median(waits):.2f}, {max(waits):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
