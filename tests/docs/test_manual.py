"""The manual's examples run, and its tables and links are true."""

import re

import pytest
from paths import ROOT

from ppo_tuner.dialogue import Bot
from ppo_tuner.dialogue.language.typed import Reader
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.algorithms import read_settings
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.gym_agent.settings import Settings as GymSettings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    return names


def test_the_readme_tunes_a_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("../README.md")["study"].best_params == {"x": pytest.approx(2, abs=0.1), "layers": 1}
    assert (tmp_path / "report.html").is_file()


@pytest.mark.slow
@pytest.mark.parametrize("page", ["../README.md", "dialogue.md"])
def test_a_transcript_is_what_the_shipped_policy_says_in_the_town(page):
    bot = Bot.load("default")
    session, reader = bot.session(), Reader(bot.ontology())
    turns = re.findall(r"You: +(.*)\nSystem: (.*)", blocks(page, "text")[0])
    assert len(turns) >= 3
    for line, shown in turns:
        said = session.respond(reader.acts_or_text(line, session.topic)).text
        assert said.partition("reference")[0] == shown.partition("reference")[0]


def test_it_gives_the_defaults_that_follow_from_the_users(town):
    text = (ROOT / "docs/dialogue.md").read_text().partition("- Where it is 0, so is")[2]
    listed = dict(re.findall(r"`(\w+)` (?:is then )?([\d.]*\d)", text.partition("\n-")[0]))
    clinics = open_world(ROOT / "examples/services/clinics")
    usual = read_settings("ppo", town, {}).to_parameters()

    def changed(world, **given):
        own = read_settings("ppo", world, given).to_parameters()
        return {name: value for name, value in own.items() if value != usual[name]}

    assert changed(clinics) == {"realistic_share": 1}
    zeros = {"realistic_share": 0, "saturation_coef": 0}
    assert changed(town, realistic_share=0) == zeros | {k: float(v) for k, v in listed.items()}


def test_a_strategy_of_ones_own():
    trials = run("architecture.md")["study"].trials
    assert [trial.source for trial in trials] == ["mine"] * 5
    assert len({trial.params["x"] for trial in trials}) == 5


def test_the_gymnasium_environment():
    assert run("simulation.md")["rewards"].shape == (256,)


def test_the_shipped_policy(multiwoz_path, monkeypatch):
    monkeypatch.setenv("PPO_TUNER_DATA", str(multiwoz_path))
    assert ["Inform", "Police", "Phone"] in [act[:3] for act in run("convlab.md")["acts"]]


@pytest.mark.parametrize(
    ("pages", "settings"),
    [(["dialogue.md", "data.md"], Settings()), (["running.md"], GymSettings())],
)
def test_it_gives_every_parameter_with_its_default(pages, settings):
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    tables = "".join(re.findall(r"\| Parameter \| Default .*?\n\n", text, re.DOTALL))
    listed = dict(re.findall(r"^\| `(\w+)` \| `?(.+?)`? \|.*\|$", tables, re.MULTILINE))
    assert listed.keys() == settings.to_parameters().keys()
    for name, default in settings.to_parameters().items():
        if not isinstance(default, tuple):
            assert type(default)(listed[name]) == default


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`([\w/]+(?:\.py|\.js|/))`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 30
    files = [path for folder in ("ppo_tuner", "tests") for path in ROOT.glob(f"{folder}/**/*")]
    files += [ROOT / "ppo_tuner", ROOT / "setup.py"]
    assert [name for name in named if not any(path.match(name) for path in files)] == []
