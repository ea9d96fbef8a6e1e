"""What is read from a script's output, and what its command is given."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from searching import choice

from ppo_tuner.errors import InputError
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.trials.command.log import Log
from ppo_tuner.trials.command.placeholders import as_text, check_placeholders, filled
from ppo_tuner.trials.command.readings import OutputReader, Reading
from ppo_tuner.trials.command.script import Script, script_of
from ppo_tuner.trials.command.series import AmbiguityError, Series

SB3 = """\
---------------------------------
| eval/              |          |
|    reward          | 7        |
| rollout/           |          |
|    ep_len_mean     | 22.1     |
|    ep_rew_mean     | {}       |
| time/              |          |
|    fps             | 1.2e+03  |
---------------------------------
"""


def curve(text, name="reward", size=None):
    content, reader, series = text.encode(), OutputReader([name]), Series(name, 1)
    size = size or len(content)
    for chunk in *(content[at : at + size] for at in range(0, len(content), size)), b"":
        for reading in reader.feed(chunk):
            series.add("output", reading)
    series.end_block()
    return series.due


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("reward=1.5", [1.5]),
        ("epoch 3 | reward: -2e-3 | loss: 4\r\nreward = +.5.\n", [-0.002, 0.5]),
        ("reward=[1.5]\nreward=[23.]\nreward=[[1. 2.]]\nreward=[1, 5]", [1.5, 23, 1.5, 3]),
        ("reward=tensor(1.5000, device='cuda:0')\n{'reward': np.float32(2.5)}", [1.5, 2.5]),
        ("reward: 95%\nreward: 1,234.5 ± 3\nreward=2.5k\nreward=3, x=4", [95, 1234.5, 2500, 3]),
        ('{"reward": 1, "train": {"reward": 9}}\n{"reward": "2.5"}\n{"reward": null}', [1, 2.5]),
        ('INFO {"reward": 4}\n{"eval": {"loss": 1}}\n{broken', [4]),
        ("\x1b[1;32mreward\x1b[0m=\x1b[33m7\x1b[0m", [7]),
        ("mean_reward=1 reward_std=2 --reward=3 reward=info reward=[] the reward is 5", []),
        ("eval/reward=1\neval/reward=2", [1, 2]),
        ("\r1/3 [reward=1]\r2/3 [reward=1]\r3/3 [reward=2]\nreward=2\nreward=2", [1, 2, 2, 2]),
        ("| epoch | reward |\n|---|---|\n| 1 | 0.5 |\n| 2 | 0.75 |", [0.5, 0.75]),
        ("epoch  loss  reward\n1  0.3  10\nsaved 2 files\n2  0.2  20", [10, 20]),
        ("epoch,reward\n1,10\n2,200", [10, 200]),
        ('"epoch";"loss";"reward";\n1;;"1,200.5";\nsaved; bye; now;', [1200.5]),
        ("┃ epoch ┃ reward ┃\n│ 1 │ 1,200 │", [1200]),
        ("reward=0,125, x=1\nreward: 12,5\nreward=1,2,3\nn;reward\n1;-0,5", [0.125, 12.5, 1, -0.5]),
        ("Computing reward\nreward=0.1\nElapsed 42\n3 4", [0.1]),
        ("epoch reward\n1 0.5\nsaving model\n2 0.9\nElapsed 123\nepoch lr\n1 0.001", [0.5, 0.9]),
        ("reward: 5 (best reward: 100)\nBest reward: 100", [5]),
        ("INFO {'a': 1, 'reward': 2, 'train': {'b': 3, 'reward': 9}}", [2]),
        ("reward=[0. 0.]\nreward=[100. 110.\n 120. 130.\n 140.] x=1", [0, 120]),
        ("reward: 45/50\nreward=1_000\nreward=1m30s\nreward: 1:23:45\nreward=2s", [0.9, 1000, 2]),
        ("│ reward │ 3.5 │\n│ loss │ 1 │", [3.5]),
    ],
)
@pytest.mark.parametrize("size", [None, 1, 7])
def test_a_metric_is_found_however_it_is_printed_and_cut(text, values, size):
    assert [value for value, _ in curve(text, size=size)] == values


@pytest.mark.parametrize("name", ["ep_rew_mean", "rollout/ep_rew_mean"])
def test_a_table_of_stable_baselines(name):
    assert curve(SB3.format(21.5) + SB3.format(30), name) == [(21.5, 1), (30, 2)]


def test_a_diverged_value_counts():
    assert [str(v) for v, _ in curve('reward=NaN\nreward=-inf\n{"reward": NaN}')] == [
        "nan",
        "-inf",
        "nan",
    ]


def test_a_trainings_own_step_is_taken_but_not_an_episodes_length():
    lines = "global_step=40, reward=[1.]", "global_step=40, reward=[2.]", "global_step=90 reward=3"
    assert curve("\n".join(lines)) == [(1, 40), (2, 41), (3, 90)]
    assert curve("steps=200 reward=1\nsteps=9 reward=2") == [(1, 1), (2, 2)]


def test_a_name_that_fits_two_metrics_is_not_guessed():
    with pytest.raises(AmbiguityError, match=r"train/reward.*eval/reward"):
        curve("train/reward=1 eval/reward=2")
    assert curve("train/reward=1 eval/reward=2", "eval/reward") == [(2, 1)]
    with pytest.raises(AmbiguityError, match=r"Val reward.*train reward"):
        curve("Val reward: 1\ntrain reward: 2")
    assert curve("val reward: 1, train reward: 2", "val reward") == [(1, 1)]


def test_a_long_curve_is_thinned_to_means_and_the_score_is_not():
    series = Series("x", last=4)
    for number in range(1, 100_006):
        series.add("output", Reading("x", number))
    series.add("scalars", Reading("x", -1))
    series.end_block()
    due = series.due
    assert (len(due), series.result) == (1000 + 900 + 900 + 1, 100_003.5)
    assert (due[999], due[1000], due[-1]) == ((1000, 1000), (1005.5, 1010), (100_003, 100_005))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text("reward=:|[]{}\"',;\t\0.e-19 \r\n\x1b/k") | st.text())
def test_no_output_breaks_a_reader(text):
    for names in ["reward"], None:
        readings = OutputReader(names).feed(f"{text}\nreward=5\n".encode(errors="replace"))
        assert readings[-1][:2] == ("reward", 5)


def test_a_log_keeps_its_start_and_its_end(tmp_path):
    with (tmp_path / "log").open("ab") as file:
        log = Log(file)
        for number in range(400):
            log.write(f"<{number}>".encode().ljust(1 << 16))
    kept = (tmp_path / "log").read_text()
    assert len(kept) < 6.1 * 2**20
    assert [f"<{n}>" in kept for n in (0, 31, 200, 368, 399)] == [True, True, False, True, True]
    assert kept.count("was left out") == 1


BRANCHES = {"opt": choice({"_name": "sgd", "momentum": choice(0.9)}, {"_name": "adam"})}


@pytest.mark.parametrize(
    ("words", "params", "command"),
    [
        ("lr={lr} {folder}/a -s {seed}", {"lr": 1e-5}, ["lr=0.00001", "f/a", "-s", "7"]),
        (
            "t",
            {"a": -2e-7, "b": True, "c": [1, 2]},
            ["t", "--a", "-0.0000002", "--b", "True", "--c", "[1,2]"],
        ),
        ("{a} {b}", {"a": "{b} $(x); y", "b": 1.0}, ["{b} $(x); y", "1.0"]),
        ("t", {"a": "--help"}, ["t", "--a=--help"]),
        ('${a} {{a}} {"k":{"v":{a}}}', {"a": 1}, ["${a}", "{a}", '{"k":{"v":1}}']),
        ("{seed} {odd:name}", {"seed": 3, "odd:name": 4}, ["3", "4"]),
        ("{opt}", {"opt": {"_name": "sgd", "momentum": 0.9}}, ["sgd", "--opt.momentum", "0.9"]),
        (
            "-v m={opt.momentum} --m {opt.momentum} {opt}",
            {"opt": {"_name": "adam"}},
            ["-v", "adam"],
        ),
        ("{layer}", {"layer": {"_value": "conv", "_idx": 0}}, ["conv"]),
    ],
)
def test_parameters_become_arguments(words, params, command):
    assert filled(words.split(), params, {"seed": 7, "folder": "f"}, appends=True) == command


@settings(max_examples=200, derandomize=True)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_arrives_exactly(number):
    assert math.copysign(1, float(as_text(number))) == math.copysign(1, number)
    assert float(as_text(number)) == number


def test_a_placeholder_must_name_a_parameter():
    check_placeholders(["{opt.momentum}", "{seed}", "{}", "{1}", "{{other}}"], BRANCHES)
    with pytest.raises(InputError, match=r"mean 'opt.momentum'.* opt, opt.momentum, seed, folder"):
        check_placeholders(["m={opt.momentun}"], BRANCHES)


def test_what_a_trial_command_means(monkeypatch):
    monkeypatch.setenv("WHERE", "/a b")
    aims = Objectives(StudySettings(objectives={"f1": "maximize"}, metric_constraints="ms < 5"))

    def script(command):
        return script_of(command, BRANCHES, aims)

    assert script("python t.py | awk '{print}'").is_shell
    assert script("A=1 t $WHERE '{opt} | x'") == Script(
        ("env", "A=1", "t", "/a b", "{opt} | x"), ("f1", "ms")
    )
    assert not script("t --seed {seed}").appends
    odd = Script(("t", "--", "a'b", "$WHERE", "x\ny", "|"), ("-mean reward",), 3, appends=False)
    assert script(odd.as_trial_command()) == odd
    with pytest.raises(InputError, match="no shell runs it, but it has '&'"):
        script("cd x && t {opt}")
