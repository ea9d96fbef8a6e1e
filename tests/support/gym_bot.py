"""A small timetable, and short ways of talking to a bot about it."""

import re
from datetime import datetime

from ppo_tuner.dialogue import Act, Bot

NOW = datetime(2027, 3, 1, 12)
TABLE = """class,level,date,start,price,teachers,kids,places
Intro,beginner,2027-03-01,10:00,12,Sam,yes,8
Intro,beginner,2027-03-02,18:00,12,Sam / Priya,yes,0
Lead,advanced,2027-03-02,19:00,20,Jo,no,5
Intro,beginner,2027-03-03,18:00,12,Priya,no,2
Slab,middling,2027-03-03,20:00,15,Jo / Sam,yes,6
Intro,beginner,2027-03-09,10:00,14,Jo,yes,8
"""
CONFIG = """
services:
  class:
    table: t.csv
    name: class
    key: [date, start]
    search: [level, date, start, price, teachers, kids]
    at_most: [price]
    several: [teachers]
    capacity: {column: places, detail: people}
    changes: [amend, cancel]
    book: {people: number, surname: any}
    synonyms: {level: {beginner: [novice]}}
  locker:
    book: {from: date, pets: [yes, no], surname: any}
faq:
  opening_hours: {ask: [When are you open?], answer: From 9 to 9.}
"""
YES, NO, OTHER = Act("affirm"), Act("negate"), Act("request_alts")


def load(folder, backend=None, model="scripted", more="", **options):
    (folder / "t.csv").write_text(TABLE)
    (folder / "services.yml").write_text(CONFIG + more, "utf-8")
    return Bot.load(model, folder, backend, **options)


def wishes(line, service="class"):
    """Return the acts of a line such as `level!=advanced, start>=18:00`."""
    parts = (re.fullmatch(r"(\w+)([!<>]?=)(.*)", each).groups() for each in line.split(", "))
    return [Act("inform", service, s, v, operator=op if op[1:] else None) for s, op, v in parts]


def said(reply, kind):
    return {act.slot: act.value for act in reply.acts if act.kind == kind}


def row_in(reply):
    """Return the class and the day of the month that a reply offers or reads back."""
    told = said(reply, "offer") | said(reply, "confirm")
    is_about_one = "class" in told and (said(reply, "offer") or "surname" in told)
    return (told["class"], int(told["date"][-2:])) if is_about_one else None


def booked(session, line):
    session.respond(wishes(line))
    return said(session.respond([YES]), "inform").get("reference")
