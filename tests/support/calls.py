"""Runs one of our commands in the test's own process, which saves the seconds of its imports."""

import contextlib
import gc
import io
import logging
import os
import runpy
import signal
import subprocess
import sys
import warnings
from unittest import mock

import pytest

_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM
_PATIENCE = 400  # seconds


@contextlib.contextmanager
def _as_a_process(folder, variables):
    """Undoes what a command sets for the whole of its process."""
    log, handlers = logging.getLogger("ppo_tuner"), [signal.getsignal(each) for each in _SIGNALS]
    thresholds = gc.get_threshold()
    levels = {each: each.level for each in (log, logging.root)}  # nnictl silences the root
    with pytest.MonkeyPatch.context() as patch, mock.patch.dict(os.environ, variables or {}):
        patch.chdir(folder or os.getcwd())
        patch.syspath_prepend(os.getcwd())
        patch.setattr(log, "handlers", [])
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the command hangs"))
        signal.alarm(_PATIENCE)
        try:
            yield
        finally:
            signal.alarm(0)
            gc.set_threshold(*thresholds)
            for each, level in levels.items():
                each.setLevel(level)
            for number, handler in zip(_SIGNALS, handlers, strict=True):
                signal.signal(number, handler)


def _exit_status(module):
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*found in sys.modules", RuntimeWarning)
            runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    return 0


def call(*command, ok=True, folder=None, typed="", variables=None):
    """`ppo-tuner ...` or `python -m MODULE ...`, with the result of `subprocess.run`."""
    words = list(map(str, command))
    module, *arguments = ["ppo_tuner.cli", *words[1:]] if words[0] == "ppo-tuner" else words[2:]
    out, errors = io.StringIO(), io.StringIO()
    with (
        _as_a_process(folder, variables),
        mock.patch.multiple(sys, argv=[module, *arguments], stdin=io.StringIO(typed)),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
    ):
        status = _exit_status(module)
    assert (status == 0) == ok, errors.getvalue()
    return subprocess.CompletedProcess(words, status, out.getvalue(), errors.getvalue())
