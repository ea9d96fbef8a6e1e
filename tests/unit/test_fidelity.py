"""Dialogues recorded from ConvLab-2, replayed through our user, tracker and judge."""

import numpy as np
import pytest
from scenes import Scene, read_lines

from ppo_tuner.dialogue.compiled import entry
from ppo_tuner.dialogue.convlab.simulator import judge
from ppo_tuner.dialogue.data.multiwoz import ontology as o

goal_match, inform_counts = entry(judge.goal_match), entry(judge.inform_counts)
INTENTS = [name.lower() for name in o.INTENT_NAMES]


def coded_agenda(lexicon, items):
    return [
        (
            o.DOMAIN_NAMES.index(domain),
            INTENTS.index(intent),
            o.SLOT_NAMES.index(slot.lower() if slot == "Ref" else slot),
            lexicon.code(value),
        )
        for domain, intent, slot, value in items
    ]


def stack_of(scene):
    stack = scene.state["user"]["agenda"]["stack"]
    return stack["items"][: stack["count"]].tolist()


def folded(lexicon, acts):
    return [(*act[:3], lexicon.code(act[3])) for act in acts]


def play_turn(scene, said, turn):
    """Play until the user's random choices come out as recorded; no other may differ."""
    lexicon, before = scene.world.lexicon, scene.memory.copy()
    expected = folded(lexicon, turn["user"]), coded_agenda(lexicon, turn["agenda"])
    for seed in range(200):
        scene.memory[:] = before
        scene.state["random"]["state"] = seed
        reply = scene.open() if said is None else scene.say(*said)
        got = folded(lexicon, reply), stack_of(scene)
        if got == expected:
            return
    assert got == expected


def check_belief(scene, recorded):
    expected = np.zeros((o.DOMAINS, o.SLOTS), int)
    for domain, parts in recorded.items():
        for slot, text in {**parts.get("semi", {}), **parts.get("book", {})}.items():
            code = scene.world.lexicon.code("ask" if text == "ask restaurant" else text)
            expected[o.DOMAIN_NAMES.index(domain), o.SLOT_NAMES.index(slot)] = code
    assert (scene.state["tracker"]["belief"] == expected).all()


def replay(world, trace):
    scene = Scene(world, {domain: trace["initial_goal"][domain] for domain in trace["domains"]})
    start = coded_agenda(world.lexicon, trace["initial_agenda"])
    assert sorted(item[:3] for item in stack_of(scene)) == sorted(item[:3] for item in start)
    scene.state["user"]["agenda"]["stack"]["items"][: len(start)] = start
    said = None
    for turn in trace["turns"]:
        play_turn(scene, said, turn)
        check_belief(scene, turn["belief"])
        assert (not stack_of(scene)) == turn["done"]
        said = turn["system"]
    return scene


@pytest.fixture(scope="module")
def replayed(multiwoz, reference_path):
    traces = read_lines(reference_path / "convlab2_traces.jsonl.gz")
    return [(trace, replay(multiwoz, trace)) for trace in traces]


def test_every_turn_agrees(replayed):
    assert len(replayed) == 600
    assert sum(scene.state["user"]["turns"] for _, scene in replayed) == 5739


def test_every_verdict_agrees(replayed):
    for trace, scene in replayed:
        ours, theirs = scene.verdict(), trace["verdict"]
        for name in "success", "complete", "book_rate", "precision", "recall", "f1":
            value = ours[name if name in ours.dtype.names else f"inform_{name}"]
            expected = np.nan if theirs[name] is None else theirs[name]
            assert float(value) == pytest.approx(expected, nan_ok=True), (trace["seed"], name)
        assert list(inform_counts(scene.state["goal"], scene.state["judge"])) == theirs["tp_fp_fn"]
        assert goal_match(*scene.parts()) == pytest.approx(theirs["goal_match"]), trace["seed"]
        rows = enumerate(scene.state["judge"]["booked_row"])
        booked = {o.DOMAIN_NAMES[domain]: f"{row:08}" for domain, row in rows if row >= 0}
        assert booked == theirs["booked"]


@pytest.mark.parametrize(("policy", "expected"), [("rule", 0.77), ("ppo20", 0.10)])
def test_clean_success_of_convlabs_policies(replayed, policy, expected):
    scores = [s.verdict()["clean_success"] for trace, s in replayed if trace["policy"] == policy]
    assert np.mean(scores) == pytest.approx(expected, abs=0.0051)
