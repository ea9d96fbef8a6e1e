"""Options and output that several commands share."""

import contextlib
import json
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from ppo_tuner.common.defaults import DATA_VARIABLE, DEFAULT_MODEL, SCRIPTED, Users
from ppo_tuner.common.escapes import inert
from ppo_tuner.common.summaries import caption, intervals_over, with_interval
from ppo_tuner.storage.model_sets import is_set, read_set, refuse_set

if TYPE_CHECKING:
    from ppo_tuner.dialogue.environment import Actor, World

Data = Annotated[
    Path | None,
    typer.Option(
        envvar=DATA_VARIABLE,
        help="A folder with services.yml, or a folder or zip archive of MultiWOZ or SGD. "
        "Without one, the built-in town is used.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
RUNS = Path("runs")
_INTERRUPTED = 130  # the exit status


def _one_model(name: str) -> str:
    refuse_set(Path(name))
    return name


System = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        callback=_one_model,
        help=f"A model's folder, {DEFAULT_MODEL} or {SCRIPTED}.",
    ),
]
Population = Annotated[
    Users | None,
    typer.Option(
        help="The scripted users whom scoring faces.",
        show_default="realistic, or those that the model was scored with",
    ),
]
Split = Annotated[
    str | None,
    typer.Option(
        help="The goals: train, dev, test, or any other split of an SGD folder.",
        show_default="test, or dev where the data has no test",
    ),
]


def _find_here(names: Any) -> Any:
    """Users' modules are looked for in the working folder too."""
    if names:
        from ppo_tuner.dialogue.own_code import look_in

        look_in(Path())
    return names


Networks = Annotated[
    list[str] | None,
    typer.Option(
        "--network",
        metavar="MODULE:CLASS",
        callback=_find_here,
        help="The network of your own that a model has. No code runs unless it is named here.",
    ),
]


def say(message: str) -> None:
    """Progress goes to standard error, and is never read as markup."""
    print(inert(message), file=sys.stderr, flush=True)


@contextlib.contextmanager
def stoppable(*advice: str) -> Iterator[None]:
    """Ctrl-C, a plain `kill` and a hang-up all unwind what runs within, and end with the advice."""
    for name in "SIGINT", "SIGTERM", "SIGHUP":
        number = getattr(signal, name, None)
        # Under nohup a hang-up is meant to be ignored.
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. " + "\n".join(advice))
        raise typer.Exit(_INTERRUPTED) from None


def new_folder(kind: str) -> Path:
    return RUNS / time.strftime(f"{kind}-%Y%m%d-%H%M%S")


def own_users(name: str, data: Path | None) -> Users:
    """Return the users whom the named system or set faces unless others are asked for."""
    from ppo_tuner.dialogue.data import has_agenda_user
    from ppo_tuner.dialogue.model_file import read_card

    if name == SCRIPTED or not has_agenda_user(data):
        return Users.REALISTIC
    path = Path(name)
    return read_card(min(read_set(path).values()) if is_set(path) else path).users


def load_system(
    name: str, world: "World", users: Users, networks: list[str] | None
) -> tuple["World", "Actor"]:
    """Return the world in which the named system meets these users, and that system."""
    import torch

    from ppo_tuner.dialogue.model_file import check_fit, load_model

    if name == SCRIPTED:
        world = world.with_users(users.share)
        return world, world.scripted_system()
    torch.set_num_threads(1)
    model = load_model(Path(name), networks=networks)
    world = world.with_users(users.share, model.policy.layout)
    check_fit(model, world)
    return world, model.policy.act


def load_user(name: str, world: "World") -> "Actor | None":
    """Load the named model's user, or return None for the scripted one."""
    import torch

    from ppo_tuner.dialogue.environment import USER
    from ppo_tuner.dialogue.model_file import check_fit, load_model

    if name == SCRIPTED:
        return None
    torch.set_num_threads(1)
    refuse_set(Path(name))
    model = load_model(Path(name), USER)
    check_fit(model, world, USER)
    return model.policy.act


def show_metrics(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary))
        return
    show_side_by_side({"mean" if "seeds" in summary else "value": summary})
    if "seeds" in summary:
        scores = (f"{each['clean_success']:.3f}" for each in summary["seeds"])
        print(f"clean_success of each seed: {', '.join(scores)}")
    if against := summary.get("against"):
        lead = against["difference"]
        print(
            f"Its lead over {inert(against['model'])} on the same dialogues, "
            f"with 95% intervals over {lead['intervals_over']}:"
        )
        for name in lead["intervals"]:
            print(f" {name:<15}{with_interval(lead, name)}")


def show_side_by_side(summaries: dict[str, dict[str, Any]]) -> None:
    """Print evaluations on the same goals, by the names of their columns."""
    first = next(iter(summaries.values()))
    spoken = ", through sentences" if first.get("language") else ""
    print(f"{caption(first)}{spoken}, with 95% intervals over {intervals_over(first)}:")
    table = Table("metric", *summaries, box=None)
    for name in first["intervals"]:
        table.add_row(name, *(with_interval(summary, name) for summary in summaries.values()))
    Console().print(table)
