"""The commands that serve a bot over HTTP, and show its bookings."""

import contextlib
import inspect
import ipaddress
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli.common import Data, Networks, Split, System, say
from ppo_tuner.errors import InputError

_STORE_NAME = "bookings.sqlite"

StoreFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The SQLite file with the bookings and conversations.",
        show_default=f"{_STORE_NAME} beside services.yml, or here for other data",
    ),
]


def _own_store(data: Path | None) -> Path:
    """Bookings lie with their tables, so they are found from any working folder."""
    from ppo_tuner.dialogue.data import find_reader
    from ppo_tuner.dialogue.data.tables.reader import TablesReader

    reader = data and find_reader(data)
    return (reader.file.parent if isinstance(reader, TablesReader) else Path()) / _STORE_NAME


def _load_backend(name: str) -> Callable[..., object]:
    from ppo_tuner.dialogue.own_code import look_in

    look_in(Path())
    try:
        found: Callable[..., object] = pkgutil.resolve_name(name)
        inspect.signature(found).bind_partial("service", "intent", {})
    except Exception as error:  # importing runs the owner's module
        raise InputError(
            f"Cannot use {name}: {type(error).__name__}: {error}. "
            "Name a function of a service, an intent and its values as module:function."
        ) from None
    return found


def serve(
    context: typer.Context,
    model: System,
    data: Data = None,
    backend: Annotated[
        str | None,
        typer.Option(
            metavar="MODULE:FUNCTION",
            help="Your back end, which searches and books in place of the tables.",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 5005,
    store: StoreFile = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            help="A site that may embed or call the bot, or the bot's own public address. "
            "Give it once for each.",
        ),
    ] = None,
    rate: Annotated[int, typer.Option(min=1, help="The messages a minute of each user.")] = 120,
    timeout: Annotated[float, typer.Option(help="The seconds that a back end's call has.")] = 30,
    split: Split = None,
    networks: Networks = None,
) -> None:
    """Serve a bot, with a chat page and Rasa's REST channel."""
    from ppo_tuner.dialogue.serving.bot import Bot
    from ppo_tuner.dialogue.serving.web import server
    from ppo_tuner.dialogue.serving.web.guard import read_origin

    origins, store = [*map(read_origin, origin or ())], store or _own_store(data)
    function = None if backend is None else _load_backend(backend)
    # The bot reads PPO_TUNER_DATA itself, and takes it only if that is the model's own data.
    source = context.get_parameter_source("data")
    with server.listen(host, port) as listener, server.only_server_of(store):
        bot = Bot.load(
            model,
            data if source and source.name == "COMMANDLINE" else None,
            function,
            split=split,
            network=networks[-1] if networks else None,
            timeout=timeout,
            store=store,
        )
        app = server.make_app(bot, host, origins, rate)
        address, port, *_ = listener.getsockname()
        print(f"Chat: http://{f'[{address}]' if ':' in address else address}:{port}/", flush=True)
        say(f"It answers from {bot.data}, and keeps everything in {store}. Ctrl-C ends it.")
        if not ipaddress.ip_address(address).is_loopback:
            say("Other machines can reach it, unencrypted, and speak as any REST sender.")
        with contextlib.suppress(KeyboardInterrupt):
            server.make_server(app).run([listener])


def bookings(
    data: Data = None,
    store: StoreFile = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write them to a file for a spreadsheet.")
    ] = None,
) -> None:
    """List the bookings that `serve` has made in its tables, also while it runs."""
    from ppo_tuner.cli.booking_list import as_line, write_csv
    from ppo_tuner.dialogue.serving.bookings import all_bookings
    from ppo_tuner.dialogue.serving.store import Store

    store = store or _own_store(data)
    if not store.is_file():
        raise InputError(f"There is no store {store}. Give the --data or --store that serve has.")
    with contextlib.closing(Store(store)) as opened:
        made = all_bookings(opened)
    if csv:
        write_csv(made, csv)
    else:
        for booking in made:
            print(as_line(booking))
    cancelled = sum(booking.is_cancelled for booking in made)
    say(f"Bookings in {csv or store}: {len(made) - cancelled} standing, {cancelled} cancelled.")
