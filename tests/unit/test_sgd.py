"""Data in SGD's format: a service of our own, and the real data."""

import copy
import json
import shutil
import zipfile

import library
import numpy as np
import pytest
from paths import ROOT
from servers import serving

from benchmarks.dialogue import simple_policies as simple
from ppo_tuner.dialogue.data import pack
from ppo_tuner.dialogue.data.sgd import dataset as dataset_module
from ppo_tuner.dialogue.data.sgd import release
from ppo_tuner.dialogue.environment import SYSTEM, USER, dialogue_seeds
from ppo_tuner.dialogue.evaluation import evaluate, play
from ppo_tuner.dialogue.model_file import SHIPPED, check_fit, load_model
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError

MODEL = ROOT / "tests/fixtures/sgd-model-format-1"


def world_of(folder, *dialogues):
    return open_world(library.write(folder, list(dialogues), splits=["dev"]))


def test_a_goal_and_the_tables_are_read_from_a_dialogue(tmp_path):
    corpus, names = world_of(tmp_path, library.visit()).dataset.prepared("dev")

    def texts(row):
        return [names.values[code] for code in row[: len(library.SLOTS)]]

    search, loan = corpus.tasks
    assert texts(corpus.calls[search["call"]]["values"]) == ["Crime", "dontcare", "", "", "", ""]
    assert texts(corpus.rows[search["row"]]) == ["Crime", "Writer 2", "Crime tale 2", "200", "", ""]
    assert (search["described"], search["requests"]) == (0b100, 0b1000)
    assert texts(corpus.calls[loan["call"]]["values"]) == ["", "", "Crime tale 2", "", "14", ""]
    assert corpus.intents[["first_row", "end_row", "follow_up"]].tolist() == [(0, 3, 1), (3, 4, -1)]


def changed(index, turn):
    dialogue = library.visit()
    dialogue["turns"][index] = turn
    return dialogue


@pytest.mark.parametrize(
    ("dialogue", "expected"),
    [
        (library.visit(), {"clean_success": True, "inform_f1": 1, "book_rate": 1, "turns": 18}),
        (changed(12, library.user("BorrowBook", "NEGATE")), {"success": False, "book_rate": 0}),
    ],
    ids=["as logged", "a loan not agreed to"],
)
def test_the_judge_by_hand(tmp_path, dialogue, expected):
    (verdict,) = world_of(tmp_path, dialogue).replay("dev").verdicts
    assert {name: verdict[name] for name in expected} == pytest.approx(expected)


def converse(world, *turns):
    """Turns by names of acts, the user's first. Returns the verdict and the system's last mask."""
    sides = world.two_agent_environment("dev", dialogue_seeds(0, 1))
    for nth, acts in enumerate(turns):
        side, names = (
            (sides.system, world.layout().act_names)
            if nth % 2
            else (sides.user, world.layout(USER).act_names)
        )
        wanted = [
            a if "." not in a else f"{a.split('.')[0]}#{library.SLOTS.index(a.split('.')[1])}"
            for a in acts.split()
        ]
        chosen = np.isin(names, wanted)[None]
        assert chosen.sum() == len(wanted)
        assert (side.observe().mask >= chosen).all(), acts
        step = side.step(chosen)
    return step.verdicts[0], set(np.array(world.layout().act_names)[sides.system.observe().mask[0]])


SEARCH = (
    "INFORM_INTENT INFORM.genre",
    "offer",
    "REQUEST_ALTS",
    "offer inform.pages",
    "SELECT",
    "req_more",
)
LOAN = "INFORM_INTENT INFORM.days", "read_back", "AFFIRM", "req_more"


@pytest.mark.parametrize(
    ("turns", "success"),
    [
        ([*SEARCH, *LOAN], True),
        ([*SEARCH, *LOAN[:2]], False),
        ([*SEARCH, "INFORM_INTENT", *LOAN[1:]], False),
        ([*SEARCH, *LOAN, "THANK_YOU", "req_more"], True),
        ([*SEARCH[:3], "offer", *SEARCH[4:], *LOAN], False),
    ],
    ids=["right", "no yes", "wrong value", "small talk", "request missed"],
)
def test_a_learned_users_success_needs_every_rule(tmp_path, turns, success):
    verdict, _ = converse(world_of(tmp_path, library.visit()), *turns, "GOODBYE")
    assert (verdict["turns"], verdict["success"]) == (len(turns) + 2, success)


def test_the_mask_rules_out_only_the_impossible(tmp_path):
    world = world_of(tmp_path, library.visit())
    before = {"greet", "repeat", "req_more", "request#0", "request#1"}
    assert converse(world, "INFORM_INTENT")[1] == before
    of_a_row = {"offer", "offer_intent", "inform_count", *(f"inform#{slot}" for slot in range(4))}
    assert converse(world, SEARCH[0])[1] == before | of_a_row
    assert "read_back" in converse(world, *SEARCH, LOAN[0])[1]
    assert "read_back" not in converse(world, *SEARCH, *LOAN[:3])[1]


def test_a_stored_model_serves_a_users_own_service_in_any_split(shell, caplog):
    folder = library.write(shell.folder / "mine", splits=["Spring"])
    options = "--data", folder, "--split", "spring", "--dialogues", 50, "--json"
    done = shell.call("ppo-tuner", "evaluate", MODEL, *options)
    summary = json.loads(done.stdout)
    assert summary["success"] == 1
    assert "trained in version 1 of the simulator" in done.stderr
    assert list(summary["by_group"]) == ["unseen", "Libraries"]


def test_the_order_of_slots_does_not_matter_to_a_policy(tmp_path):
    turned = library.SCHEMA | {"slots": library.SCHEMA["slots"][::-1]}
    worlds = (
        library.write(tmp_path / name, schema=s)
        for name, s in (("a", library.SCHEMA), ("b", turned))
    )
    policy, found = load_model(SHIPPED).policy, []
    for world in map(open_world, worlds):
        environment = world.environment("train", dialogue_seeds(0, 1))
        for _ in range(3):
            asks = np.char.startswith(world.layout().act_names, "request")
            environment.step(environment.observe().mask & asks)
        logits, _ = policy.outputs(policy.tensor(environment.observe().features))
        found.append(logits[0, 7:25].reshape(6, 3).detach().numpy())
    assert found[0] == pytest.approx(found[1][::-1], abs=1e-5)
    assert len(np.unique(found[0][:4], axis=0)) == 4


@pytest.mark.parametrize(
    ("splits", "tuning", "final", "trained"),
    [
        (["train", "dev", "test"], "dev", "test", 6),
        (["train", "dev"], "holdout", "dev", 5),
        (["train"], "train", "holdout", 5),
    ],
)
def test_final_scores_use_goals_that_nothing_else_does(tmp_path, splits, tuning, final, trained):
    world = open_world(library.write(tmp_path, splits=splits))
    assert (world.tuning_split, world.final_split) == (tuning, final)
    assert len(world.dataset.stage("train").goals) == trained
    with pytest.raises(InputError, match=r"no split 'valid'. It has .*train"):
        world.dataset.stage("valid")


def test_data_is_prepared_once_from_a_folder_or_an_archive(tmp_path, monkeypatch):
    folder = library.write(tmp_path / "outer" / "data", splits=["dev"])
    pack(folder, tmp_path / "packed")
    indices = (
        folder,
        folder.parent,
        folder / "dev",
        tmp_path / "packed",
        tmp_path / "packed/sgd.zip",
    )
    worlds = [open_world(index) for index in indices]
    assert len({(w.origin, w.dataset.prepared("dev")[0].rows.tobytes()) for w in worlds}) == 1
    (folder / "dev/dialogues_002.json").write_text(json.dumps([library.visit("Drama")]))
    assert len(open_world(folder).dataset.prepared("dev")[0].goals) == 7
    monkeypatch.delattr(dataset_module, "prepare")
    assert len(open_world(folder).dataset.prepared("dev")[0].goals) == 7


@pytest.mark.parametrize(
    ("schema", "dialogues", "words"),
    [
        ({}, [changed(1, library.system("REQUEST colour"))], "Dialogue 1 of dev/dia.*'colour'"),
        ({}, {"turns": []}, "must hold a list"),
        ({}, [{"dialogue_id": "1", "turns": library.visit()["turns"][:2]}], "gives a goal"),
        ({"intents": [{"name": "Find"}]}, None, "schema.json.*'is_transactional' is missing"),
        (
            {"slots": [{"name": str(n), "is_categorical": False} for n in range(25)]},
            None,
            "25 slots; the most is 24",
        ),
    ],
)
def test_bad_data_is_refused_with_its_location(tmp_path, schema, dialogues, words):
    library.write(tmp_path, dialogues, ["dev"], copy.deepcopy(library.SCHEMA) | schema)
    with pytest.raises(InputError, match=words):
        open_world(tmp_path).dataset.prepared("dev")


def rewritten(content, change):
    """`change` gets each object of the content, and returns the one to stand in its place."""
    return json.loads(json.dumps(content), object_hook=change)


def respelt(field, spell):
    return lambda fields: fields | {field: spell(fields[field])} if field in fields else fields


@pytest.mark.parametrize(
    "change",
    [
        respelt("is_transactional", lambda flag: str(flag).lower()),
        respelt("is_categorical", str),
        respelt("is_categorical", int),
        respelt("required_slots", lambda slots: slots[0]),
        respelt("author", lambda name: None if name == "dontcare" else name),
        respelt("speaker", str.title),
        respelt("act", str.lower),
        respelt("canonical_values", lambda values: values[0] if values else None),
        respelt("pages", float),
        lambda fields: {k: v for k, v in fields.items() if "act" not in fields or v},
        lambda fields: {k: v for k, v in fields.items() if k != "canonical_values"},
        lambda fields: {"service_call": None} | fields if "actions" in fields else fields,
        lambda fields: fields | {"shelf": None} if "pages" in fields else fields,
    ],
)
def test_fields_are_read_as_people_write_them(tmp_path, change):
    usual = [library.visit()], library.SCHEMA
    found = []
    for name, (dialogues, schema) in ("a", usual), ("b", rewritten(usual, change)):
        corpus, names = open_world(
            library.write(tmp_path / name, dialogues, ["dev"], schema)
        ).dataset.prepared("dev")
        found.append(([array.tobytes() for array in corpus], names))
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("is_transactional", "maybe", 'is_transactional of FindBooks is "maybe". Give true or'),
        ("is_categorical", None, "is_categorical of genre is null"),
        ("optional_slots", ["author"], "optional_slots of FindBooks is .* Give an object"),
        ("speaker", "bot", 'Dialogue 1 .* speaker is "bot"'),
        ("pages", ["1"], "pages is .* Give a text"),
        ("slot", None, "An action REQUEST has no slot"),
        ("name", "same", "A slot of Libraries_1 stands twice"),
    ],
)
def test_a_field_that_cannot_be_read_is_named(tmp_path, field, value, words):
    usual = [library.visit()], library.SCHEMA
    dialogues, schema = rewritten(usual, respelt(field, lambda _: value))
    with pytest.raises(InputError, match=words):
        open_world(library.write(tmp_path, dialogues, ["dev"], schema)).dataset.prepared("dev")


def test_a_model_of_the_other_world_is_refused(town):
    with pytest.raises(InputError, match=r"trained on Schema-Guided Dialogue.*--data"):
        check_fit(load_model(MODEL), town)


@pytest.mark.slow
def test_fetch_keeps_only_an_archive_of_the_right_structure(shell, tmp_path):
    site, archive = tmp_path / "site", tmp_path / "site" / release.COMMIT
    library.write(tmp_path / "whole/root", splits=["train", "dev"])
    shutil.make_archive(archive, "zip", tmp_path / "whole")
    shutil.make_archive(site / "half", "zip", tmp_path / "whole/root", "train")
    with zipfile.ZipFile(shutil.copy(f"{archive}.zip", site / "later.zip"), "a") as later:
        later.comment = b"0" * 40
    with serving(site) as url:
        for name, words in ("half", "lacks dev/schema"), ("later", "not of commit"), ("no", "404"):
            with pytest.raises(InputError, match=words):
                release.fetch(tmp_path / "out", f"{url}/{name}.zip")
        assert list((tmp_path / "out").iterdir()) == []
        assert "CC BY-SA" in shell.call("ppo-tuner", "data", "fetch", "sgd", "--url", url).stdout
    release.fetch(shell.folder / "data/sgd", url)  # it is there, so the server is not needed
    report = shell.call("ppo-tuner", "data", "check", "data/sgd").stdout
    assert "dev: 1 services, 15 rows, 6 goals" in report


def test_the_judge_accepts_the_real_dialogues(sgd):
    assert sgd.replay("dev").verdicts["success"].sum() > 0.97 * 2098


def test_nearly_every_turn_of_a_real_system_gives_an_example(sgd):
    turns = sgd.dataset.stage("dev").logs.turns
    examples = sgd.replay("dev").demonstrations[SYSTEM].chosen
    assert 0.8 < len(examples) / (turns["by_user"] == 0).sum() <= 1


def test_cloning_gets_each_logged_act_but_an_impossible_one(tmp_path):
    early = changed(1, library.system("REQUEST genre", "INFORM pages 100"))  # before any search
    for name, dialogue in ("usual", library.visit()), ("early", early):
        found = world_of(tmp_path / name, dialogue).replay("dev").demonstrations
        assert found[SYSTEM].chosen.sum(1).tolist() == [1, 2, 2, 1, 1, 1]
        assert found[USER].chosen.sum(1).tolist() == [1, 1, 1, 1, 1, 1, 2, 1, 2]


@pytest.mark.slow
def test_the_rule_policy_passes_and_silence_and_saying_everything_fail(sgd):
    rule_policy = sgd.scripted_system()
    for split in "train", "dev":
        assert play(sgd, rule_policy, split, 5000)["clean_success"].mean() > 0.999
    clear, misheard = (play(sgd, rule_policy, "dev", 500, rate) for rate in (0, 0.2))
    assert 0.5 < misheard["success"].mean() < clear["success"].mean()
    assert misheard["turns"].mean() > 1.2 * clear["turns"].mean()
    for policy in simple.silence, simple.everything:
        assert play(sgd, policy, "dev", 500)["success"].mean() <= 0.05


@pytest.mark.slow
def test_ppo_learns_to_serve_services_that_it_never_saw(sgd):
    trainer = Trainer(sgd, Settings(realistic_share=0), 0, 300_000)
    list(trainer.run())
    groups = evaluate(sgd, trainer.policy.act, "dev")["by_group"]
    assert groups["seen"]["success"] >= 0.9
    assert groups["unseen"]["success"] >= 0.8
    assert groups["unseen"]["dialogues"] / 1000 == pytest.approx(1405 / 2098, abs=0.05)
