"""What trials receive and report, and who wins, under the real NNI."""

import base64
import json
import pickle
import re
from decimal import Decimal
from fractions import Fraction

import nni
import numpy as np
import pytest
import torch
from commands import LIGHT, OURS, best_parameters, free_port, resume, run, table, wait_for
from searching import choice, entry, started

from benchmarks.tuner.stored_search import store
from ppo_tuner import client
from ppo_tuner.study.journal import read_journal

NINES = [
    torch.tensor(9.0, requires_grad=True),
    torch.tensor([[9]]),
    torch.tensor(9, dtype=torch.bfloat16),
    torch.nn.Parameter(torch.tensor([9.0])),
    np.array([9.0]),
    np.array(9),
    Decimal(9),
    Fraction(18, 2),
]


@pytest.mark.parametrize("value", [*NINES, np.longdouble(9)], ids=repr)
def test_one_number_of_any_type_is_a_score_to_the_tuner_and_the_client(
    value, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("NNI_CHECKPOINT_DIRECTORY", str(tmp_path))
    tuner = started({"x": choice(1, 2)})
    tuner.receive_trial_result(0, tuner.generate_parameters(0), {"default": value})
    assert read_journal(tmp_path / "journal.jsonl")[-1]["value"] == 9
    client.report_final_result(value)
    assert json.loads(capsys.readouterr().out)["default"] == 9


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_the_report_reads_those_too_and_runs_no_pickle(shell):
    trap = json.dumps({"__nni_obj__": base64.b64encode(pickle.dumps(Trap())).decode()})
    dumped = [*map(nni.dump, NINES), trap, nni.dump(torch.ones(2))]
    store(shell.folder / "search", [({"n": n}, (text,)) for n, text in enumerate(dumped)])
    shell.call("ppo-tuner", "report", "search")
    page = (shell.folder / "report.html").read_text()
    assert "<dt>Failed</dt><dd>2</dd>" in page
    assert "only its own code can read" in page
    assert "it reported [1.0, 1.0], which" in page
    assert not (shell.folder / "sprung").exists()


ODD_SCORES = """
import nni
class Score:
    def __float__(self):
        return 5.0
kind = nni.get_next_parameter()["kind"]
if kind == "tensor":
    import torch
    nni.report_final_result(torch.tensor(9.0))
else:
    nni.report_final_result(Score() if kind == "object" else 1.0)
"""


def test_a_tensor_from_nnis_own_client_wins(shell):
    space = {"kind": choice("tensor", "object", "plain")}
    shell.write_config(ODD_SCORES, searchSpace=space, maxTrialNumber=3)
    run(shell)
    assert best_parameters(shell) == {"kind": "tensor"}
    found = {row["parameter.kind"]: float(row["score"]) for row in table(shell)}
    assert found == {"tensor": 9, "object": 5, "plain": 1}
    assert "<dt>Failed</dt><dd>0</dd>" in (shell.folder / "out/report.html").read_text()


WHOLE = {
    "continuous": entry("uniform", 0.1, 1.0),
    "grid": entry("quniform", 0, 1, 0.5),
    "steps": entry("quniform", 1, 5, 1),
    "share": choice(0.5, 1.0),
    "count": choice(0.5, 1),
    "scale": choice(2.0, [4.0, 4]),
    "branch": choice({"_name": "a", "fixed": 3.0, "rate": entry("loguniform", 1, 10)}),
}
FIRST = {"continuous": 1.0, "grid": 1.0, "steps": 1, "share": 1.0, "count": 1, "scale": 2.0}
FIRST |= {"branch": {"_name": "a", "fixed": 3.0, "rate": 10.0}}
NOTING = """
import json, os, time
received = json.dumps(nni.get_next_parameter(), sort_keys=True)
open("received", "a").write(received + "\\n")
while os.path.exists("hold"):
    time.sleep(0.1)
nni.report_final_result(1)
"""


def write_whole(shell, imports, first=FIRST, **changes):
    tuner = OURS | {"classArgs": {"optimize_mode": "maximize", "try_first": [first]}}
    config = {"searchSpace": WHOLE, "tuner": tuner, "maxTrialNumber": 1}
    shell.write_config(imports + NOTING, **config | changes)


def received(shell):
    path = shell.folder / "received"
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("imports", [LIGHT, "import nni\n"], ids=["our client", "NNI's client"])
def test_floats_stay_floats_in_trials_and_files_even_after_a_resume(shell, imports):
    write_whole(shell, imports)
    (shell.folder / "hold").touch()
    process = shell.start("ppo-tuner", "run", "--port", free_port(), "--out", "out")
    wait_for(lambda: received(shell), process=process)
    process.kill()
    process.wait()
    next(p for p in shell.processes() if p.name() == "node").kill()
    (shell.folder / "hold").unlink()
    resume(shell)
    exact = json.dumps(FIRST, sort_keys=True)
    assert received(shell) == [exact, exact]
    assert json.dumps(best_parameters(shell), sort_keys=True) == exact
    (row,) = table(shell)
    assert [row[f"parameter.{key}"] for key in ("continuous", "share", "count")] == [
        "1.0",
        "1.0",
        "1",
    ]


MISHAPS = {
    "os.kill(os.getpid(), 9)": "killed by SIGKILL",
    "os.kill(os.getpid(), 11)": "killed by SIGSEGV",
    "sys.exit(137)": "killed by SIGKILL",
    "atexit.register(print, 'bye', file=sys.stderr); {}['key']": "KeyError: 'key'",
    "atexit.register(lambda: 1 / 0); next(iter([]))": "StopIteration",
    "nni.report_final_result(None)": "it reported None,",
    "nni.report_final_result({'accuracy': 1})": "without the key \"default\".*'accuracy'",
    "nni.report_final_result({'default': 'high'})": "'high' as \"default\"",
    "nni.report_final_result('x' * 5_000_000)": "xxx…, which is not",
    "sys.exit('\\x1b[31mred \\x1b]0;title\\x07' + 'y' * 5_000_000)": r"red \\x1b]0;title\\x07y+…",
    "sys.exit(3)": "status 3 and no message",
    "time.sleep(600)": "stopped by maxTrialDuration",
}
VERBOSE = "nni.report_final_result({'default': 1, 'log': '\\x1b[2J' + 'z' * 5_000_000})"


def test_each_failed_trial_is_given_its_real_cause_in_a_few_plain_words(shell):
    trial = "import atexit, os, sys, time\nexec(nni.get_next_parameter()['do'])"
    space = {"do": choice(*MISHAPS, VERBOSE)}
    shell.write_config(
        LIGHT + trial,
        searchSpace=space,
        maxTrialNumber=13,
        trialConcurrency=3,
        maxTrialDuration="15s",
    )
    done = run(shell)
    rows = {row["parameter.do"]: row for row in table(shell)}
    for mishap, words in MISHAPS.items():
        assert re.search(words, rows[mishap]["failure"])
        assert rows[mishap]["failure"] in done.stderr
    assert rows[VERBOSE]["score"] == "1.0"
    for text in done.stderr, (shell.folder / "out/trials.csv").read_text():
        assert len(text) < 8000
        assert "\x1b" not in text
    assert "killed by SIGSEGV" in (shell.folder / "out/report.html").read_text()


def test_when_minimising_the_lowest_finalist_wins_and_a_resume_leaves_it(shell):
    shell.write_config(
        "",
        trialCommand="python -m ppo_tuner.trials.gym --steps 2048",
        searchSpace={"learning_rate": choice(1e-6, 0.003)},
        tuner=OURS | {"classArgs": {"optimize_mode": "minimize", "seed": 0}},
    )
    done, out = run(shell, "--finalists", 2), shell.folder / "out"
    winner = json.loads((out / "winner.json").read_text())
    means = {job: sum(fresh) for job, fresh in winner["finalists"].items()}
    assert means[winner["trial"]] == min(means.values()) < max(means.values())
    rates = {row["trial"]: float(row["parameter.learning_rate"]) for row in table(shell)}
    assert best_parameters(shell) == {
        "learning_rate": (rates | {"defaults": 1e-3})[winner["trial"]]
    }

    def stamps():
        return {path: path.stat().st_mtime_ns for path in out.glob("**/agent.safetensors")}

    before, again = stamps(), resume(shell)
    assert "The finals" in done.stderr
    assert "The finals" not in again.stderr
    assert (again.stdout, stamps()) == (done.stdout, before)
    assert json.loads((out / "winner.json").read_text()) == winner
