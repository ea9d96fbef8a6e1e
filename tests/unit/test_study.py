"""A study's core by itself, with no NNI: its trials, its strategies, and what reads its trials."""

import csv
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

from searching import PLANE, SMALL, search, started, total

from ppo_tuner.report.page import Best, Search, render
from ppo_tuner.search.strategy import Proposal
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.events import replay
from ppo_tuner.study.journal import FileJournal, read_journal
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.table import as_csv
from ppo_tuner.study.trial import Job, Trial, TrialState, best_first


def test_it_proposes_what_the_tuner_does():
    study = StudyCore(PLANE, StudySettings(direction="minimize", seed=0))
    for _ in range(14):
        study.tell(trial := study.ask(), total(trial.params))
    assert [trial.params for trial in study.trials] == search(started(PLANE, "minimize"), total, 14)
    assert [trial.source == "random" for trial in study.trials] == [True] * 5 + [False] * 9


def test_its_trials_come_back_whole_from_the_journal(tmp_path):
    study = StudyCore(SMALL, StudySettings(), journal=FileJournal(path := tmp_path / "journal"))
    complete, odd, silent, late, _ = (study.ask() for _ in range(5))
    study.tell(complete, {"default": 2, "loss": 0.5}, job="a")
    study.tell(odd, "high")
    for trial in complete, silent, late:
        study.fail(trial)
    study.tell(late, 1)
    assert [(trial.state.value, trial.value) for trial in study.trials] == [
        ("complete", 2),
        ("failed", None),
        ("failed", None),
        ("complete", 1),
        ("running", None),
    ]
    assert (complete.name, complete.metrics, odd.name) == ("a", {"loss": 0.5}, "1")
    assert complete.start_time <= late.start_time <= complete.end_time
    again = StudyCore(SMALL, StudySettings(), journal=FileJournal(path))
    expected = [t.__getstate__() for t in study.trials]
    assert [t.__getstate__() for t in again.trials] == expected
    replayed = replay(read_journal(path))
    assert [t.__getstate__() | {"folders": study.folders} for t in replayed] == expected


def test_a_transaction_is_written_at_its_end(tmp_path):
    study = StudyCore(SMALL, StudySettings(), journal=FileJournal(path := tmp_path / "journal"))
    with study.transaction():
        study.tell(study.ask(), 1)
        assert len(read_journal(path)) == 2
    assert [event["event"] for event in read_journal(path)[2:]] == ["trial", "result"]


def test_a_strategy_is_passed_in_and_sees_the_trials_of_its_space():
    seen = []

    def make(remaining, random):
        def propose(history):
            seen.append(history)
            point = remaining.find(
                lambda weights, n: remaining.axes.walk(weights, n, random), random
            )
            return Proposal(point, "mine")

        return SimpleNamespace(propose=propose)

    study = StudyCore(SMALL, StudySettings(direction="minimize"), make)
    study.tell(study.add({"a": 1, "b": 4}, "imported"), 3)
    study.tell(study.add({"a": 7, "b": 0}, "imported"), 9)
    study.fail(study.ask())
    assert (study.ask().source, study.ask().number) == ("mine", 4)
    history = seen[-1]
    assert (history.points[0].tolist(), history.values[0].tolist()) == ([1, 4], [-3])
    assert history.scored.tolist() == [True, False, False]
    assert history.failed.tolist() == [False, True, False]


def test_the_report_is_made_of_its_trials():
    study = StudyCore(SMALL, StudySettings(seed=0))
    while trial := study.ask():
        study.tell(trial, None if trial.number == 0 else total(trial.params))
    best = best_first(study.trials, True)[0]
    facts = Search(
        study.trials, study.objectives, SMALL, "Sums", "PPO", "total", 10, 1, "in memory"
    )
    page = render(facts, Best(best, Path("best.json")))
    assert f"Trial {best.number} scored {best.value:g} " in page
    assert "not a finite number" in page


def finished(name, params, value, folder=None, **more):
    job = Job(name, folder)
    return Trial(0, params, "tuner", TrialState.COMPLETE, value, job=job, **more)


def test_text_stays_text_in_the_table():
    params = {"=a": "=1+1", "n": -1, "b": {"_name": "@x", "k": {"_value": ["é"], "_idx": [0]}}}
    lines = as_csv([finished("j", params, -2.0, metrics={"default": -2})])
    assert lines.decode("utf-8-sig").splitlines() == [
        "trial,score,failure,parameter.=a,parameter.n,parameter.b,parameter.b.k,metric.default"
        ",number,state,start_time,end_time,seconds,last_step,seed,source",
        'j,-2.0,,\'=1+1,-1,\'@x,"[""é""]",-2,0,complete,,,,,,tuner',
    ]


def test_the_table_ends_with_the_course_of_each_trial():
    pruned = Trial(7, {"b": 1}, "tuner", TrialState.PRUNED, None, {}, {1: 0.1, 5: 0.2}, 60, 62.5)
    text = as_csv([finished("j", {"a": 1}, 1.0), pruned]).decode("utf-8-sig")
    head, _, (*course, seed, source) = csv.reader(text.splitlines())
    *released, number, state, start, end, seconds, step = course
    assert (seed, source) == ("", "tuner")
    assert head[:6] == ["trial", "score", "failure", "parameter.a", "parameter.b", "number"]
    assert released == ["7", "", "", "", "1"]
    assert (number, state, seconds, step) == ("7", "pruned", "2.5", "5")
    assert [datetime.fromisoformat(each).timestamp() for each in (start, end)] == [60, 62.5]
