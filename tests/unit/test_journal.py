"""The journal, and restarts from it, without NNI's manager."""

import json
import random
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import results_in
from paths import ROOT
from searching import GRID, PLANE, SMALL, choice, keys, search, started, total

from ppo_tuner.study.events import replay
from ppo_tuner.study.journal import JOURNAL_NAME, read_journal
from ppo_tuner.study.trial import TrialState


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setenv("NNI_CHECKPOINT_DIRECTORY", str(tmp_path))
    return tmp_path / JOURNAL_NAME


def results(journal):
    return results_in(read_journal(journal))


def test_a_restart_repeats_nothing_and_counts_replayed_results_once(journal):
    tuner = started(SMALL, try_first=[{"a": 1}])
    first = search(tuner, total, 4)
    flying = tuner.generate_parameters(4)
    imported = next(p for b in range(5) if (p := {"a": 0, "b": b}) not in [*first, flying])
    tuner.import_data([{"parameter": imported, "value": total(imported)}])

    tuner = started(SMALL, try_first=[{"a": 1}])
    tuner.import_data([{"parameter": p, "value": total(p)} for p in [*first, imported, flying]])
    later = search(tuner, total, 4, first=1)  # with ids used before
    assert tuner.generate_multiple_parameters([9]) == []
    assert results(journal) == [(p, total(p)) for p in [*first, imported, flying, *later]]
    assert len(keys(p for p, _ in results(journal))) == 10


def test_a_replay_that_nni_misfiled_is_known_by_its_job(journal):
    tuner = started(GRID)
    a, b = tuner.generate_multiple_parameters([0, 1])
    tuner.receive_trial_result(1, b, 7, trial_job_id="one")
    started(GRID).import_data([{"parameter": a, "value": 7, "trialJobId": "one"}])
    assert results(journal) == [(b, 7)]


def test_a_seeded_restart_does_not_land_beside_the_first_trials(journal):
    first, second = (started(PLANE).generate_parameters(0) for _ in range(2))
    assert abs(first["x"] - second["x"]) + abs(first["y"] - second["y"]) > 0.1


def test_a_bad_stored_space_gives_way_to_the_last_good_one(journal, caplog):
    started(GRID).update_search_space(SMALL)
    assert set(started({"rate": choice()}).generate_parameters(0)) == set(SMALL)
    assert "'rate'" in caplog.text


def test_a_cut_at_any_byte_loses_nothing_before_it(journal):
    search(started(SMALL), total, 2)
    whole, events = journal.read_bytes(), read_journal(journal)
    for size in range(whole.index(b"\n") + 1, len(whole), 7):
        journal.write_bytes(whole[:size])
        kept = events[: whole[:size].count(b"\n") - 1]
        search(started(SMALL), total, 1)
        assert read_journal(journal)[: len(kept)] == kept
        assert read_journal(journal)[-1]["event"] == "result"


def test_a_full_disk_is_an_error_and_loses_nothing(journal):
    tuner = started(GRID)
    search(tuner, total, 3)
    last, before = tuner.generate_parameters(3), journal.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 10, limits[1]))
    try:
        with pytest.raises(ValueError, match="earlier records are safe"):
            tuner.receive_trial_result(3, last, 1.5)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert journal.read_bytes() == before
    tuner.trial_end(3, True)  # with room again, the result is written too
    assert results(journal)[3:] == [(last, 1.5)]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'"version": 1', b'"version": 2', "Upgrade"),
        (b"ppo-tuner journal", b"diary", "not a journal"),
        (b'"source"', b"\x00", "Line 4 .* damaged"),
        (b'"result", "trial": 0', b'"result", "trial": 9', "Line 6"),
    ],
)
def test_a_damaged_or_later_journal_is_refused_and_left_alone(journal, old, new, words):
    search(started(SMALL), total, 1)
    damaged = journal.read_bytes().replace(old, new)
    journal.write_bytes(damaged)
    with pytest.raises(ValueError, match=words):
        started(SMALL)
    assert journal.read_bytes() == damaged


def test_an_unknown_event_is_kept_and_is_not_taken_for_a_result(journal):
    tuner = started(SMALL)
    flying = tuner.generate_parameters(0)
    later = {"event": "forecast", "trial": 0, "step": 1, "value": 9.0, "job": "a", "ticket": 0}
    with journal.open("a") as file:
        file.write(json.dumps(later | {"source": "user", "space": {}}) + "\n")
    assert [trial.state for trial in replay(read_journal(journal))] == [TrialState.RUNNING]
    started(SMALL).receive_trial_result(0, "", 2.0, trial_job_id="a")
    assert results(journal) == [(flying, 2.0)]
    assert [event["event"] for event in read_journal(journal)][-2:] == ["forecast", "result"]


def test_a_format_1_journal_opens_whole(journal):
    shutil.copy(ROOT / "tests/fixtures/journal-format-1" / JOURNAL_NAME, journal)
    assert [value for _, value in results(journal)] == [0.5, None, 3.0]
    assert keys(started(SMALL).generate_multiple_parameters(list(range(10)))) == keys(
        {"a": 1, "b": b} for b in range(5)
    )


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_callbacks_from_two_threads_with_restarts(journal, seed):
    chance, space = random.Random(seed), {f"x{n}": choice(*range(4)) for n in range(3)}
    proposed, expected, stored, flying = [], [], [], []
    for life in range(4):
        tuner = started(space, surrogate=bool(seed % 2))
        # As NNI resumes: it replays what it stored, and passes late results on as imports.
        tuner.import_data(stored + [{"parameter": p, "value": total(p)} for p in flying])
        expected.extend((p, total(p)) for p in flying)
        flying = []

        def trial(number, fate, tuner=tuner, life=life, flying=flying):
            p, job = tuner.generate_parameters(number), f"job-{life}-{number}"
            proposed.append(p)

            def report(value):
                return lambda: tuner.receive_trial_result(number, "", value, trial_job_id=job)

            calls = [lambda: tuner.trial_end(number, fate == "fine")]
            if fate == "flying":
                flying.append(p)
                return
            if fate != "silent":
                calls.insert(number % 2, report(None if fate == "null" else total(p)))
                expected.append((p, None if fate == "null" else total(p)))
                stored.append({"parameter": proposed[0], "value": total(p), "trialJobId": job})
            if fate == "twice":
                calls.append(report(-1))
            for call in calls:
                call()

        fates = chance.choices(["fine", "silent", "null", "twice", "flying"], [4, 1, 1, 1, 1], k=12)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(trial, chance.sample(range(12), 12), fates))
        if chance.random() < 0.5:
            with journal.open("ab") as file:
                file.write(b'{"event": "res')
    assert len(keys(proposed)) == 48
    assert len(results(journal)) == len(expected)
    assert all(result in results(journal) for result in expected)
