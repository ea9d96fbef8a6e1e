"""`ppo-tuner serve` as a process, which is killed."""

import http.client
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from calls import call
from chat_server import LEAD, reference_in, started, write_gym
from gym_bot import TABLE

BACKEND = """
import os, pathlib, signal

def plain(service, intent, values, key=None):
    if intent == "search":
        return [{"class": "Lead", "date": "2127-03-02", "start": "19:00"}]
    calls = pathlib.Path("calls")
    is_first = not calls.exists()
    with calls.open("a") as file:
        print(key, file=file)
    if is_first:
        os.kill(os.getpid(), signal.SIGKILL)
    return [{"reference": "R1"}]

async def keyed(service, intent, values, context):
    return plain(service, intent, values, context.key)
"""
CUT_OFF = OSError, http.client.HTTPException


def test_kills_under_load_lose_nothing_and_book_nothing_twice(shell):
    gym = write_gym(shell.folder / "gym", TABLE.replace("no,5", "no,100"))
    script = LEAD, "yes", "make it 2 people", "yes"
    said = {f"user {nth}": [] for nth in range(30)}

    def talk(client, user, answers):
        """Go on from the first message that has had no answer."""
        while (nth := len(said[user])) < len(script):
            said[user].append(client.say(user, script[nth], message_id=str(nth)))
            answers.release()

    for answers_before_kill in 35, 30, None:
        with started(shell) as (client, process), ThreadPoolExecutor(10) as pool:
            answers = threading.Semaphore(0)
            talks = [pool.submit(talk, client, user, answers) for user in said]
            if answers_before_kill:
                due = min(answers_before_kill, 120 - sum(map(len, said.values())))
                assert all(answers.acquire(timeout=240) for _ in range(due))
                process.kill()
                assert all(
                    isinstance(each.exception(), CUT_OFF) or not each.result() for each in talks
                )
                continue
            assert [each.exception() for each in talks] == [None] * 30
            assert "room for only 40" in client.say("school", LEAD.replace("3", "41"))
            second = call("ppo-tuner", "serve", "scripted", "--data", gym, "--port=0", ok=False)
            assert "Another server is using" in second.stderr
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=240)[1]
            assert (process.returncode, [*gym.glob("*-wal")]) == (0, [])

    told = [reference_in(own[1]) for own in said.values()]
    assert all(
        f"changed the booking {ref}" in own[3] for ref, own in zip(told, said.values(), strict=True)
    )
    listed = call("ppo-tuner", "bookings", "--data", gym).stdout.splitlines()
    assert sorted(line.split()[0] for line in listed) == sorted(told)
    assert all("people: 2" in line for line in listed)


@pytest.mark.parametrize(
    ("function", "message", "answer", "calls"),
    [
        ("keyed", "hello", "It is booked, with the reference R1", 2),
        ("plain", "yes", "I cannot tell whether that went through", 1),
    ],
)
def test_a_kill_inside_a_back_ends_booking_is_followed_up(shell, function, message, answer, calls):
    write_gym(shell.folder / "gym")
    (shell.folder / "own.py").write_text(BACKEND)
    options = "--backend", f"own:{function}", "--store", "own.sqlite"
    with started(shell, *options) as (client, _):
        client.say("ann", LEAD)
        with pytest.raises(CUT_OFF):
            client.say("ann", "yes")
    with started(shell, *options) as (client, _):
        assert answer in client.say("ann", message)
        client.say("ann", "yes")
    keys = (shell.folder / "calls").read_text().split()
    assert keys == keys[:1] * calls
    assert (shell.folder / "own.sqlite").exists()
