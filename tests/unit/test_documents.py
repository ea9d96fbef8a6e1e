"""Configs, spaces and parameter files as people save them, and files past the limits."""

import json
import re
import resource
import subprocess
import sys

import pytest
import yaml
from commands import OURS
from paths import ROOT
from searching import choice, entry, inputs

from ppo_tuner.config.budget import Budget
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.record import read_record
from ppo_tuner.integrations.nni.config import load_config
from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.storage.documents import read_document

SPACE = {"rate": choice(1e-05, 0.1), "größe": entry("uniform", 0, 1)}
CONFIG = """searchSpaceFile: mön space.json
trialCommand: python trial.py
trialConcurrency: 2
maxTrialNumber: 10
tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs: {optimize_mode: minimize, lr: 0.001}
trainingService:
  platform: local
"""
OLD_CONFIG = """searchSpacePath: mön space.json
trialConcurrency: 2
maxTrialNum: 10
trainingServicePlatform: local
tuner:
  codeDir: .
  classFileName: ppo_tuner.py
  className: PPOTuner
  classArgs: {optimize_mode: minimize, lr: 1e-3}
trial: {command: python trial.py, codeDir: .}
"""
SAVINGS = {
    "plain": lambda text: text.encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    "config",
    [
        CONFIG,
        OLD_CONFIG,
        OLD_CONFIG.replace("codeDir: .\n  classFileName: ppo_tuner.py", "codeDirectory: .").replace(
            "PPOTuner", "ppo_tuner.PPOTuner"
        ),
        CONFIG.replace("minimize", "Minimize")
        .replace("local", "LOCAL")
        .replace("trialC", "trial_c"),
        CONFIG.replace("10", "1e1").replace("0.001", "1E-3").replace(": 2", ": '2'"),
    ],
    ids=["clean", "old format", "old with the new name", "letter case", "numbers"],
)
def test_a_config_and_its_space_mean_the_same_however_saved(tmp_path, config, saving):
    folder = tmp_path / "mes essais d'été"
    folder.mkdir()
    space = json.dumps(SPACE, indent="\t", ensure_ascii=False)
    (folder / "mön space.json").write_bytes(SAVINGS[saving](space))
    (folder / "config.yml").write_bytes(SAVINGS[saving](config))
    loaded = load_config(folder / "config.yml", Budget(), tmp_path)
    assert (loaded.space, loaded.objectives.maximize, loaded.local) == (SPACE, False, True)
    assert (loaded.max_trials, loaded.concurrency) == (10, 2)
    assert loaded.class_arguments == {"optimize_mode": "minimize", "lr": 0.001}
    assert loaded.tuner_class == OURS["className"]
    assert loaded.service["trialCodeDirectory"] == str(folder)


def test_yaml_numbers_are_numbers_unless_quoted(tmp_path):
    (tmp_path / "a.yml").write_text("[1e-5, 1.5E3, -.5e1, '1e-5', e5, 1e]  # a comment")
    assert read_document(tmp_path / "a.yml") == [1e-5, 1500, -5, "1e-5", "e5", "1e"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("[no, steps, epoch]", ["no", "steps", "epoch"]),
        ("[On, Off, auto, y, n]", ["On", "Off", "auto", "y", "n"]),
        ("[1:1, 16:9, 1:30.5]", ["1:1", "16:9", "1:30.5"]),
        ("[010, 020, 08, 1_000, 0x10]", [10, 20, 8, 1000, 16]),
        ("[3_3, 1_0.5, =]", ["3_3", "1_0.5", "="]),
        ("[2024-01-01, 2024-01-01 10:00:00]", ["2024-01-01", "2024-01-01 10:00:00"]),
        ("[yes, no]", [True, False]),
        ("[ON, off, true, null]", [True, False, True, None]),
        ("{a: !!str no, b: !!str .5e1, c: !!float 3}", {"a": "no", "b": ".5e1", "c": 3.0}),
        ("['yes', 'no']", ["yes", "no"]),
        ("{debug: yes, on: No, _name: no}", {"debug": True, "on": False, "_name": "no"}),
        ("{a: &a {x: 1, y: 2}, b: {<<: *a, x: 3}}", {"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 2}}),
    ],
)
def test_yaml_options_mean_what_was_typed(tmp_path, typed, meant):
    (tmp_path / "a.yml").write_text(typed)
    assert repr(read_document(tmp_path / "a.yml")) == repr(meant)


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", ['{\n\t"a": [1e-5, "no, ]",],\n}', "{'a': [1e-5, 'no, ]']}  # hm"])
def test_json_that_nni_loads_is_loaded(tmp_path, text, saving):
    (tmp_path / "a.json").write_bytes(SAVINGS[saving](text))
    assert read_document(tmp_path / "a.json") == {"a": [1e-5, "no, ]"]}


def test_try_first_names_options_as_the_space_does(tmp_path):
    space = "save: {_type: choice, _value: [no, steps]}\nbias: {_type: choice, _value: [yes, no]}"
    (tmp_path / "mön space.json.yml").write_text(space)
    config = CONFIG.replace("lr: 0.001", "surrogate: no, try_first: [{save: no, bias: no}]")
    (tmp_path / "config.yml").write_text(config.replace(".json", ".json.yml"))
    arguments = load_config(tmp_path / "config.yml", Budget(), tmp_path).class_arguments
    assert (arguments["surrogate"], arguments["try_first"]) == (
        False,
        [{"save": "no", "bias": False}],
    )


@pytest.mark.parametrize(
    ("algorithms", "maximize"),
    [
        ("tuner: {name: TPE}", False),
        ("tuner: {className: nni.algorithms.hpo.tpe_tuner.TpeTuner, codeDirectory: .}", False),
        ("tuner: {name: Random}", True),
        (
            "tuner: {name: Random}\n"
            "assessor: {name: Medianstop, classArgs: {optimize_mode: minimize}}",
            False,
        ),
        ("advisor: {name: TPE, classArgs: {optimize_mode: Maximize}}", True),
    ],
)
def test_the_direction_is_the_one_that_the_experiment_follows(tmp_path, algorithms, maximize):
    (tmp_path / "mön space.json").write_text(json.dumps(SPACE))
    (tmp_path / "config.yml").write_text(re.sub(r"tuner:\n(  .*\n)+", f"{algorithms}\n", CONFIG))
    assert load_config(tmp_path / "config.yml", Budget(), tmp_path).objectives.maximize is maximize


def test_letter_case_does_not_matter_in_types_and_dialogue_parameters():
    assert parse_space({"x": entry("RandInt", 0, 3)}).axes.widths == [3]
    given = {"Learning_Rate": "1E-3", "activation": "ReLU", "skips": ["Stem"]}
    assert Settings.from_parameters(given) == Settings(learning_rate=0.001, skips=("stem",))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", b'{"a": 1, // note\n"b": 2}', "line 1.*comment"),
        ("a.json", b'{"a": [None, 1]}', "quotes around all text"),
        ("a.json", b'{"a": [1 2]}', "Expecting ','"),
        ("a.json", "{“a”: 1}".encode(), "straight quotes"),
        ("a.json", b'{"a": 1, "a": 2,}', "no key twice"),
        ("a.yml", "a:\N{NO-BREAK SPACE}1\nb: 2".encode(), "no-break space"),
        ("a.yml", b"a: !!binary AAAA", "binary"),
        ("a.yml", b"a: 1\nb: !!bool maybe", "line 2 has 'maybe', which is no bool"),
        ("a.yml", b"!!int '': 1", "line 1 has '', which is no int"),
        ("a.yml", b"a: [!!float fast]", "'fast', which is no float"),
        ("a.yml", b"a: !!null 3", "'3', which is no null"),
        ("a.yml", b"a: !!int [1]", "expected a scalar"),
        ("a.yml", b"%YAML 1.3\n---\na: 1", "bad %YAML line"),
        ("a.yml", b'a: "\\U99999999"', "U escape"),
        ("a.yml", b"a: {{name}}", "line 1 is no name"),
        ("a.json", b'// note\n{"a": 1}', "line 1.*comment"),
        ("a.json", '{"é": 1}'.encode("cp1252"), "UTF-8"),
        ("a.json", b'{"a": 1, "a": 2}', "'a' stands 2 times"),
        ("a.yml", b"a: 1\na: 2", "'a' stands 2 times"),
        ("a.yml", b"a:\n\tb: 1", r"'\\t'"),
        ("a.yml", b"a: !!python/object/apply:os.getcwd []", "python/object"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_document(tmp_path / name)


def doubling(line):
    return "a0: &a0 {x: 1}\n" + "".join(line.format(n + 1, n) for n in range(60))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "limit of 1 MiB"),
        ("[" * 500_000, "nested over"),
        ("a: " + "[\n" * 250_000, "nested over"),
        ("a: &a [*a]", "nested over"),
        (doubling("a{0}: &a{0} [*a{1}, *a{1}]\n"), "aliases expand"),
        (doubling("a{0}: &a{0} {{<<: [*a{1}, *a{1}]}}\n"), "aliases expand"),
    ],
    ids=["endless", "deep JSON", "deep YAML", "cycle", "aliases", "merges"],
)
def test_a_file_past_the_limits_is_refused_in_little_memory(tmp_path, content, words):
    path = "/dev/zero" if content is None else tmp_path / "a.yml"
    if content:
        path.write_text(content)
    done = subprocess.run(
        [sys.executable, "-m", "ppo_tuner.cli", "train", "--params", path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20)),
        capture_output=True,
        text=True,
    )
    assert done.stderr.startswith("Error: Cannot read")
    assert words in done.stderr


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ({"x": choice(*range(10_001))}, "over 10,000"),
        ({"x": inputs(1, range(2001))}, "over 2,000"),
        ({f"x{n}": choice(0) for n in range(2001)}, "over 2,000"),
        ({f"x{n}": choice(*map(str, range(9000))) for n in range(23)}, "'x0': 9,000 options"),
    ],
    ids=["options", "candidates", "parameters", "both"],
)
def test_a_space_past_the_limits_is_refused(space, words):
    with pytest.raises(SpaceError, match=words):
        parse_space(space)


def test_the_shipped_config_reads_as_nni_reads_it():
    assert read_document(ROOT / "config.yml") == yaml.safe_load((ROOT / "config.yml").read_text())


def test_a_format_1_run_record_opens():
    record = read_record(ROOT / "tests/fixtures/run-format-1")
    assert (record.experiment.name, record.data.name) == ("k3x9q2ab", "multiwoz")


def test_data_means_the_same_however_saved(multiwoz, multiwoz_path, tmp_path):
    def respelt(row):
        stars = {"STARS": float(row["stars"])} if "stars" in row else {}
        return {key.upper(): value for key, value in row.items()} | stars

    folder = tmp_path / "mes données"
    folder.mkdir()
    for file in multiwoz_path.glob("db/*_db.json"):
        rows = json.loads(file.read_bytes())
        text = json.dumps(list(map(respelt, rows)) if isinstance(rows, list) else rows, indent=1)
        (folder / file.name.upper()).write_text(text, "utf-8-sig", newline="\r\n")
    assert open_world(folder).origin == multiwoz.origin
