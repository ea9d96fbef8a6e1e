"""Reading a services folder, and the goals that are made from it."""

import csv
import datetime
import io
import json
import logging
import sys

import openpyxl
import pytest
from calls import call
from paths import ROOT
from typer.testing import CliRunner

from ppo_tuner import cli
from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.data import find_reader, pack
from ppo_tuner.dialogue.data.tables import sheets
from ppo_tuner.dialogue.data.tables.config import read_config
from ppo_tuner.dialogue.data.tables.folder import ServicesFolder
from ppo_tuner.dialogue.environment import SPLITS
from ppo_tuner.dialogue.simulation.plain import as_tasks
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError

EXAMPLES = ROOT / "examples/services"
CONFIG = """
services:
  cafe:
    table: cafes.csv
    name: name
    search: [area, max_price, opens]
    at_most: [max_price, opens]
    book: {people: [1, 2]}
"""
CLEAN = """name,area,max_price,opens,postcode
Café Zoë,north,4.5,09:30,01234
Kiln,south,1200,17:00,20095
Kiln,north,,07:05,00501
"""
ROWS = list(csv.DictReader(CLEAN.splitlines()))
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("4.5", "4,50"),
    "tabs": CLEAN.replace(",", "\t"),
    "a mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "other headers": CLEAN.replace("name,area,max_price", " NAME , Área,Max Price"),
    "a row of sums": f"{CLEAN}\nTotal,,12.5,,\n",
    "a title and a note": f"Cafes,,,,\nMay,,,,\n,,,,\n{CLEAN}\n,,,,\nPrices may change,,,,\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "times": CLEAN.replace("09:30", "9.30").replace("17:00", "5 PM").replace("07:05", "7:05:00"),
    "amounts": CLEAN.replace("4.5", "€4.50").replace("1200", '"1,200.00"').replace(",,", ",n/a,"),
    "Windows-1252": CLEAN.replace("4.5", "£4.50").encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "bars and carriage returns": CLEAN.replace(",", "|").replace("\n", "\r"),
    "full-width digits": CLEAN.replace("1200", "\uff11\uff12\uff10\uff10"),
    "another case": CLEAN.replace("north,,", "North ,,"),
}


def write(folder, table=CLEAN, config=CONFIG):
    (folder / "services.yml").write_text(config, encoding="utf-8")
    (folder / "cafes.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    return folder


def load(folder):
    return ServicesFolder(read_config(folder / "services.yml"), folder)


def rows_of(folder):
    (service,) = load(folder).services
    names, cells = [slot.name for slot in service.slots], [c.cells for c in service.columns]
    return [dict(zip(names, row, strict=False)) for row in zip(*cells, strict=True)]


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_rows(tmp_path, form):
    assert rows_of(write(tmp_path, SAVED[form])) == ROWS


def test_json_and_a_workbook_give_the_clean_rows(tmp_path):
    items = [row | {"max_price": float(row["max_price"] or 0) or None} for row in ROWS]
    (tmp_path / "cafes.json").write_text(json.dumps(items))
    book = openpyxl.Workbook()
    for cells in ["Our cafes"], [], list(ROWS[0]):
        book.active.append(cells)
    for item in items:
        typed = {
            "opens": datetime.time.fromisoformat(item["opens"]),
            "postcode": int(item["postcode"]),
        }
        book.active.append(list((item | typed).values()))
        book.active.cell(book.active.max_row, 5).number_format = "00000"
    book.save(tmp_path / "cafes.xlsx")
    for suffix in ".json", ".xlsx":
        assert rows_of(write(tmp_path, config=CONFIG.replace(".csv", suffix))) == ROWS


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (
            CLEAN.replace(",", ";").replace("4.5", "4").replace("1200", "1.200"),
            "line 3 .* two numbers",
        ),
        (CLEAN.replace("4.5", "ask"), "'ask' in line 2"),
        (CLEAN.replace("17:00", "99:00"), "'99:00' in line 3 .* no time"),
        (b"PK\x03\x04\x00\x00\xff", "it is not text"),
        (b"", "it is empty"),
        pytest.param(
            CLEAN.replace("north", "a" * 90_000 + "!{"), "line 2 has over 2,000", id="long"
        ),
        (CLEAN.partition("\n")[2], "no header, as line 1 holds 'north'"),
        (CLEAN.replace("Kiln,south", '"Kiln,south'), "quotation mark in line 3"),
        (CLEAN.replace("4.5", "4,5"), "line 2 has more cells"),
        (CLEAN.replace("postcode", "Area"), "two columns are named"),
        (CLEAN.replace("area", "arae"), "Did you mean 'arae'"),
        (CLEAN.splitlines()[0], "no rows"),
        (CLEAN.replace("postcode", ",".join(f"c{n}" for n in range(21))), "25 columns"),
    ],
)
def test_a_table_that_is_ambiguous_or_broken_gets_its_cause_named(tmp_path, table, words):
    with pytest.raises(InputError, match=words):
        load(write(tmp_path, table))


def drafted(folder, text):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    sheet = sheets.read_sheet(folder / "t.csv")
    return [sheet.header, *map(list, zip(*sheet.columns, strict=True))]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('a,b\nOak,x\n"Elm,y\nAsh,z\n', 3),
        ('a;b\nOak;"x\nElm;"y"\nAsh;z\n', 2),
        ('a,b\nOak,"x\ny"\nElm,"z', 4),
        ('a,b,c\nOak,"x,k\nElm,12",m\n', 2),
        ('a,b\n"Oak,x\n' + "Elm,y\n" * 30_000, 2),
    ],
    ids=["to the end", "to the next quote", "in the last line", "to an inch mark", "a long file"],
)
def test_an_unclosed_quote_names_its_line(tmp_path, text, line):
    with pytest.raises(InputError, match=f"quotation mark in line {line} is never closed"):
        drafted(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    ["1,Red,1\n2,Blue,0\n", "Oak;£4,50\nElm;£5\n", "Oak,north\nElm,south\nAsh,north\n"],
)
def test_a_table_with_no_header_is_told_so(tmp_path, text):
    with pytest.raises(InputError, match="no header, as line 1"):
        drafted(tmp_path, text)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "rows",
    [
        [["shop", "2023", "2024"], ["Oak", "5", "6"], ["Elm", "7", "8"]],
        [["shop", "parking"], ["Oak", "parking"], ["Elm", "no parking"]],
        [["shop", "address"], ["Oak", "1 High St, Ely, UK"], ["Elm", "2 Low St, Ely, UK"]],
        [["shop", "days", "note"], ["Oak", "mon;tue|wed", 'The 12" one'], ["Elm", "a;b|c", "x"]],
        [["shop"], ["Oak"], ["Elm"]],
        [["shop", "note"], ["U Kočky", "Ã© \x1b$B +AGE-"], ["名前", "£"]],
    ],
    ids=["years", "a title as a value", "addresses", "lists", "one column", "UTF-8"],
)
def test_a_sound_table_is_read_as_it_was_written(tmp_path, rows, delimiter, caplog):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    assert drafted(tmp_path, text.getvalue()) == rows
    assert not caplog.text


def test_a_note_may_have_several_lines(tmp_path):
    text = 'a,b,c\nOak,x,"1 High St,\nEly, Cambs, England, UK"\n'
    assert drafted(tmp_path, text)[1] == ["Oak", "x", "1 High St, Ely, Cambs, England, UK"]


def test_a_guess_at_the_letters_is_said(tmp_path, caplog):
    assert drafted(tmp_path, "a,b\nOak,5° ½ €\n".encode("cp1252"))[1] == ["Oak", "5° ½ €"]
    assert "is read as windows-1252" in caplog.text


def test_a_console_gets_only_what_it_can_show(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("name,čas\x9b\nOak,a\nElm,b\n", "utf-8")
    monkeypatch.setattr(sys, "argv", ["ppo-tuner", "data", "init", str(tmp_path / "t.csv")])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown := io.BytesIO(), "ascii"))
    monkeypatch.setattr(cli, "defer_garbage_collection", lambda: None)
    monkeypatch.setattr(logging.getLogger("ppo_tuner"), "handlers", [])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    sys.stdout.flush()
    assert b'search: ["\\u010das\\u009b"]' in shown.getvalue()
    assert read_config(tmp_path / "services.yml").services["t"].search == ["čas\x9b"]
    said = call("ppo-tuner", "data", "init", "\x1b[2J.csv", ok=False).stderr
    assert said.startswith("Error: Cannot read \\u001b[2J.csv")


def test_the_stated_decimal_mark_settles_a_doubt(tmp_path):
    table = CLEAN.replace(",", ";").replace("4.5", "4").replace("1200", "1.200")
    for mark, price in (",", "1200"), (".", "1.2"):
        folder = write(tmp_path, table, f'{CONFIG}    decimal: "{mark}"\n')
        assert rows_of(folder)[1]["max_price"] == price


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="over 2 rows"):
        load(write(tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("search:", "serach:", "Did you mean 'search'"),
        ("    name: name\n", "", "name is missing"),
        ("cafes.csv", "../cafes.csv", "outside the folder"),
        ("cafes.csv", "bars.csv", "Cannot read .*bars.csv"),
        ("[1, 2]", "some", "a list of its values, or any"),
        ("people", "area", "both a column and a booking detail"),
        ("book:", "at_least: [opens]\n    book:", "both at_most and at_least"),
    ],
)
def test_a_wrong_config_gets_advice(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        load(write(tmp_path, config=CONFIG.replace(old, new)))


def test_a_key_tells_rows_of_one_name_apart_in_a_booking(tmp_path):
    session = Bot.load("scripted", write(tmp_path, config=f"{CONFIG}    key: [area]\n")).session()
    session.respond([Act("inform", "cafe", "name", "kiln"), Act("inform", "cafe", "people", 2)])
    acts = session.respond([Act("request_alts")]).acts
    assert [act[2:4] for act in acts if act.kind == "confirm"] == [
        ("name", "Kiln"), ("area", "north"), ("people", "2"),
    ]  # fmt: skip


def test_init_drafts_what_check_accepts_and_overwrites_nothing(tmp_path):
    table, run = tmp_path / "clinics.csv", CliRunner().invoke
    table.write_bytes((EXAMPLES / "clinics/clinics.csv").read_bytes())
    assert run(cli.app, ["data", "init", str(table)]).exit_code == 0
    draft = read_config(tmp_path / "services.yml").services["clinic"]
    assert (draft.name, draft.at_most, draft.at_least) == ("clinic", ["fee"], ["rating"])
    assert draft.search == ["specialty", "area", "fee", "rating"]
    assert "other:" in run(cli.app, ["data", "init", str(table), "--name", "other"]).stdout
    checked = run(cli.app, ["data", "check", str(tmp_path)]).stdout
    assert checked.startswith("clinic: 60 rows in clinics.csv")
    assert "numbers from 30 to 115" in checked
    assert "other:" not in checked


def test_a_packed_folder_and_a_lone_table_are_data_too(tmp_path):
    (tmp_path / "cafes.csv").write_text(CLEAN, encoding="utf-8")
    pack(tmp_path / "cafes.csv", tmp_path / "packed")
    assert open_world(tmp_path / "packed").origin == open_world(tmp_path / "cafes.csv").origin
    with pytest.raises(InputError, match="Name their folder"):
        find_reader(tmp_path / "packed/cafes.csv")


@pytest.mark.slow
def test_goals_are_disjoint_and_true_to_the_tables():
    folder = load(EXAMPLES / "travel")
    tables, goals = folder.tables, {}
    for split in SPLITS:
        corpus, _, records, _ = stage = folder.stage(split)
        goals[split] = {}
        for record in records[:1500]:
            tasks = as_tasks(stage, record)
            succeeds = corpus.calls["succeeds"][record["first_task"] :][: len(tasks)].tolist()
            goals[split][repr((tasks, succeeds))] = list(zip(tasks, succeeds, strict=True))
    assert len(set().union(*goals.values())) == sum(map(len, goals.values()))
    outcomes = set()
    for task, succeeds in (step for goal in goals["test"].values() for step in goal):
        outcomes.add((task.topic.intent, succeeds))
        if task.topic.intent == "search":
            search = tables.intents["service"].searchsorted(
                tables.names.services.index(task.topic[0])
            )
            assert tables.rows.fitting(search, task.constraints).any() == succeeds
    assert len(outcomes) == 4
    assert (
        max(len({task.topic.service for task, _ in goal}) for goal in goals["test"].values()) == 3
    )
