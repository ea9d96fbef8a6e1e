"""Dates, times, money and wishes, as users give them and as tables hold them."""

import datetime
from datetime import date

import openpyxl
import pytest
from typer.testing import CliRunner

from ppo_tuner import cli
from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.data import read_dataset
from ppo_tuner.dialogue.data.tables.config import read_config
from ppo_tuner.dialogue.dates import DAY_FIRST, MONTH_FIRST
from ppo_tuner.dialogue.slots import DATE, EMAIL, MOMENT, NUMBER, PHONE, TRUTH, Slot, spellings_of
from ppo_tuner.dialogue.wishes import Condition, combined
from ppo_tuner.errors import InputError

MONDAY = date(2027, 3, 1)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2027-03-03", ["2027-03-03"]),
        ("2027/3/3", ["2027-03-03"]),
        ("Wed 3rd of March", ["2027-03-03"]),
        ("March 3, 2027", ["2027-03-03"]),
        ("3-Mar-27", ["2027-03-03"]),
        ("2027-03-03T19:00:00.000+01:00", ["2027-03-03"]),
        ("13/04/2027", ["2027-04-13"]),
        ("04/13/27", ["2027-04-13"]),
        ("03/04", ["2027-04-03", "2027-03-04"]),
        ("2 February", ["2028-02-02"]),
        ("29 Feb", ["2028-02-29"]),
        ("tomorrow", ["2027-03-02"]),
        ("the day after tomorrow", ["2027-03-03"]),
        ("Monday", ["2027-03-01"]),
        ("next monday", ["2027-03-08"]),
        *((text, []) for text in ("31 February", "Tue 3 March", "5", "May", "soon", "1/2/3/4")),
    ],
)
def test_a_date_is_read_as_people_write_it(text, meant):
    assert Slot("date", DATE).read(text, MONDAY) == meant


def test_a_column_settles_a_doubtful_date():
    def read(**traits):
        return Slot("date", DATE, **traits).read("03/04", MONDAY)

    assert read(order=DAY_FIRST) == read(spellings=spellings_of(["2027-04-03"])) == ["2027-04-03"]
    assert read(order=MONTH_FIRST) == ["2027-03-04"]
    assert read(order=DAY_FIRST, spellings=spellings_of(["2027-03-04"])) == ["2027-04-03"]


@pytest.mark.parametrize(
    ("slot", "text", "meant"),
    [
        (Slot("at", MOMENT), "tomorrow at 7pm", "2027-03-02 19:00"),
        (Slot("at", MOMENT), "14.03.2027 07:05", "2027-03-14 07:05"),
        (Slot("at", MOMENT, spellings_of(["2027-03-02 09:00"]), True), "2 Mar", "2027-03-02 09:00"),
        (Slot("day", spellings=spellings_of(["Tuesday", "Friday"])), "tomorrow", "Tuesday"),
        (Slot("day", spellings=spellings_of(["Tuesday"]), is_closed=True), "2 March", None),
        (Slot("born", DATE), "3 March", None),
        (Slot("born", DATE), "3 March 85", "1985-03-03"),
        (Slot("fee", NUMBER), "R$ 20,50", "20.5"),
        (Slot("fee", NUMBER), "20 euros", "20"),
        (Slot("fee", NUMBER), "20 kg", None),
        (Slot("pets", TRUTH), "True", "yes"),
        (Slot("pets", TRUTH), "maybe", None),
        (Slot("wifi", spellings=spellings_of(["True", "False"]), is_closed=True), "no", "False"),
        (Slot("phone", PHONE), "+44 (0)1632 960-168", "+44 (0)1632 960-168"),
        (Slot("phone", PHONE), "later", None),
        (Slot("email", EMAIL), "a@example", None),
    ],
)
def test_a_slot_takes_only_its_type(slot, text, meant):
    assert slot.read(text, MONDAY) == ([meant] if meant else [])


@pytest.mark.parametrize(
    ("text", "meant"),
    [("center", "centre"), ("West.", "west"), ("downtown", "centre"), ("vest", "vest"),
     ("Studio 3", "Studio 3"), ("Studio C", "Studio C"), ("mouth", "south"), ("sorth", "sorth")],
)  # fmt: skip
def test_only_a_typo_with_one_meaning_is_mended(text, meant):
    known = spellings_of(["centre", "west", "north", "south", "Studio 1", "Studio A"])
    slot = Slot("area", spellings=known, synonyms={"downtown": "centre"})
    assert slot.read(text, MONDAY) == [meant]


def test_a_time_may_have_a_zone_but_is_no_span():
    assert read_time("08:30:00Z") == read_time("2025-06-02T08:30:00-05:00") == "08:30"
    assert read_time("08:30-10:00") is None


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        (">=5", "<=9", ">=5 <=9"),
        (">=5", "<=3", "<=3"),
        (">=5 <=9", ">=7", "<=9 >=7"),
        ("!=5", "!=6", "!=5 !=6"),
        ("=5 =6", "!=5", "=6 !=5"),
        ("=6", ">=5", ">=5"),
        (">=5 !=7", "=2 =3", "=2 =3"),
    ],
)
def test_earlier_conditions_stay_while_they_leave_a_choice(old, new, holds):
    def conditions(text):
        return [Condition(each[:-1], each[-1]) for each in text.split()]

    assert combined(Slot("n", NUMBER), conditions(old), conditions(new)) == conditions(holds)


def test_a_time_that_follows_a_day_is_on_that_day():
    slot, day = Slot("at", MOMENT), Condition("=", "2027-03-03")
    assert combined(slot, [day], [Condition("=", "19:00")]) == [("=", "2027-03-03 19:00")]
    assert combined(slot, [day], [Condition(">=", "19:00")]) == [day, (">=", "19:00")]


def column(folder, title, *cells, keys=""):
    rows = "".join(f'Row {nth};"{cell}"\n' for nth, cell in enumerate(cells))
    (folder / "t.csv").write_text(f"name;{title}\n{rows}", "utf-8")
    (folder / "services.yml").write_text(f"services: {{t: {{table: t.csv, name: name, {keys}}}}}")
    (service,) = read_dataset(folder).services
    return service.slots[1], service.columns[1].cells


@pytest.mark.parametrize(
    ("title", "cells", "kind", "read"),
    [
        ("When", ["03/04/2027", "13/04/2027"], DATE, ["2027-04-03", "2027-04-13"]),
        ("When", ["03/04/2027", "03/14/2027"], DATE, ["2027-03-04", "2027-03-14"]),
        ("Datum", ["03.04.2027", "04.04.2027"], DATE, ["2027-04-03", "2027-04-04"]),
        ("From", ["2027-03-03 19:00:00"], MOMENT, ["2027-03-03 19:00"]),
        ("From", ["4 Mar 2027 7am"], MOMENT, ["2027-03-04 07:00"]),
        ("Start", ["1899-12-30 19:00:00"], "times", ["19:00"]),
        ("Version", ["1.2.10", "1.3.11"], "text", ["1.2.10", "1.3.11"]),
        ("Day", ["monday", "friday"], "text", ["monday", "friday"]),
        ("Price", ["₹1,250.00", "Free"], NUMBER, ["1250", "0"]),
        ("Price", ["20 Kč", "35,5 Kč"], NUMBER, ["20", "35.5"]),
        ("Price", ["£5", "$5"], "text", ["£5", "$5"]),
        ("Kids OK?", ["Y", "n", ""], TRUTH, ["yes", "no", ""]),
        ("Rooms", ["1", "0"], NUMBER, ["1", "0"]),
    ],
)  # fmt: skip
def test_a_column_is_known_by_its_cells(tmp_path, title, cells, kind, read):
    slot, found = column(tmp_path, title, *cells)
    assert (slot.kind, found) == (kind, read)


def test_dates_in_doubt_are_never_guessed(tmp_path, caplog):
    cells = "03/04/2027", "05/04/2027"
    assert column(tmp_path, "date", *cells, keys="search: [date]")[0].kind == "text"
    assert "dates: day first" in caplog.text
    with pytest.raises(InputError, match=r"line 2 .* cannot be told apart"):
        column(tmp_path, "date", *cells, keys="at_least: [date]")
    assert column(tmp_path, "date", *cells, keys="dates: month first")[1][0] == "2027-03-04"
    column(tmp_path, "date", "2027-02-03", "2027-02-31", keys="search: [date]")
    assert "'2027-02-31' in line 3" in caplog.text


def workbook(folder, change=lambda sheet: None, keys=""):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Spring")
    day = datetime.datetime(2027, 3, 3)
    for row in ["Spring term"], ["Date", "Class", "Price (£)"], [day, "Yoga", 5], [None, "Spin", 7]:
        sheet.append(row)
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("A3:A4")
    change(sheet)
    book.save(folder / "t.xlsx")
    entry = f"table: t.xlsx, name: class, {keys or 'sheet: spring'}"
    (folder / "services.yml").write_text(f"services: {{t: {{{entry}}}}}")
    return read_dataset(folder).services[0]


def test_a_workbook_has_sheets_merged_cells_and_formulas(tmp_path):
    service = workbook(tmp_path)
    assert [slot.name for slot in service.slots] == ["date", "class", "price"]
    assert service.columns[0].cells == ["2027-03-03"] * 2
    checked = CliRunner().invoke(cli.app, ["data", "check", str(tmp_path)]).stdout
    assert "the key sheet can name: Sheet" in checked
    with pytest.raises(InputError, match=r"no sheet 'Autumn'\. It has Sheet, Spring"):
        workbook(tmp_path, keys="sheet: Autumn")
    with pytest.raises(InputError, match="formula in C4 has no stored value"):
        workbook(tmp_path, lambda sheet: sheet.cell(4, 3, "=C3+2"))


def test_init_drafts_a_timetable(tmp_path):
    (table := tmp_path / "classes.csv").write_text(
        "Day,Date,Start,End,Activity,Styles,Price (£),Kids OK?,Spaces\n"
        'Sat,13/03/2027,9:00,10:00,Intro,"Bouldering, Lead",£12,Y,8\n'
        "Sat,13/03/2027,11:00,12:00,Intro,Lead,£12,N,0\n"
        "Sun,14/03/2027,9:00,10:00,Intro,Bouldering,£14,Y,4\n"
        "Sun,14/03/2027,11:00,13:00,Squad,Lead,£20,N,6\n",
        "cp1252",
    )
    assert CliRunner().invoke(cli.app, ["data", "init", str(table)]).exit_code == 0
    (draft,) = read_config(tmp_path / "services.yml").services.values()
    assert (draft.name, draft.key, draft.several) == ("activity", ["date", "start"], ["styles"])
    assert (draft.capacity, draft.at_most) == (("spaces", "people"), ["price"])
    assert "kids_ok" in draft.search
    assert read_dataset(tmp_path).services[0].terms.when == ("date", "start")


def test_a_timetable_may_have_spans_of_time_and_rows_that_are_full(tmp_path):
    (table := tmp_path / "classes.csv").write_text(
        "Workshop,Day,Date,Time,Spaces left,Notes\n"
        "Wheel,Sat,13/03/2027,10am-12pm,6,Aprons provided\n"
        "Wheel,Sat,13/03/2027,6.30 - 8pm,FULL,Aprons provided\n"
        "Raku,Sun,14/03/2027,11 to 1pm,Sold out,Outdoors\n"
        "Raku,Sun,14/03/2027,15:00,4,Outdoors\n"
    )
    assert CliRunner().invoke(cli.app, ["data", "init", str(table)]).exit_code == 0
    (service,) = read_dataset(tmp_path).services
    assert service.config.search == service.config.key == ["date", "time"]
    assert service.terms.places == "spaces_left"
    assert [column.cells for column in service.columns[3:6]] == [
        ["10:00", "18:30", "11:00", "15:00"],
        ["12:00", "20:00", "13:00", ""],
        ["6", "0", "0", "4"],
    ]


def test_spans_of_time_stay_text_in_a_table_without_dates(tmp_path):
    (table := tmp_path / "shops.csv").write_text("Name,Hours\nDeli,9am-5pm\nBakery,7am-2pm\n")
    assert read_dataset(table).services[0].columns[1].cells == ["9am-5pm", "7am-2pm"]


def test_check_says_that_a_timetable_counts_no_places(tmp_path):
    (table := tmp_path / "classes.csv").write_text(
        "Class,Date,Places\nWheel,13/03/2027,6\nRaku,14/03/2027,ask us\n"
    )
    CliRunner().invoke(cli.app, ["data", "init", str(table)])
    checked = CliRunner().invoke(cli.app, ["data", "check", str(tmp_path)])
    assert "No row is ever full" in checked.output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("wording: {greeet: Hi}", "Did you mean 'greet'"),
        ("wording: {offer: '{nme}?'}", "has {nme}. It may have {name}"),
        ("wording: {confirm: OK?}", "needs {facts}"),
        ("wording: {months: [Jan, Feb]}", "needs 12 names"),
        ("faq: {hours: {ask: [When?]}}", "answer of hours"),
        ("faq: {people: {answer: Many}}", "both a key of faq and a slot"),
    ],
)
def test_wrong_words_of_ones_own_get_advice(tmp_path, text, words):
    (tmp_path / "services.yml").write_text(f"services: {{t: {{book: {{people: number}}}}}}\n{text}")
    with pytest.raises(InputError, match=words):
        read_dataset(tmp_path)
