"""`ppo-tuner dashboard`, in a real browser."""

import contextlib
import json
import shutil
import signal
import urllib.error
import urllib.request

import pytest
from browser import chromium
from commands import free_port, wait_for
from paths import ROOT
from searching import choice
from selenium.webdriver.common.by import By

from ppo_tuner import Study

SPACE = {
    "rate": {"_type": "loguniform", "_value": [1e-5, 1]},
    "net": choice({"_name": "deep", "sizes": choice([8, 8], [16])}, {"_name": "<b>none</b>"}),
}


@contextlib.contextmanager
def dashboard(shell, folder):
    port = free_port()
    process = shell.start("ppo-tuner", "dashboard", folder, f"--port={port}")
    try:
        assert f"http://127.0.0.1:{port}/" in process.stdout.readline(), process.stderr.read()
        yield f"http://127.0.0.1:{port}"
    finally:
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (0, False), errors


def ask(address, method="GET", **headers):
    request = urllib.request.Request(address, method=method, headers=headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return json.load(answer)


def test_a_running_study_is_shown_live_and_only_to_this_machine(shell):
    study = Study(SPACE, "maximize", 0, shell.folder / "cartpole")
    study.tell(study.ask(), 0.25)
    study.tell(study.ask(), state="failed")
    (pruned := study.ask()).report(float("nan"), 1)
    study.tell(pruned, state="pruned")
    (running := study.ask()).report(0.5, 7)
    running.set_user_attr("model", "a.pt")
    with dashboard(shell, "cartpole") as address, chromium() as window:
        assert shell.listening() == {"127.0.0.1"}
        trials = ask(f"{address}/api/studies/0")["trials"]
        assert [each["state"] for each in trials] == ["Complete", "Fail", "Pruned", "Running"]
        assert trials[3]["intermediate_values"] == [{"step": 7, "value": 0.5}]
        assert {"key": "model", "value": "a.pt"} in trials[3]["user_attrs"]
        for refused in {"method": "DELETE"}, {"Host": "elsewhere.example"}:
            with pytest.raises(urllib.error.HTTPError, match="403"):
                ask(f"{address}/api/studies/0", **refused)

        def shows(text):
            return lambda: text in window.find_element(By.TAG_NAME, "body").text

        window.get(f"{address}/dashboard/studies/0")
        wait_for(shows("Best Trial (number=0)\n0.25"), 90)
        study.tell(running, 0.875)
        wait_for(shows("Best Trial (number=3)\n0.875"), 90)
        assert shows("Study cartpole")()


def test_a_results_folder_and_a_front_are_shown(shell):
    shutil.copytree(ROOT / "tests/fixtures/local-results-format-1", shell.folder / "out")
    for file in (shell.folder / "out").rglob("*.json"):
        file.write_text(file.read_text().replace("/searches", str(shell.folder)))
    with dashboard(shell, "out") as address:
        trials = ask(f"{address}/api/studies/0")["trials"]
    assert [each.get("values") for each in trials] == [[1], None]

    aims = {"objectives": {"a": "maximize", "b": "minimize"}, "metric_constraints": "a < 5"}
    study = Study(SPACE, storage=shell.folder / "two", **aims)
    for result in (1, 1), (2, 2), (0, 3), (9, 0):
        study.tell(study.ask(), result)
    with dashboard(shell, "two") as address:
        shown = ask(f"{address}/api/studies/0")
    assert (shown["objective_names"], [t["number"] for t in shown["best_trials"]]) == (
        ["a", "b"],
        [0, 1],
    )


def test_what_is_no_search_is_refused(shell):
    assert "no experiment at" in shell.call("ppo-tuner", "dashboard", "absent", ok=False).stderr
