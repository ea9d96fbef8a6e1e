"""Warm starts: what is read, how it is placed in another space, and what the search gains."""

import json
import math
import pickle
import re
import shutil

import pytest
from paths import ROOT
from searching import PLANE, SMALL, choice, entry, inputs, keys, search, started

from ppo_tuner import Study
from ppo_tuner.study.table import as_csv

FIXTURES = ROOT / "tests/fixtures"
ODD = "odd\x07"
KINDS = {
    "rate": entry("loguniform", 1e-5, 1),
    "steps": entry("quniform", -1, 1, 0.1),
    ODD: choice(
        None,
        True,
        "=sum",
        "\x1b[2Ja",
        "\x1b[2JA",
        ["\x9b"],
        "größe, 2",
        [1, "a"],
        {"k": 1, "j": 2},
        1 / 3,
    ),
    "layer": {"_type": "layer_choice", "_value": ["conv", "pool"]},
    "skips": inputs(None),
    "optimizer": choice({"_name": "sgd", "m": entry("uniform", 0, 1)}, {"_name": "adam", "b": 9}),
}


def bowl(trial):
    centre = {"x": 0.7, "y": 0.2, "z": 0.9}
    return sum((value - centre[name]) ** 2 for name, value in trial.params.items())


def run(study, objective, trials):
    study.optimize(objective, trials, show_progress_bar=False)
    return study


def told(folder, space, results, **options):
    """A stored study that has tried the configurations in `results`."""
    study = Study(space, storage=folder, try_first=[params for params, _ in results], **options)
    return run(study, lambda trial: results[trial.number][1], len(results))


def table(folder, text):
    (folder / "trials.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "trials.csv"


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    corners = [{"x": x / 6, "y": y / 3} for x in range(4) for y in range(4)]  # x is at most 0.5
    study = Study(PLANE | {"x": entry("uniform", 0, 0.5)}, storage=folder, try_first=corners)
    run(study, bowl, 16)
    return folder


@pytest.mark.parametrize(
    ("space", "offset", "said"),
    [
        (PLANE, 0, "16 of the 16 results"),
        (PLANE, 5, "16 of the 16 results"),
        (PLANE | {"z": entry("uniform", 0, 1)}, 0, "taken as z = 0.5."),
        ({"x": PLANE["x"]}, 0, "has no y"),
    ],
    ids=["widened", "all results worse", "added", "removed"],
)
def test_the_search_goes_on_from_the_earlier_best(earlier, space, offset, said, caplog):
    study = Study(space, seed=0, warm_start=earlier)
    assert said in caplog.text
    assert study.trials == []
    first, *rest = run(study, lambda trial: bowl(trial) + offset, 9).trials
    assert (first.source, first.params["x"]) == ("earlier", 0.5)
    assert "random" not in {trial.source for trial in rest}
    assert study.best_value - offset < first.value - offset - 0.03


def test_results_off_a_narrowed_range_are_counted_out(earlier, caplog):
    Study(PLANE | {"y": entry("uniform", 0, 0.5)}, warm_start=earlier)
    assert "8 of the 16" in caplog.text
    assert "y: 0.6666666666666666 is not a number from 0 to 0.5" in caplog.text


def test_only_the_best_allowed_configuration_is_tried_again(tmp_path):
    results = [({"a": 0, "b": b}, b) for b in range(4)]
    told(tmp_path, SMALL, results, direction="maximize")
    study = Study(
        SMALL, "maximize", warm_start=tmp_path, constraints=["b != 3"], try_first={"b": 4}
    )
    tried = [trial.params for trial in run(study, lambda trial: 1, 20).trials]
    assert (tried[0]["b"], tried[1]) == (4, {"a": 0, "b": 2})
    assert len(tried) == len(keys(tried)) == 6  # of eight, less two that were worse


def test_a_stored_or_pickled_study_needs_its_source_no_more(earlier, tmp_path, caplog):
    source = shutil.copytree(earlier, tmp_path / "source")
    run(Study(PLANE, storage=tmp_path / "new", warm_start=source), bowl, 1)
    pickled = pickle.dumps(run(Study(PLANE, warm_start=source), bowl, 1))
    shutil.rmtree(source)
    caplog.clear()
    same_call = Study(PLANE, storage=tmp_path / "new", warm_start=source)
    for study in same_call, Study(storage=tmp_path / "new"), pickle.loads(pickled):
        assert study.ask().source not in ("random", "earlier")
    assert not caplog.text


def test_a_stored_warm_start_of_format_1_goes_on(tmp_path):
    study = Study(storage=shutil.copytree(FIXTURES / "warm-start-format-1", tmp_path / "s"))
    assert study.ask().params == {"a": 1, "b": 4}


@pytest.mark.parametrize("form", ["folder", "trials.csv", "data frame"])
def test_every_kind_of_parameter_is_read_back(tmp_path, form, caplog):
    wanted = [{ODD: option} for option in KINDS[ODD]["_value"]]
    study = Study(KINDS, seed=0, storage=tmp_path, try_first=wanted)
    run(study, lambda trial: 1 / trial.number, 11)  # the first fails
    source = tmp_path if form == "folder" else tmp_path / "t.csv"
    if form == "trials.csv":
        source.write_bytes(as_csv(study.trials))
        assert all(map(str.isprintable, source.read_text("utf-8-sig").split("\n")))
    elif form == "data frame":
        study.trials_dataframe().to_csv(source)
    caplog.clear()
    core = Study(KINDS, "minimize", warm_start=source).core
    (said,) = caplog.messages
    assert said.startswith(f"The search starts from 10 of the 10 results in {source}. Left out")
    assert re.search(r"no results: 1 [a-z ']*failed'?\.$", said)
    space = core._sampler.space
    found = [space.configuration(point) for point in core._history().points]
    assert found == [trial.params for trial in study.trials[1:]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffscore,parameter.x,parameter.on\r\n2,0.5,\r\n1,0.25,True\r\n,0.1,False\r\n",
        "Last week\n\nScore;Parameter.x;Parameter.on\n2;0,5;\n1,0;2,5E-01;TRUE\n;;\n",
        "score\tparameter.x\tparameter.on\n1\t 0.25 \ttrue\n2\t0.5\nTotal\t0.75\n",
        "value,params_x,params_on,state\n0,0.9,False,PRUNED\n1,0.25,True,COMPLETE\n2,1,,COMPLETE\n",
        "value_loss,params_x,params_on,state\n1,0.25,True,COMPLETE.\n2,1,,TrialState.COMPLETE\n",
        "In £\nscore,parameter.x,parameter.on\n1,0.25,True\n2,0.5,\n".encode("cp1252"),
        "score\tparameter.x\tparameter.on\r\n1,5\t0,25\tTRUE\r\n2\t0,5\t\r\n".encode("utf-16"),
        "trial,status,score,failure,parameter.x,parameter.on\n"
        "a,SUCCEEDED,1,,0.25,True\nb,FAILED,,Boom,0.1,\nc,SUCCEEDED,2,,0.5,\n",
        "trial,status,score,parameter.x,parameter.on,state\n"
        "a,SUCCEEDED,1,0.25,True,complete\nb,SUCCEEDED,2,0.5,,complete\n",
    ],
    ids=[
        "ours",
        "a German spreadsheet",
        "tabs",
        "Optuna's",
        "a named objective",
        "Windows-1252",
        "Unicode text",
        "released with status",
        "released with both",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, caplog):
    table(tmp_path, text)
    study = Study(
        {"x": PLANE["x"], "on": choice(False, None, True)}, "minimize", warm_start=tmp_path
    )
    assert "2 of the 2" in caplog.text
    assert study.ask().params == {"x": 0.25, "on": True}


def test_every_row_is_used_or_counted_with_its_cause(tmp_path, caplog):
    text = (
        "value,params_depth,state\n0.9,,COMPLETE\n0.7,5.0,Completed\n0.1,6,COMPLETE\n"
        "0.2,7,COMPLETE\n1,10,PRUNED\n1,10,PRUNED\n1,10,INCOMPLETE\nNA,10,COMPLETE\n"
        "inf,10,COMPLETE\nSaved in May\nTotal,7\n"
    )
    study = Study({"depth": choice(5, 10, None)}, "maximize", warm_start=table(tmp_path, text))
    assert study.ask().params == {"depth": None}
    assert "from 2 of the 4 results" in caplog.text
    assert "do not fit it: 2 such as depth: '6' is not an option." in caplog.text
    assert (
        "3 with no finite score; 2 in the state 'PRUNED'; 1 in the state 'INCOMPLETE'; "
        "1 with totals."
    ) in caplog.text


def test_optunas_objectives_are_read_by_name_or_in_order(tmp_path, caplog):
    aims, rows = {"loss": "minimize", "size": "minimize"}, "\n1,9,0.25\n2,3,0.5\n"

    def first(header, *direction, **options):
        study = Study(PLANE, *direction, warm_start=table(tmp_path, header + rows), **options)
        return study.ask().params["x"]

    assert first("values_size,values_loss,params_x", objectives=aims) == 0.5
    assert first("value_loss,other,params_x", objectives={"loss": "maximize"}) == 0.5
    assert first("value_added,score,params_x", "minimize") == 0.5
    assert "is taken as the score" not in caplog.text
    assert first("values_size,values_loss,params_x", "minimize") == 0.25
    assert "values_size is taken as the score" in caplog.text
    assert first("values_0,values_1,params_x", objectives=aims) == 0.25
    assert "values_0 as loss, values_1 as size" in caplog.text
    with pytest.raises(ValueError, match=r"name its column metric\.loss"):
        first("values_0,values_1,params_x", objectives=aims | {"time": "minimize"})


@pytest.mark.parametrize("form", ["folder", "data frame"])
def test_options_that_are_objects_are_found_again(tmp_path, form):
    space = {"f": choice(table, math.sin, dict, (1, 2))}
    for nth, best in enumerate(space["f"]["_value"]):
        source = tmp_path / str(nth)
        study = told(source, space, [({"f": best}, 0)])
        if form == "data frame":
            study.trials_dataframe().to_csv(source := source / "t.csv")
        assert Study(space, "minimize", warm_start=source).ask().params == {"f": best}


def test_objectives_and_constraints_are_read_from_the_metrics(tmp_path, caplog):
    text = "score,parameter.b,metric.size,metric.error\n0,0,9,0.1\n0,1,4,0.2\n0,2,3,0.5\n0,3,,0\n"
    study = Study(
        {"b": SMALL["b"]},
        objectives={"error": "minimize", "size": "minimize"},
        metric_constraints=["size <= 5"],
        warm_start=table(tmp_path, text),
    )
    assert "3 of the 4" in caplog.text
    tried = run(study, lambda trial: {"size": 1, "error": 1}, 9).trials
    assert tried[0].params == {"b": 1}
    assert {trial.params["b"] for trial in tried} == {1, 2, 3, 4}  # the front may be tried again


def test_a_released_results_folder_with_no_table_is_read(caplog):
    folder = FIXTURES / "results-format-1"
    lines = next(folder.glob("**/journal.jsonl")).read_text().splitlines()
    study = Study(json.loads(lines[1])["space"], "maximize", warm_start=folder)
    assert study.ask().params == json.loads((folder / "best_params.json").read_text())


def test_another_direction_is_pointed_out(earlier, caplog):
    Study(PLANE, "maximize", warm_start=earlier)
    assert "direction was minimize, and this one's is maximize" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "no table of trials"),
        ("score,parameter.x\n85%,0.5\n", r"line 2 .* '85%'"),
        ("score,parameter.x\n1,0,5\n", "line 2 .* more cells"),
        ("score;parameter.x\n0,5;1.024\n", "line 2 .* 1.024 beside decimal commas"),
        ("score,parameter.x\n,0.5\n", r"No trial .* has a result \(1 with no finite score\)"),
        ("1,0.5\n2,0.25\n", "no header"),
        ('score,parameter.x\n1,"0.5\n2,0.25\n', "quotation mark in line 2"),
        ('score,parameter.x\n"1,234",0.5\n', "line 2 has the score '1,234'"),
        ("score,parameter.x\n1,7\n", "None of the 1 .* x: 7.0 is not a number from 0 to 1"),
        ("score,parameter.rate\n1,7\n", "none of the space's parameters, only rate"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        Study(PLANE, "minimize", warm_start=table(tmp_path, text))


def test_a_bad_source_is_refused(earlier, tmp_path):
    for source, cause in (tmp_path / "no", "There is no"), (tmp_path, "no results"), (3, "Give"):
        with pytest.raises(ValueError, match=cause):
            Study(PLANE, warm_start=source)
    with pytest.raises(ValueError, match="own storage"):
        Study(storage=earlier, warm_start=earlier)


@pytest.mark.parametrize("surrogate", [True, False])
def test_the_nni_tuner_takes_it_too(earlier, surrogate):

    tuner = started(PLANE, "minimize", warm_start=str(earlier), surrogate=surrogate)
    assert search(tuner, lambda params: 1, 2)[0] == {"x": 0.5, "y": 1 / 3}
