"""The `ppo-tuner` command. Each subcommand imports what it needs, so that help is quick."""

import io
import logging
import sys

import typer

from ppo_tuner.cli import chat, data, dialogue, experiment, serving, tune, viewing
from ppo_tuner.common.escapes import inert
from ppo_tuner.common.startup import defer_garbage_collection
from ppo_tuner.errors import InputError

app = typer.Typer(
    help="Tune with PPO, and train dialogue policies.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    experiment.init,
    experiment.register,
    experiment.run,
    experiment.resume,
    viewing.report,
    viewing.dashboard,
    dialogue.train,
    dialogue.evaluate,
    chat.chat,
    serving.serve,
    serving.bookings,
):
    app.command()(command)
# Its options end where the script's command begins, even without `--`.
app.command(context_settings={"allow_interspersed_args": False})(tune.tune)
app.add_typer(data.app, name="data")


class _Warnings(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return inert(f"Warning: {super().format(record)}")


def main() -> None:
    defer_garbage_collection()
    # What the console's encoding lacks is spelt out, as Python does on standard error.
    for stream in sys.stdin, sys.stdout:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings = logging.StreamHandler()
    warnings.setFormatter(_Warnings())
    logging.getLogger("ppo_tuner").addHandler(warnings)
    try:
        app(prog_name="ppo-tuner")
    except InputError as error:
        sys.exit(inert(f"Error: {error}"))
