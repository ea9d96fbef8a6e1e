"""The examples of the guides to bots run, as they are written."""

import re
import shlex
import shutil

import pytest
import yaml
from chat_server import Client, reference_in
from paths import ROOT
from test_manual import blocks, run

from ppo_tuner.dialogue.data.tables.config import parse_config

GYM = ROOT / "examples/services/gym"


def commands(nth):
    return [
        shlex.split(line, comments=True) for line in blocks("services.md", "sh")[nth].splitlines()
    ]


@pytest.mark.slow
def test_three_commands_make_a_chat_page_of_a_spreadsheet(shell):
    (shell.folder / "gym").mkdir()
    shutil.copy(GYM / "timetable.csv", shell.folder / "gym")
    (init, check, serve), ((_, url, _, body),), (export,) = map(commands, range(3))
    shell.call(*init)
    shell.call(*check)
    with shell.start(*serve, "--port=0") as process:
        try:
            client = Client(int(re.search(r":(\d+)/", process.stdout.readline())[1]))
            assert "<form" in client.call("GET", "/").body
            turns = re.findall(r"You: +(.*)\nSystem: (.*)", blocks("services.md", "text")[0])
            said = [client.say("you", line) for line, _ in turns]
            (answer,) = client.call("POST", url.partition(":5005")[2], body).body
            shell.call(*export)
        finally:
            process.kill()
    assert [text.partition("reference")[0] for text in said] == [
        shown.partition("reference")[0] for _, shown in turns
    ]
    assert (answer["recipient_id"], bool(answer["text"])) == ("ann", True)
    assert reference_in(said[-1]) in (shell.folder / "bookings.csv").read_text("utf-8")


def test_the_guide_to_services_shows_its_example():
    shown, words = map(yaml.safe_load, blocks("services.md", "yaml"))
    assert shown == yaml.safe_load((GYM / "services.yml").read_text("utf-8"))
    assert parse_config(shown | words, ROOT).wording.say("offer", name="A") == "Wie wäre es mit A?"


@pytest.mark.slow
def test_the_guide_to_serving(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = run("bot.md")
    wishes = {"people": "2", "level": "beginner", "date": "2030-03-06", "start": "18:00"}
    assert {act.slot: act.value for act in names["reply"].understood if act.slot} == wishes
    assert [act.value for act in names["heard"]] == ["beginner"]
    assert names["later"].state() == names["session"].state()
    assert "Lead Climbing" in names["evening"].text
    assert "reference R-17" in names["booked"].text
    assert [names[change].acts[0].slot for change in ("amended", "cancelled")] == [
        "amended",
        "cancelled",
    ]
