"""The command that lets a person talk to a policy, or watch it."""

import contextlib
from collections.abc import Callable
from datetime import datetime
from itertools import cycle
from typing import TYPE_CHECKING, Annotated

import typer

from ppo_tuner.cli.common import Data, Networks, Population, Split, System, load_system, own_users
from ppo_tuner.errors import InputError

if TYPE_CHECKING:
    from ppo_tuner.dialogue.serving.bot import Bot


def chat(
    context: typer.Context,
    model: System,
    data: Data = None,
    split: Split = None,
    watch: Annotated[
        int, typer.Option(min=0, metavar="N", help="Print N simulated dialogues instead.")
    ] = 0,
    show_acts: Annotated[
        bool, typer.Option("--show-acts", help="Show the acts that the system has understood.")
    ] = False,
    users: Population = None,
    networks: Networks = None,
) -> None:
    """Talk to a policy, in sentences or in acts. Tab completes topics, slots and values."""
    if not watch:
        from ppo_tuner.dialogue.serving.bot import Bot

        # The bot reads PPO_TUNER_DATA itself, and takes it only if that is the model's own data.
        source = context.get_parameter_source("data")
        is_given = source is not None and source.name == "COMMANDLINE"
        network = networks[-1] if networks else None
        bot = Bot.load(model, data if is_given else None, split=split, network=network)
        _converse(bot, show_acts)
        return
    from ppo_tuner.dialogue.environment import dialogue_seeds
    from ppo_tuner.dialogue.evaluation import GOAL_SEED
    from ppo_tuner.dialogue.language.conversation import transcribe
    from ppo_tuner.dialogue.worlds import open_world

    users = users or own_users(model, data)
    world, system = load_system(model, open_world(data), users, networks)
    split = split or world.final_split
    for nth, seed in enumerate(dialogue_seeds(GOAL_SEED, watch), 1):
        goal, turns, fault = transcribe(world, system, split, seed, users.mishear_rate())
        _show(f"Dialogue {nth}, on {world.origin.data}")
        for label, lines in (("Goal",), goal), (("User", "System"), turns):
            for speaker, line in zip(cycle(label), lines):
                _show(f"  {speaker + ':':<8}{line}")
        _show(f"  {fault or 'A clean success'}.\n")


def _show(text: str) -> None:
    """Values come from the data, and must not steer the terminal."""
    print("".join(letter for letter in text if letter.isprintable() or letter == "\n"))


def _offer_completion(complete: Callable[[str], list[str]]) -> None:
    with contextlib.suppress(ImportError):  # Windows has none
        import readline

        def nth_option(_word: str, nth: int) -> str | None:
            options = complete(readline.get_line_buffer()[: readline.get_endidx()])
            return options[nth] if nth < len(options) else None

        readline.set_completer(nth_option)
        readline.set_completer_delims(" \t,=")
        is_libedit = "libedit" in (readline.__doc__ or "")
        readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")


def _converse(bot: "Bot", shows_acts: bool) -> None:
    from ppo_tuner.dialogue.language.typed import Reader, as_line, shown

    ontology, session = bot.ontology(), bot.session(now=datetime.now())
    reader = Reader(ontology)
    _offer_completion(lambda line: reader.complete(line, session.topic))
    usage = (
        f"Write in English, or in acts, as in: {as_line(ontology.example)}\n"
        "Tab completes; help lists the topics; new starts again; bye ends."
    )
    _show(f"The system answers from {bot.data}.\n{usage}")
    while True:
        try:
            line = input("You:    ").strip()
        except (EOFError, KeyboardInterrupt):
            line = "bye"
            print()
        if line.lower() in ("bye", "quit", "exit"):
            return print("System: Goodbye.")
        if line.lower() == "new":
            session = bot.session(now=datetime.now())
        elif line.lower() in ("help", "?"):
            _show(f"{usage}\nTopics: {', '.join(reader.topics)}")
            _show(f"In acts, reply with {', '.join(reader.replies)}, and ask with slot?")
            _show("A wish may have != for not, <= or >=. Give a slot twice for either of two.")
            for described in ontology.descriptions.values():
                for slot, words in described.items():
                    _show(f"{slot}: {words}")
            if ontology.faq:
                _show(f"Also ask: {' '.join(f'{key}?' for key in ontology.faq)}")
        elif line:
            try:
                reply = session.respond(reader.acts_or_text(line, session.topic))
            except InputError as error:
                _show(str(error))
                continue
            if shows_acts:
                _show(f"Heard:  {', '.join(map(shown, reply.understood)) or 'nothing'}")
            _show(f"System: {reply.text}")
