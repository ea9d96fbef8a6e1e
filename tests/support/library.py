"""A small service of our own in SGD's format: a library that finds books and lends them."""

import json

SERVICE = "Libraries_1"
SLOTS = "genre", "author", "title", "pages", "days", "shelf"
SCHEMA = {
    "service_name": SERVICE,
    "slots": [{"name": name, "is_categorical": name == "days"} for name in SLOTS],
    "intents": [
        {
            "name": "FindBooks",
            "is_transactional": False,
            "required_slots": ["genre"],
            "optional_slots": {"author": "dontcare"},
            "result_slots": ["genre", "author", "title", "pages"],
        },
        {
            "name": "BorrowBook",
            "is_transactional": True,
            "required_slots": ["title"],
            "optional_slots": {"days": "7"},
            "result_slots": ["title", "days", "shelf"],
        },
    ],
}


def books(genre):
    return [
        {"genre": genre, "author": f"Writer {n}", "title": f"{genre} tale {n}", "pages": f"{n}00"}
        for n in (1, 2, 3)
    ]


def turn(speaker, *acts, **more):
    """An act is a string: `ACT`, `ACT slot` or `ACT slot value`."""
    parts = [[*act.split(" ", 2), ""][:3] if " " in act else [act, "", ""] for act in acts]
    actions = [
        {"act": act, "slot": slot, "values": [v] if v else [], "canonical_values": [v] if v else []}
        for act, slot, v in parts
    ]
    return {"speaker": speaker, "frames": [{"service": SERVICE, "actions": actions, **more}]}


def user(intent, *acts):
    return turn("USER", *acts, state={"active_intent": intent, "slot_values": {}})


def system(*acts, call=None, results=()):
    if call is None:
        return turn("SYSTEM", *acts)
    made = {"method": call[0], "parameters": call[1]}
    return turn("SYSTEM", *acts, service_call=made, service_results=list(results))


def visit(genre="Crime", days="14"):
    """Takes the second book, asks how long it is, and borrows it."""
    found = books(genre)
    title = found[1]["title"]
    loan = {"title": title, "days": days}
    turns = [
        user("FindBooks", "INFORM_INTENT intent FindBooks"),
        system("REQUEST genre"),
        user("FindBooks", f"INFORM genre {genre}"),
        system(f"OFFER title {genre} tale 1", call=("FindBooks", {"genre": genre}), results=found),
        user("FindBooks", "REQUEST_ALTS"),
        system(f"OFFER title {title}"),
        user("FindBooks", "REQUEST pages"),
        system("INFORM pages 200"),
        user("BorrowBook", "SELECT", "INFORM_INTENT intent BorrowBook"),
        system(f"CONFIRM title {title}", "CONFIRM days 7"),
        user("BorrowBook", "NEGATE", f"INFORM days {days}"),
        system(f"CONFIRM days {days}"),
        user("BorrowBook", "AFFIRM"),
        system("NOTIFY_SUCCESS", call=("BorrowBook", loan), results=[loan | {"shelf": "B"}]),
        user("NONE", "THANK_YOU", "GOODBYE"),
        system("GOODBYE"),
    ]
    return {"dialogue_id": f"{genre}_{days}", "services": [SERVICE], "turns": turns}


def write(folder, dialogues=None, splits=("train",), schema=SCHEMA):
    usual = [visit(genre, days) for genre in ("Crime", "Poetry", "Travel") for days in ("3", "14")]
    for split in splits:
        (folder / split).mkdir(parents=True)
        (folder / split / "schema.json").write_text(json.dumps([schema]))
        (folder / split / "dialogues_001.json").write_text(json.dumps(dialogues or usual))
    return folder
