"""A model beside the rule policy on the examples and three further tables; and a turn's cost.

python -m benchmarks.serving.timetables [score | speed | write FOLDER] [--model default]

The further tables are invented, and were written after the shipped model and the rule policy.
"""

import argparse
import random
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import torch

from benchmarks.harness import ROOT, header, row, with_margin
from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world

EXAMPLES = ROOT / "examples/services"
START = datetime(2030, 3, 4)


def cinema(draw, rows=90):
    """Timestamps, several genres, a currency behind the price, and seats."""
    genres = "comedy", "drama", "horror", "family", "music", "crime"
    films = [
        (f"Film {nth}", ", ".join(draw.sample(genres, draw.randint(1, 2))))
        for nth in range(rows // 8)
    ]
    lines = ["Film;Genres;Starts;Screen;Ticket;Subtitles;Seats left"]
    for nth in range(rows):
        starts = START + timedelta(days=nth // 9, hours=14 + nth % 3 * 3)
        ticket, seats = draw.choice(["8,50 €", "11 €", "13,50 €"]), draw.choice([0, 2, 3, 5, 40])
        cells = *draw.choice(films), f"{starts:%d.%m.%Y %H:%M}", "ABC"[nth // 3 % 3], ticket
        lines.append(";".join([*cells, draw.choice(["TRUE", "FALSE"]), str(seats)]))
    return lines, (
        "name: film, key: [starts, screen], search: [genres, starts, ticket, subtitles], "
        "at_most: [ticket], several: [genres], capacity: {column: seats_left, detail: tickets}, "
        "book: {tickets: [1, 2, 3, 4, 5, 6], email: email}, changes: [cancel]"
    )


def cottages(draw):
    """No timetable: truth values, two limits, and details of four types."""
    lines = ["Cottage,Region,Sleeps,Price per night,Dogs?,Features,Phone"]
    for nth in range(40):
        region, dogs = draw.choice(["coast", "fells", "lakes", "moor"]), draw.choice("YN")
        features = " / ".join(draw.sample(["garden", "stove", "sauna", "parking"], 2))
        cells = region, draw.randint(2, 8), f"£{draw.randrange(60, 240, 5)}", dogs, features
        lines.append(",".join(map(str, [f"Cottage {nth}", *cells, f"01632 960{nth:03}"])))
    return lines, (
        "name: cottage, search: [region, sleeps, price_per_night, dogs, features], "
        "at_least: [sleeps], at_most: [price_per_night], several: [features], "
        "changes: [amend, cancel], book: {arrival: date, nights: number, mobile: phone, "
        "surname: any}"
    )


def ferries(draw):
    """A required route and day, arrivals after midnight, and one place a booking."""
    lines, ports = ["Ship,From,To,Date,Departs,Arrives,Berths"], ["Holm", "Ness", "Voe"]
    for day in range(6):
        for nth, ship in enumerate(["Petrel", "Fulmar", "Skua"] * 4):
            leaves = START + timedelta(days=day, hours=11 + nth, minutes=draw.choice([0, 30]))
            times = f"{leaves:%d %b %Y},{leaves:%H:%M},{leaves + timedelta(hours=3):%H:%M}"
            lines.append(f"{ship},{','.join(draw.sample(ports, 2))},{times},{draw.randint(0, 4)}")
    return lines, (
        "name: ship, key: [date, departs], search: [from, to, date, departs, arrives], "
        "required: [from, to, date], at_most: [arrives], capacity: berths, "
        "book: {surname: any, born: date}, changes: [amend, cancel]"
    )


def write(folder, make, *size):
    lines, entry = make(random.Random(0), *size)
    (own := folder / make.__name__).mkdir(parents=True)
    (own / "table.csv").write_text("\n".join(lines), "utf-8")
    (own / "services.yml").write_text(f"services: {{{own.name}: {{table: table.csv, {entry}}}}}")
    return own


def write_all(_options, folder):
    return [write(folder, make) for make in (cinema, cottages, ferries)]


def score(options, folder):
    system = load_model(options.model).policy.act
    header(
        "Folder",
        "15%: rule policy",
        "Model",
        "30%: rule policy",
        "Model",
        "Lead at 30%",
        "Wrong bookings",
    )
    for data in *sorted(EXAMPLES.iterdir()), *write_all(options, folder):
        world = open_world(data)
        played = [
            play(world, act, "test", options.dialogues, rate)
            for rate in (0.15, 0.3)
            for act in (world.scripted_system(), system)
        ]
        clean = [verdicts["clean_success"].astype(float) for verdicts in played]
        wrong = sum(verdicts["wrong_booking"].sum() for verdicts in played[1::2])
        row(
            data.name,
            *(f"{each.mean():.3f}" for each in clean),
            with_margin(clean[3] - clean[2]),
            wrong,
        )


def speed(options, folder):
    def wish(slot, value, operator=None):
        return Act("inform", "cinema", slot, value, operator=operator)

    def turns(nth):
        return [
            [wish("genres", "drama"), wish("starts", "tomorrow", ">=")],
            [wish("ticket", 12), wish("subtitles", "yes")],
            [Act("request_alts")],
            [wish("film", f"Film {nth % (options.rows // 8)}")],
            [wish("tickets", 4), wish("email", "a@example.org")],
            [Act("affirm")],
        ]

    def sentences(nth):
        return [
            "Hi, I'm looking for a drama, any time after tomorrow",
            "no more than twelve pounds a ticket, and with subtitles please",
            "what else is there?",
            f"I'd rather see Film {nth % (options.rows // 8)}",
            "four tickets, and my email is a@example.org",
            "yes please",
        ]

    header(f"With {options.rows:,} rows, in", "CPU s to open", "CPU ms a turn", "Bookings")
    data = write(folder, cinema, options.rows)
    for name, script in ("acts", turns), ("sentences", sentences):
        start, replies = time.process_time(), []
        bot = Bot.load(options.model, data)
        bot.session().respond(script(0)[0])  # the first sentence loads the understander
        opened = time.process_time()
        for nth in range(200):
            replies += map(bot.session(now=START).respond, script(nth))
        milliseconds = (time.process_time() - opened) * 1000 / len(replies)
        bookings = sum(act.kind == "notify_success" for reply in replies for act in reply.acts)
        row(name, f"{opened - start:.1f}", f"{milliseconds:.2f}", bookings)


if __name__ == "__main__":
    parts = {"score": score, "speed": speed, "write": write_all}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="score")
    parser.add_argument("folder", type=Path, nargs="?", help="in which to keep the tables")
    parser.add_argument("--model", type=Path, default=Path("default"))
    parser.add_argument("--dialogues", type=int, default=10_000)
    parser.add_argument("--rows", type=int, default=100_000)
    torch.set_num_threads(1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[options.part](options, options.folder or Path(scratch))
