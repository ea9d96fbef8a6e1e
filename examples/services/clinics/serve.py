"""Serves a model over a SQLite database, which holds the clinics, bookings and sessions.

python serve.py MODEL [DATABASE]

Each line of input is one turn: {"user": "ann", "acts": [["inform", "clinic", "area", "north"]]}
"""

import csv
import json
import sqlite3
import sys
from pathlib import Path

from ppo_tuner.dialogue import Act, Bot

HERE = Path(__file__).parent
SCHEMA = """
CREATE TABLE IF NOT EXISTS clinics
    (clinic PRIMARY KEY, specialty, area, fee REAL, rating REAL, address, phone TEXT);
CREATE TABLE IF NOT EXISTS bookings
    (id INTEGER PRIMARY KEY, clinic, day, patients, surname, UNIQUE (clinic, day, surname));
CREATE TABLE IF NOT EXISTS sessions (user PRIMARY KEY, state);
"""
SEARCH = """
SELECT * FROM clinics
WHERE (:clinic IS NULL OR clinic = :clinic COLLATE NOCASE)
  AND (:specialty IS NULL OR specialty = :specialty) AND (:area IS NULL OR area = :area)
  AND (:fee IS NULL OR fee <= :fee) AND (:rating IS NULL OR rating >= :rating)
ORDER BY rating DESC, clinic
"""
BOOK = "INSERT OR IGNORE INTO bookings VALUES (NULL, :clinic, :day, :patients, :surname)"

db = sqlite3.connect(sys.argv[2] if sys.argv[2:] else "clinics.db")
db.row_factory = sqlite3.Row
db.executescript(SCHEMA)
with db, (HERE / "clinics.csv").open(encoding="utf-8", newline="") as file:
    db.executemany("INSERT OR IGNORE INTO clinics VALUES (?,?,?,?,?,?,?)", [*csv.reader(file)][1:])


def backend(service, intent, values):
    if intent == "search":
        unset = dict.fromkeys(["clinic", "specialty", "area", "fee", "rating"])
        return [dict(row) for row in db.execute(SEARCH, unset | values)]
    added = db.execute(BOOK, values)
    return [{"reference": f"C{added.lastrowid:05}"}] if added.rowcount else []


bot = Bot.load(sys.argv[1], HERE, backend)
for line in sys.stdin:
    try:
        turn = json.loads(line)
        with db:  # one transaction, so a booking and the state that knows of it are kept together
            kept = db.execute("SELECT state FROM sessions WHERE user = :user", turn).fetchone()
            session = bot.session(json.loads(kept["state"]) if kept else None)
            reply = session.respond([Act(*act) for act in turn["acts"]])
            state = "null" if reply.ended else json.dumps(session.state())
            db.execute("REPLACE INTO sessions VALUES (?, ?)", (turn["user"], state))
        print(json.dumps({"user": turn["user"], "text": reply.text}), flush=True)
    except (ValueError, KeyError, TypeError, sqlite3.Error) as error:
        print(json.dumps({"error": str(error)}), flush=True)
