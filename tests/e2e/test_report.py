"""The report, from made-up experiments. Those of real ones are with the tests that run them."""

import base64
import json
import os
import re
import shutil
import sys

import numpy as np
import pytest
from browser import chromium, show
from calls import call
from paths import ROOT
from searching import choice

from benchmarks.tuner.stored_search import SPACE, made_up, store
from ppo_tuner import Study
from ppo_tuner.common.summaries import Lead
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.reading import latest_experiment
from ppo_tuner.experiment.record import Record, write_record
from ppo_tuner.experiment.reporting import write_report
from ppo_tuner.experiment.winner import DEFAULTS, Winner, write_winner
from ppo_tuner.report.columns import read_columns, shares_over_time
from ppo_tuner.report.importance import analyse
from ppo_tuner.report.page import Best, render
from ppo_tuner.report.pruned import standings
from ppo_tuner.report.search import Search
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Trial, TrialState

HOSTILE = "</pre><script>document.title='run'</script><img src=x onerror=alert(1)>$\\bad{$ 日本\x07"
HOSTILE += "\x1b[2J\x9b\u202e"
MOST = sys.float_info.max


@pytest.fixture(scope="module")
def window():
    with chromium() as opened:
        yield opened


def report(folder, trials, **config):
    store(folder / "experiment", list(trials), **config)
    return write_report(str(folder / "experiment"), None, folder / "report.html")


def text(window, section):
    return window.find_element("id", section).text


def check_page(window, page):
    """At both widths nothing overflows, every chart is drawn, and nothing is fetched."""
    for width in 1280, 360:
        show(window, page, width)
        assert window.execute_script("return document.documentElement.scrollWidth") <= width
        assert window.execute_script("return [...document.images].every(i => i.naturalWidth > 0)")
        assert window.execute_script("return performance.getEntriesByType('resource')") == []
        assert window.get_log("browser") == []


def test_the_analysis_finds_what_was_planted():
    parameters, results = zip(*made_up(400), strict=True)
    scores = np.array([np.nan if isinstance(result, str) else result for result in results])
    columns = read_columns(parameters, SPACE)
    (rate, block, *idle), explained = analyse(columns, scores)
    assert (rate.column.name, block.column.name, block.best) == ("rate", "block", "gated")
    low, high = map(float, rate.best.split(" to "))
    assert low < 0.012 and high > 0.008  # noqa: PT018
    assert explained > 0.6
    assert sum(each.share for each in idle) < 0.05
    early, late = shares_over_time(block.column, np.split(np.arange(400), 2))[1]
    assert early < 0.6 < 0.75 < late
    assert analyse(columns, np.random.default_rng(0).random(400)).explained < 0.05


def test_each_candidate_of_an_input_choice_is_a_column_unless_order_counts():
    skips, stacks = [[], ["a"], ["a", "b"]], [["a", "b"], ["b", "a"], ["a"]]
    given = [{"skips": a, "stack": b} for a, b in zip(skips, stacks, strict=True)]
    found = {c.name: [c.labels[band] for band in c.bands] for c in read_columns(given, {})}
    assert found == {
        "skips: a": ["without", "with", "with"],
        "skips: b": ["without", "without", "with"],
        "stack": ["a, b", "b, a", "a"],
    }


def test_a_short_search_gives_idle_parameters_little_credit():
    random, trials = np.random.default_rng(0), [t for t in made_up(600) if t[0]["rate"] < 0.7]
    credits = []
    for _ in range(10):
        parameters, scores = zip(*(trials[n] for n in random.choice(len(trials), 24)), strict=True)
        effects = analyse(read_columns(parameters, SPACE), np.array(scores)).effects
        credits.append(sum(each.share for each in effects if "idle" in each.column.name))
    assert np.mean(credits) < 0.2  # of 17 parameters, 15 are idle


def test_a_parameter_gets_no_credit_for_one_that_goes_with_it():
    random = np.random.default_rng(0)
    cause = random.integers(2, size=300)
    companion = np.where(random.random(300) < 0.85, cause, 1 - cause)
    columns = read_columns(
        [{"cause": int(a), "companion": int(b)} for a, b in zip(cause, companion, strict=True)], {}
    )
    assert analyse(columns, cause + random.normal(0, 0.2, 300)).effects[1].share < 0.02


def test_five_thousand_trials_make_a_small_page_that_works_offline(window, tmp_path):
    trials = list(made_up(5000))
    page = report(tmp_path, trials)
    assert page.stat().st_size < 2 << 20
    check_page(window, page)
    best = max(range(5000), key=lambda n: -9 if isinstance(trials[n][1], str) else trials[n][1])
    assert f"Trial {best} (job{best})" in text(window, "winner")
    assert "single observation" in text(window, "winner")
    (cause,) = window.find_elements("css selector", "#failures summary")
    assert cause.text.startswith(f"{sum(isinstance(r, str) for _, r in trials)} MemoryError")
    assert "and more" not in text(window, "failures")
    cause.click()
    assert "and more" in text(window, "failures")
    assert len(window.find_elements("tag name", "img")) == 4
    assert "200 of 5,000 trials" in text(window, "trials")
    assert cells(window, "#trials tbody tr")[0][0] == str(best)


def cells(window, rows):
    script = "return [...document.querySelectorAll(arguments[0])].map(r => [...r.cells].map(c => c.textContent))"  # noqa: E501
    return window.execute_script(script, rows)


def test_every_trial_is_listed_with_its_state_and_its_other_metrics(window, tmp_path):
    def result(score, size):
        return (json.dumps({"default": score, "size": size, "note": HOSTILE, "cost": {"a": 1}}),)

    outcomes = [result(0.5, 10), "Boom", [0.1, 0.2], result(0.9, 40), None, result(0.7, 20)]
    trials = [({"x": n}, each) for n, each in enumerate(outcomes)]
    check_page(window, report(tmp_path, trials, assessor={"name": "Medianstop"}))
    head, *rows = cells(window, "#trials tr:not(.groups)")
    assert head[:4] + head[-4:] == [
        "trial",
        "score",
        "state",
        "last step",
        "x",
        "size",
        "note",
        "cost.a",
    ]
    assert [row[:4] + row[-4:-2] for row in rows] == [
        ["3", "0.9", "complete", "", "3", "40"],
        ["5", "0.7", "complete", "", "5", "20"],
        ["0", "0.5", "complete", "", "0", "10"],
        ["2", "0.2", "pruned", "2", "2", ""],
        ["4", "", "running", "", "4", ""],
        ["1", "", "failed", "", "1", ""],
    ]
    assert rows[0][-2].startswith("</pre><script>")
    assert cells(window, "#metrics tr")[1:] == [
        ["size", "40", "10", "20", "40"],
        ["cost.a", "1", "1", "1", "1"],
    ]
    assert re.search(r"Pruned\s+1\s+Failed\s+1", window.find_element("tag name", "header").text)
    assert len(window.find_elements("css selector", "#failures summary")) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pruned_trial_stands_where_it_stood_at_its_last_step(sign):
    def trial(state, value, *curve):
        steps = {step: sign * each for step, each in enumerate(curve, 1) if each is not None}
        return Trial(0, {}, "tuner", TrialState(state), value and sign * value, {}, steps)

    trials = [
        trial("complete", 9, 5, 7, 9),
        trial("complete", 2, 1, None, 2),  # at step 2 it still has its first value
        trial("pruned", None, 3, 4),  # ahead of one complete trial, and second of three
        trial("pruned", None, 0),  # behind both, and last of five
        trial("failed", None, 8),
        trial("pruned", None),
    ]
    expected = [2, 1, 1 + 1.5 / 3, 0.5 / 5, np.nan, 0]
    assert standings(trials, sign > 0) == pytest.approx(expected, nan_ok=True)


def test_a_value_that_is_always_pruned_is_seen_to_matter(tmp_path):
    random = np.random.default_rng(0)
    given = [{"kind": "ab"[n % 2], "idle": random.random()} for n in range(60)]
    trials = [(each, [-5.0 - n % 3] if n % 2 else random.random()) for n, each in enumerate(given)]
    page = report(tmp_path, trials, assessor={"name": "Medianstop"}).read_text()
    share, best = re.search(r'"row">kind<.*?"number">(\d+)%</td><td>(\w)', page).groups()
    assert (int(share) > 90, best) == (True, "a")


def test_the_table_sorts_and_a_pruned_trial_shows_its_last_value(window, tmp_path):
    study = Study({"x": choice(9, 10, -1.00001, -1.00002)}, "maximize")
    for x in 9, -1.00002, 10, -1.00001:
        study.enqueue_trial({"x": x})
    trials = [study.ask() for _ in range(4)]
    trials[1].report(0.25, 3)
    for trial, ending in zip(
        trials, [(2,), (None, "pruned"), (None, "failed"), (11,)], strict=True
    ):
        study.tell(trial, *ending)
    check_page(window, study.report(tmp_path / "report.html"))
    assert cells(window, "#trials tbody tr")[2][:3] == ["1", "0.25", "pruned"]

    def sorted_by(name):
        window.find_element("xpath", f"//*[@id='trials']//button[.='{name}']").click()
        return "".join(row[0] for row in cells(window, "#trials tbody tr"))

    assert [sorted_by(name) for name in ("score", "score", "x")] == ["1032", "3012", "1302"]


@pytest.mark.parametrize("matters", [False, True])
def test_no_best_range_is_drawn_from_a_model_that_fits_nothing(matters, tmp_path):
    random = np.random.default_rng(0)
    study = Study({"x": {"_type": "uniform", "_value": [0, 1]}})
    for x in random.random(40).tolist():
        study.enqueue_trial({"x": x})
        study.tell(study.ask(), x if matters else random.random())
    page = study.report(tmp_path / "report.html").read_text()
    assert ("best at" in page, "too little to rank" in page) == (matters, not matters)
    assert "Scores against x" in page


def test_users_text_stays_text(window, tmp_path):
    options = [HOSTILE, "x" * 500, None, [1, HOSTILE], {"_name": "b", HOSTILE: 1e308}]
    trials = [({HOSTILE: options[n % 5], "n": n}, -n - n % 5 * 9) for n in range(30)]
    trials[3] = trials[3][0], HOSTILE
    check_page(window, report(tmp_path, trials, experimentName=HOSTILE, trialCommand=HOSTILE))
    assert window.find_elements("css selector", "script, [onerror]") == window.find_elements(
        "css selector", "footer + script:last-child"
    )
    source = (tmp_path / "report.html").read_text("utf-8")
    assert set(source).isdisjoint("\x07\x1b\x9b\u202e")
    assert "\\u001b[2J" in text(window, "winner")
    assert window.title.startswith("</pre><script>")
    for section in "winner", "importance", "preferences", "failures":
        assert "</pre><script>" in text(window, section)


@pytest.mark.parametrize(
    ("trials", "words"),
    [
        ([], "No trial has a score yet"),
        ([({}, None)], "Unfinished"),
        ([({"a": 1}, "Boom")] * 9, "No trial has a score."),
        ([({"a": n}, 1.0) for n in range(12)], "must differ"),
        ([({"a": 1}, 5.0), ({"a": 2}, 0.001), ({"a": 3}, float("nan"))], "Trial 1 ("),
    ],
)
def test_odd_searches_get_a_page_too(tmp_path, trials, words):
    assert words in report(tmp_path, trials, mode="minimize").read_text()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("numbers", "label", "median"),
    [
        ([1e308, -1e308, MOST, -MOST], "score, in units of 1e+308", "0"),
        ([MOST, 0.5], "log10 of score", "8.988e+307"),
        ([MOST], "score, in units of 1e+308", "1.798e+308"),
        ([5e-324, 1.5e-323], "score, in units of 1e-307", "9.881e-324"),
    ],
    ids=["both ends", "a penalty", "equal", "tiny"],
)
def test_any_finite_numbers_are_charted(numbers, label, median):
    def trial(n):
        own, other = numbers[n % len(numbers)], numbers[-1 - n % len(numbers)]
        metrics, params = {"a": own, "b": other, "c": other}, {"p": own, "q": 5e-324 * n}
        complete = TrialState.COMPLETE
        return Trial(n, params, "", complete, own, metrics, {0: other, 1: own}, values=[own, other])

    aims = Objectives(StudySettings(objectives={"a": "minimize", "b": "maximize"}))
    trials = list(map(trial, range(12)))
    page = render(Search(trials, aims, {}, "", "", "", None, 0, ""), Best(trials[0], None))
    progress = re.search(r'The best so far</figcaption><img src="[^,]*,([^"]*)', page)[1]
    assert f">{label}<" in base64.b64decode(progress).decode()
    assert re.search(r'"row">c</th>(<td.*?>(.*?)</td>){3}', page)[2] == median


def test_a_studys_storage_gives_the_studys_own_report(tmp_path):
    def objective(trial):
        trial.report(1, 0)
        return {"score": trial.params["n"], "size": 10 / (trial.params["n"] - 1)}

    space = {"kind": choice(Trial, report, (1, 2)), "n": choice(1, 2, 3)}
    study = Study(space, storage=tmp_path, objectives={"score": "maximize", "size": "maximize"})
    study.optimize(objective, 9, show_progress_bar=False)
    own, journal = study.report(tmp_path / "own.html"), (tmp_path / "journal.jsonl").read_bytes()
    assert str(tmp_path / "report.html") in call("ppo-tuner", "report", tmp_path).stdout
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page == own.read_text("utf-8")
    for words in "scored 3 in the search", "&lt;function report&gt;", "ZeroDivisionError":
        assert words in page
    assert (tmp_path / "journal.jsonl").read_bytes() == journal


def test_a_journal_with_no_direction_gets_no_guessed_winner():
    (journal,) = (ROOT / "tests/fixtures/results-format-1").glob("**/journal.jsonl")
    with pytest.raises(InputError, match="does not say what its search was after"):
        write_report(str(journal), None, None)


def test_default_settings_that_no_trial_had_can_be_the_winner(window, tmp_path):
    store(tmp_path / "nni/id", list(made_up(4)))
    write_record(tmp_path, Record(tmp_path / "nni/id", None, tmp_path))
    test = {"episodes": 100, "split": "test", "data": "Hop-v0", "return": 251.0}
    tests = {"winner": test | {"intervals": {"return": [240, 262]}}}
    leads = {"best other trial": Lead("return", 219, 32, 20, 44)}
    finalists = {"job2": [210.0, 220.0], DEFAULTS: [240.0, 250.0]}
    reason = "The default settings win, with the best mean on fresh seeds."
    write_winner(tmp_path, Winner(DEFAULTS, finalists, tests, leads, reason, {"rate": 0.125}))
    check_page(window, write_report(str(tmp_path), None, None))
    for words in (
        "which no trial had, scored 245",
        reason,
        "over those episodes",
        "defaults 240, 250",
    ):
        assert words in text(window, "winner")
    assert cells(window, "#winner .pairs tr") == [["rate", "0.125"]]


@pytest.mark.parametrize(("kept", "shown"), [(None, "251"), ("default settings", "263")])
def test_the_headline_is_the_kept_models_test(tmp_path, kept, shown):
    store(tmp_path / "nni/id", list(made_up(4)))
    write_record(tmp_path, Record(tmp_path / "nni/id", None, tmp_path))
    test = {"episodes": 100, "split": "test", "data": "Hop-v0", "intervals": {"return": [240, 270]}}
    tests = {"winner": test | {"return": 251.0}, "default settings": test | {"return": 263.0}}
    write_winner(tmp_path, Winner("job2", {}, tests, {}, kept=kept))
    page = write_report(str(tmp_path), None, None).read_text("utf-8")
    assert f"<dt>Test return</dt><dd>{shown}</dd>" in page


@pytest.fixture
def finished(tmp_path):
    """What `run` leaves of a dialogue job, with a stored winner."""
    command = "python -m ppo_tuner.trials.dialogue --turns 9 --mishear-rate 0.2"
    store(tmp_path / "my run/nni/id", list(made_up(12)), trialCommand=command)
    write_record(
        tmp_path / "my run",
        Record(tmp_path / "before a move/nni/id", None, tmp_path / "before a move"),
    )
    shutil.copytree(ROOT / "tests/fixtures/model-format-1", tmp_path / "my run/best")
    shutil.copy(ROOT / "tests/fixtures/winner-format-1/winner.json", tmp_path / "my run")
    return tmp_path / "my run"


def test_a_dialogue_job_shows_its_finals_and_how_the_winner_talks(window, finished):
    check_page(window, write_report(str(finished), None, None))
    assert "Trial 3 (job3)" in text(window, "winner")
    assert re.search(r"clean success\s+0.981\s+\(0.971 to 0.988\)\s+0.975", text(window, "winner"))
    assert f"ppo-tuner chat '{finished}/best'" in text(window, "winner")
    talk = text(window, "dialogues")
    for words in (
        "dev goals of the built-in town",
        "hospital",
        "A request went unanswered",
        "Goodbye",
    ):
        assert words in talk


def test_without_a_record_of_the_finals_the_kept_parameters_name_the_winner(finished):
    (finished / "winner.json").unlink()
    shutil.rmtree(finished / "best")  # its dialogues would only cost time
    (finished / "best_params.json").write_text(json.dumps(list(made_up(12))[4][0]))
    assert "Trial 4 (" in write_report(str(finished), None, None).read_text()


def test_a_missing_model_or_data_costs_only_its_section(finished):
    shutil.copy(ROOT / "tests/fixtures/sgd-model-format-1/policy.safetensors", finished / "best")
    assert "name that data with" in write_report(str(finished), None, None).read_text()
    shutil.rmtree(finished / "best")
    assert "There is no model at" in write_report(str(finished), None, None).read_text()


def test_by_default_the_latest_search_is_reported(finished, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(InputError, match="no search in"):
        latest_experiment(tmp_path / "none")
    (link := tmp_path / "nni-experiments/_latest").parent.mkdir()
    link.symlink_to(finished / "nni/id")
    for later, expected in (-9, link), (9, finished):
        os.utime(finished / "run.json", (0, link.lstat().st_mtime + later))
        assert latest_experiment(tmp_path) == expected


def test_what_cannot_be_read_is_named(finished, monkeypatch, tmp_path):
    (finished / "winner.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        write_report(str(finished), None, None)
    (finished / "nni/id/db/nni.sqlite").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"Cannot read .*nni\.sqlite"):
        write_report(str(finished), None, None)
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(InputError, match="no experiment at nothing"):
        write_report("nothing", None, None)
