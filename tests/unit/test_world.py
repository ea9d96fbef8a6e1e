"""The simulator on the built-in town, which needs no data."""

import difflib
import itertools
import json
import shutil
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import Scene

from ppo_tuner.dialogue.compiled import entry
from ppo_tuner.dialogue.convlab.simulator import similarity
from ppo_tuner.dialogue.convlab.simulator.codec import read_acts
from ppo_tuner.dialogue.data.multiwoz import database
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.files import read_tables
from ppo_tuner.dialogue.data.multiwoz.town import build_town
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.evaluation import evaluate
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError

TABLES = build_town()
FIRST, SECOND = TABLES["restaurant"][:2]
NAMED = {"restaurant": {"info": {"name": FIRST["name"]}, "reqt": ["phone"]}}
BOOKING = {"restaurant": {"info": {"name": FIRST["name"]}, "book": {"people": "2"}}}
BYE = [["bye", "general", "none", "none"]]
MORE = ["reqmore", "general", "none", "none"]

count_matches, next_match = entry(database.count_matches), entry(database.next_match)
resembles = entry(similarity.resembles)


def inform(slot, value):
    return ["Inform", "Restaurant", slot, value]


def verdict_after(town, goal, *turns):
    scene = Scene(town, goal)
    scene.open()
    replies = [scene.say(*turn) for turn in turns]
    assert replies[-1] == BYE
    verdict = scene.verdict()
    return [bool(verdict[name]) for name in ("complete", "success", "clean_success")]


def test_a_true_answer_is_a_clean_success(town):
    assert verdict_after(town, NAMED, [MORE], [inform("Phone", FIRST["phone"])]) == [True] * 3


def test_a_made_up_phone_number_is_no_success(town):
    assert verdict_after(town, NAMED, [inform("Phone", "99999999999")]) == [True, False, False]


@pytest.mark.parametrize(("row", "right"), [(0, True), (1, False)])
def test_only_the_right_venue_may_be_booked(town, row, right):
    booked = [["Book", "Booking", "Ref", f"{row:08}"]]
    assert verdict_after(town, BOOKING, [MORE], booked) == [True, right, right]


@pytest.mark.parametrize(
    "turns",
    [
        [[], [inform("Phone", FIRST["phone"])]],
        [[inform("Phone", FIRST["phone"]), *[MORE] * 6]],
        [[inform("Phone", FIRST["phone"]), inform("Area", FIRST["area"])]],
    ],
    ids=["an empty turn", "seven acts", "an unasked fact"],
)
def test_a_success_is_not_clean_after(town, turns):
    assert verdict_after(town, NAMED, *turns) == [True, True, False]


@pytest.mark.parametrize("named", [False, True])
def test_a_clean_success_names_the_venue(town, named):
    goal = {"restaurant": {"info": {"food": FIRST["food"]}, "reqt": ["phone"]}}
    turn = [inform("Phone", FIRST["phone"])]
    if named:
        turn.append(inform("Name", FIRST["name"]))
    assert verdict_after(town, goal, turn) == [True, True, named]


def test_the_user_falls_back_once_and_then_gives_up(town):
    goal = {"restaurant": {**NAMED["restaurant"], "fail_info": {"name": "nowhere"}}}
    scene, refusal = Scene(town, goal), ["NoOffer", "Restaurant", "none", "none"]
    scene.open()
    assert scene.say(refusal) == [inform("Name", FIRST["name"])]
    assert scene.say(refusal) == BYE
    assert not scene.verdict()["complete"]


def test_silence_and_saying_everything_earn_no_clean_success(town):
    silent = evaluate(town, lambda obs: np.zeros_like(obs.mask), "test", 200)
    assert (silent["success"], silent["turns"], silent["acts_per_turn"]) == (0, 42, 0)
    assert evaluate(town, lambda obs: obs.mask, "test", 200)["clean_success"] == 0


def test_masks_and_values_follow_the_database(town):
    environment, random = town.environment("train", dialogue_seeds(0, 64)), np.random.default_rng(0)
    column = {name: index for index, name in enumerate(town.layout().act_names)}
    sizes = set()
    for _ in range(12):
        obs = environment.observe()
        beliefs = environment.batch.dialogues["tracker"]["belief"][:, o.HOTEL].copy()
        chosen = random.random(obs.mask.shape) < 0.03
        chosen[:, column["hotel.Inform.name"]] = True
        environment.step(chosen)
        for belief, mask, dialogue in zip(
            beliefs, obs.mask, environment.batch.dialogues, strict=True
        ):
            rows = plain_query(town, "hotel", belief)
            sizes.add(min(len(rows), 2))
            assert mask[column["hotel.Inform.phone"]] == bool(rows)
            assert mask[column["hotel.NoOffer.none"]] == (not rows)
            said = read_acts(town.lexicon, dialogue["system_turn"])
            names = [act[3] for act in said if act[:3] == ["Inform", "Hotel", "Name"]]
            assert names == [TABLES["hotel"][row]["name"] for row in rows[:1]]
    assert sizes == {0, 1, 2}


def plain_query(world, domain, wanted):
    def fits(row, slot, text):
        if text in ("", "dontcare") or slot not in row:
            return True
        if slot in ("leaveAt", "arriveBy"):
            return ":" not in text or (
                row[slot] >= text if slot == "leaveAt" else row[slot] <= text
            )
        return row[slot] == text

    texts = dict(zip(o.SLOT_NAMES, map(world.lexicon.text, wanted), strict=True))
    rows = enumerate(TABLES[domain])
    return [n for n, row in rows if all(fits(row, *constraint) for constraint in texts.items())]


@given(
    st.fixed_dictionaries(
        {},
        optional={
            o.DAY: st.sampled_from(["monday", "sunday", "dontcare", "the same day"]),
            o.DEPARTURE: st.sampled_from(["wenlow", "Dunwick ", "atlantis"]),
            o.LEAVE_AT: st.sampled_from(["5:00", "12:15", "23:59", "any"]),
            o.ARRIVE_BY: st.sampled_from(["06:00", "18:30", "24:45"]),
        },
    )
)
def test_the_index_agrees_with_a_plain_scan(town, constraints):
    wanted = np.zeros(o.SLOTS, np.int64)
    for slot, text in constraints.items():
        wanted[slot] = town.lexicon.code(text)
    expected = plain_query(town, "train", wanted)
    assert count_matches(town.db, o.TRAIN, wanted) == len(expected)
    found = [next_match(town.db, o.TRAIN, wanted, after) for after in [-1, *expected]]
    assert found == [*expected, -1]


def test_the_index_of_many_distinct_values_agrees_with_a_plain_scan(folder):
    rows = [FIRST | {"name": f"inn {n % 900}", "food": f"dish {n % 301}"} for n in range(1000)]
    rows[5]["name"], rows[700]["food"] = "?", ""
    (folder / "db/restaurant_db.json").write_text(json.dumps(rows))
    world, wanted = open_world(folder), np.zeros(o.SLOTS, np.int64)
    names, foods = ["", "?", "inn 3", "inn 700", "nowhere"], ["dontcare", "dish 3", "dish 300"]
    for name, food in itertools.product(names, foods):
        wanted[[o.NAME, o.FOOD]] = world.lexicon.code(name), world.lexicon.code(food)
        expected = [
            nth
            for nth, row in enumerate(rows)
            if (not name or row["name"] in (name, "?"))
            and (food == "dontcare" or row["food"] in (food, ""))
        ]
        assert count_matches(world.db, o.RESTAURANT, wanted) == len(expected)
        found = [next_match(world.db, o.RESTAURANT, wanted, after) for after in [-1, *expected]]
        assert found == [*expected, -1]


def test_memory_grows_with_the_rows(folder):
    def peak(count):
        rows = [FIRST | {"name": f"inn {n}"} for n in range(count)]
        (folder / "db/restaurant_db.json").write_text(json.dumps(rows))
        tracemalloc.start()
        open_world(folder)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(12_000) < 3 * peak(4000)


@given(st.lists(st.tuples(*[st.text("ab1 ", min_size=1, max_size=14)] * 2), min_size=10))
def test_fuzzy_matching_agrees_with_difflib(pairs):
    for answer, cell in pairs:
        short, long = sorted((answer, cell), key=len)
        blocks = difflib.SequenceMatcher(None, short, long).get_matching_blocks()
        starts = [max(block.b - block.a, 0) for block in blocks]
        best = max(
            difflib.SequenceMatcher(None, short, long[s : s + len(short)]).ratio() for s in starts
        )
        letters = (np.array(list(text.encode()), np.int32) for text in (answer, cell))
        assert resembles(*letters) == (round(100 * best) >= 60)


def test_a_dialogue_plays_the_same_in_any_batch(town):
    def features(size):
        environment, history = town.environment("dev", dialogue_seeds(7, size)), []
        for _ in range(30):
            obs = environment.observe()
            environment.step(obs.mask)
            history.append(obs.features[:3])
        return np.array(history)

    assert (features(3) == features(50)).all()


def test_the_environment_refuses_acts_of_the_wrong_shape(town):
    environment = town.environment("dev", dialogue_seeds(0, 2))
    environment.observe()
    with pytest.raises(ValueError, match="shape"):
        environment.step(np.zeros((2, 3), bool))


def test_mishearing_reaches_the_tracker_at_its_rate_and_spares_the_judge(town):
    def opened(rate):
        environment = town.environment("dev", dialogue_seeds(0, 1000), rate)
        environment.observe()
        return environment.batch.dialogues

    def constraints(dialogues, turn):
        return {
            (index, *act)
            for index, dialogue in enumerate(dialogues)
            for act in map(tuple, read_acts(town.lexicon, dialogue[turn]))
            if act[2] == "Name"
        }

    clear, noisy = opened(0.0), opened(0.4)
    said, heard = constraints(noisy, "user_turn"), constraints(noisy, "as_heard")
    assert said == constraints(clear, "as_heard")
    assert len(said & heard) / len(said) == pytest.approx(0.6, abs=0.1)
    assert len(heard - said) / len(said) == pytest.approx(0.2, abs=0.1)
    assert (noisy["judge"]["named_set"] == clear["judge"]["named_set"]).all()
    assert (noisy["tracker"]["belief"] != clear["tracker"]["belief"]).any()


def test_the_town_shares_no_name_with_the_real_data(multiwoz_path):
    real = read_tables(Source(multiwoz_path))
    for domain, column in ("hotel", "name"), ("restaurant", "name"), ("train", "departure"):
        assert not {row[column] for row in real[domain]} & {row[column] for row in TABLES[domain]}


@pytest.fixture
def folder(tmp_path):
    """The town, saved as MultiWOZ's files."""
    (tmp_path / "data" / "db").mkdir(parents=True)
    for domain, rows in {**TABLES, "taxi": {"taxi_types": ["cab"]}}.items():
        (tmp_path / "data" / "db" / f"{domain}_db.json").write_text(json.dumps(rows), "utf-8-sig")
    return tmp_path / "data"


def test_data_opens_from_a_folder_its_db_folder_or_a_zip(folder):
    archive = folder.with_name("données 1.zip")
    with zipfile.ZipFile(archive, "w") as packed:
        for file in folder.rglob("*.json"):
            packed.write(file, f"multiwoz/db/{file.name}")
    assert read_tables(Source(folder))["hotel"] == TABLES["hotel"]
    assert len({open_world(path).origin for path in (folder, folder / "db", archive)}) == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "lacks hotel_db.json"),
        ('[{"name": ', "hotel_db.json .* not valid JSON"),
        ("[]", "holds no rows"),
        ('[{"name": "x"}]', "No row of hotel_db.json .* has address"),
    ],
)
def test_broken_data_is_named(folder, content, words):
    file = folder / "db" / "hotel_db.json"
    file.unlink() if content is None else file.write_text(content)
    with pytest.raises(InputError, match=words):
        open_world(folder)


def with_trains(folder, *times):
    rows = [TABLES["train"][0] | {"leaveAt": time} for time in times] + TABLES["train"]
    (folder / "db/train_db.json").write_text(json.dumps(rows))
    return folder


@pytest.mark.parametrize(
    ("plain", "spellings"),
    [
        ("05:00", ["05:00:00", "5:00", " 5:00:00.000", "5am", "5:00 A.M.", "0500", "5h00", "5.00"]),
        ("17:30", ["5:30 PM", "05:30:00\u202fpm", "1899-12-30T17:30:00", "2024-01-01 17:30:59"]),
        ("00:15", ["12:15 am", "0:15"]),
        ("12:00", ["12 PM"]),
        ("24:08", ["24:08:00"]),
    ],
)
def test_train_times_are_read_as_people_write_them(folder, caplog, plain, spellings):
    expected = open_world(with_trains(folder, *[plain] * len(spellings))).db
    np.testing.assert_equal(open_world(with_trains(folder, *spellings)).db, expected)
    assert not caplog.text


@pytest.mark.parametrize(
    "time", ["soon", "25:10", "5:75", "13:00 pm", "500", 5.25, 1230, "5:00 GMT"]
)
def test_a_time_that_cannot_be_read_is_pointed_out_on_loading(folder, caplog, time):
    open_world(with_trains(folder, "05:00", time))
    assert f"in row 2, with leaveAt {time!r}" in caplog.text


def test_the_check_points_out_unread_times_and_tables(shell, folder):
    for name in "clinic_db.json", "._hotel_db.json":
        (folder / "db" / name).write_text("[]")
    done = shell.call("ppo-tuner", "data", "check", with_trains(folder, "soon"))
    table, times = done.stderr.splitlines()
    assert table.startswith("Warning: Nothing reads clinic_db.json in")
    assert "ppo-tuner data init" in table
    assert "in row 1, with leaveAt 'soon'" in times


def test_a_wrong_data_path_is_named(folder):
    with pytest.raises(InputError, match="neither a folder nor a whole zip"):
        open_world(folder / "db" / "hotel_db.json")
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="no data at"):
        open_world(folder)
