"""Downloading, checking and cloning from data."""

import json
import shutil
import zipfile

import pytest
import torch
from calls import call
from servers import serving

from ppo_tuner.dialogue.convlab.basic import logs as system_logs
from ppo_tuner.dialogue.data import download
from ppo_tuner.dialogue.data.multiwoz.files import read_tables
from ppo_tuner.dialogue.data.multiwoz.town import build_town
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.evaluation import evaluate
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training import cloning
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError

# What `git hash-object` gives for "hello\n".
HELLO = "ce013625030ba8dba906f756967f9e9ca394464a"


@pytest.fixture
def published(tmp_path):
    (tmp_path / "site" / "db").mkdir(parents=True)
    (tmp_path / "site" / "db" / "a.txt").write_bytes(b"hello\n")
    with serving(tmp_path / "site") as url:
        yield download.Release(url, "", {"db/a.txt": HELLO})


def test_a_file_is_fetched_once_with_progress(published, tmp_path, capsys):
    assert list(download.fetch(published, tmp_path / "out")) == ["db/a.txt"]
    assert (tmp_path / "out/db/a.txt").read_bytes() == b"hello\n"
    assert "100%" in capsys.readouterr().err
    assert list(download.fetch(published, tmp_path / "out")) == []


def test_a_wrong_download_is_not_saved(published, tmp_path):
    (tmp_path / "site/db/a.txt").write_bytes(b"hell")
    with pytest.raises(InputError, match="pinned hash"):
        list(download.fetch(published, tmp_path / "out"))
    assert list((tmp_path / "out").iterdir()) == []


def test_a_users_changed_file_is_kept(published, tmp_path):
    (tmp_path / "site/db/a.txt").write_bytes(b"mine")
    with pytest.raises(InputError, match="was kept"):
        list(download.fetch(published, tmp_path / "site"))
    assert download.inspect(published, Source(tmp_path / "site")) == {"db/a.txt": download.CHANGED}


@pytest.mark.slow
def test_the_commands_fetch_and_check_the_real_files(multiwoz_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(
        multiwoz_path, tmp_path / "site", ignore=shutil.ignore_patterns("train.json.zip")
    )
    with serving(tmp_path / "site") as url:
        done = call("ppo-tuner", "data", "fetch", "multiwoz", "--url", url, ok=False)
    assert f"Cannot download {url}/train.json.zip: 404" in done.stderr
    report = call("ppo-tuner", "data", "check", "data/multiwoz").stdout
    assert report.count(download.PINNED) == 10
    assert "train.json.zip missing" in " ".join(report.split())
    assert "2,828 train" in report
    assert "Cloning: yes, from val.json.zip" in report

    (tmp_path / "data/multiwoz/db/hotel_db.json").unlink()
    assert (
        "lacks hotel_db.json"
        in call("ppo-tuner", "data", "check", "data/multiwoz", ok=False).stderr
    )


def test_an_archive_cannot_expand_past_the_limit(tmp_path):
    with zipfile.ZipFile(tmp_path / "val.json.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("val.json", " " * (2 << 20))
    with pytest.raises(InputError, match="over the limit of 1 MiB"):
        Source(tmp_path).read_json("val.json.zip", limit=1)


TOWN = build_town()


def read_with(folder, **tables):
    for domain, rows in (TOWN | {"taxi": {"taxi_types": ["cab"]}} | tables).items():
        (folder / f"{domain}_db.json").write_text(json.dumps(rows))
    return read_tables(Source(folder))


@pytest.mark.parametrize("column", ["leaveAt", "arriveBy"])
def test_a_train_without_a_time_is_left_out_and_named(tmp_path, caplog, column):
    times = "soon", "25:10", 1230, True, ["05:00"], "", "?", None, float("nan")
    bad = [TOWN["train"][0] | {column: time, "trainID": f"X{n}"} for n, time in enumerate(times)]
    assert read_with(tmp_path, train=bad + TOWN["train"][:3])["train"] == TOWN["train"][:3]
    for nth in range(len(times)):
        assert f"X{nth} in row {nth + 1}, with {column}" in caplog.text
    with pytest.raises(InputError, match=r"No train of train_db.*and 8 more"):
        read_with(tmp_path, train=bad * 2)


@pytest.mark.parametrize("column", ["parking", "internet"])
def test_a_hotels_yes_and_no_are_read_as_people_write_them(tmp_path, caplog, column):
    def database(*values):
        read_with(tmp_path, hotel=[TOWN["hotel"][0] | {column: value} for value in values])
        return open_world(tmp_path).db.cells.tolist()

    yes, no = [True, "TRUE", " y", "Y", 1, 1.0, "1", "Yes "], [False, "False", "N", 0, "0", "NO"]
    assert database(*yes, *no) == database(*["yes"] * len(yes), *["no"] * len(no))
    assert not caplog.text
    database("yes", "on request")
    assert f"{column} 'on request' in row 2" in caplog.text


def test_the_published_tables_are_read_as_they_are(multiwoz):
    assert multiwoz.origin.fingerprint == "74087d2f30bc674f"  # that of the released models


def with_dialogues(multiwoz_path, folder, dialogues):
    shutil.copytree(multiwoz_path / "db", folder / "db")
    with zipfile.ZipFile(folder / "train.json.zip", "w") as archive:
        archive.writestr("train.json", json.dumps(dialogues))
    return open_world(folder)


def test_a_human_turn_is_put_into_our_vocabulary(multiwoz_path, tmp_path):
    belief = {"hotel": {"semi": {"area": "north", "name": "not mentioned"}, "book": {"booked": []}}}
    said = {
        "Hotel-Recommend": [["Name", "somewhere"]],
        "Hotel-NoOffer": [["Area", "north"]],  # untrue, so masked
        "Booking-Book": [["Ref", "X1"]],
        "general-welcome": [["none", "none"]],
    }
    log = [
        {"dialog_act": {"Hotel-Inform": [["Area", "north"]]}, "metadata": {}},
        {"dialog_act": said, "metadata": belief},
        {"dialog_act": {"general-thank": [["none", "none"]]}, "metadata": {}},
        {"dialog_act": {"general-bye": [["none", "none"]]}, "metadata": belief},
    ]
    world = with_dialogues(multiwoz_path, tmp_path, {"one": {"log": log}})
    (features,), _, (chosen,) = world.demonstrations()
    assert [
        name for name, bit in zip(world.layout().feature_names, features, strict=True) if bit
    ] == [
        "user_acts.informed.hotel.area",
        "belief.filled.hotel.area",
        "user_acts.domain.hotel",
        "database.matches.hotel.2+",
    ]
    acts = [name for name, bit in zip(world.layout().act_names, chosen, strict=True) if bit]
    assert acts == ["booking.Book.ref", "hotel.Inform.name"]


@pytest.mark.parametrize(
    ("dialogues", "words"), [([1], "MultiWOZ's format"), ({}, "no dialog_act")]
)
def test_other_dialogues_are_refused(multiwoz_path, tmp_path, dialogues, words):
    with pytest.raises(InputError, match=words):
        with_dialogues(multiwoz_path, tmp_path, dialogues).demonstrations()


def trained(world, turns, **settings):
    trainer = Trainer(world, Settings(cloning_epochs=8, **settings), 0, turns)
    list(trainer.run())
    return trainer.policy


@pytest.mark.slow
def test_cloning_learns_and_ppo_builds_on_it(multiwoz):
    cloned = evaluate(multiwoz, trained(multiwoz, 0).act, "dev")
    improved = evaluate(multiwoz, trained(multiwoz, 60_000).act, "dev")
    assert 0.5 < cloned["success"] < improved["success"]
    assert improved["clean_success"] > cloned["clean_success"] + 0.2


@pytest.mark.slow
def test_trials_share_a_cloning_through_the_cache(multiwoz_path, tmp_path, monkeypatch, caplog):
    multiwoz = open_world(multiwoz_path)  # a world warns only once
    monkeypatch.setenv("PPO_TUNER_CACHE", str(tmp_path))
    first = trained(multiwoz, 0, hidden_size=8).state_dict()
    if "train.json.zip" not in multiwoz.dataset.source:
        assert "cloning uses val.json.zip" in caplog.text

    monkeypatch.delattr(system_logs, "read_demonstrations")
    (weights,) = tmp_path.glob("clone-*")
    weights.write_bytes(b"cut short")
    torch.testing.assert_close(
        trained(multiwoz, 0, hidden_size=8).state_dict(), first, rtol=0, atol=0
    )
    assert not trained(multiwoz, 0, hidden_size=8, activation="tanh").heads.bias.equal(
        first["heads.bias"]
    )

    monkeypatch.delattr(cloning, "_fit")
    again = trained(multiwoz, 0, hidden_size=8, gamma=0.5).state_dict()
    torch.testing.assert_close(again, first, rtol=0, atol=0)


def test_an_archive_writes_nothing_whatever_its_paths(tmp_path, monkeypatch):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr("../escaped.json", "[1]")
    assert Source(inner / "data.zip").read_json("escaped.json", 1) == [1]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["data.zip", "inner"]
