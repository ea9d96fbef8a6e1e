"""Serves optuna-dashboard on loopback, from a copy of a search that is kept up to date."""

import json
import logging
import socketserver
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlsplit
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import optuna
import optuna_dashboard

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.dashboard.storage import as_storage
from ppo_tuner.report.search import Search

_log = logging.getLogger(__name__)

_HOST, _PORTS = "127.0.0.1", range(8080, 8180)
_NAMES = _HOST, "localhost", "::1"
_FRESH_SECONDS, _IDLE_SHARE = 1.0, 5  # it reads again after so long, or so many times a read's time


class _Application:
    """This only shows. A change could not reach the search, so none is accepted."""

    def __init__(self, read: Callable[[], Search]) -> None:
        self._read, self._lock = read, threading.Lock()
        self._refresh()

    def __call__(self, request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        # Another name means that a site has pointed its own at this machine, to read the search.
        if urlsplit(f"//{request.get('HTTP_HOST', _HOST)}").hostname not in _NAMES:
            return _refusal(respond, f"Open the dashboard as {_HOST} or localhost.")
        if request["REQUEST_METHOD"] not in ("GET", "HEAD"):
            return _refusal(respond, "This dashboard only shows the search.")
        with self._lock:
            if request["PATH_INFO"].startswith("/api/") and time.monotonic() >= self._due:
                try:
                    self._refresh()
                except InputError as error:
                    _log.warning("%s The dashboard shows what it last read.", error)
        answer: Iterable[bytes] = self._inner(request, respond)
        return answer

    def _refresh(self) -> None:
        start = time.monotonic()
        self._due = start + _FRESH_SECONDS
        self._inner: Any = optuna_dashboard.wsgi(as_storage(self._read()))
        self._due += _IDLE_SHARE * (time.monotonic() - start)


def _refusal(respond: Any, reason: str) -> list[bytes]:
    respond("403 Forbidden", [("Content-Type", "application/json")])
    return [json.dumps({"reason": reason}).encode()]


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *arguments: Any) -> None:
        """The page asks again every few seconds."""


class Server(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads = True

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.server_port}/dashboard/studies/0"


def open_dashboard(read: Callable[[], Search], port: int | None) -> Server:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    application = _Application(read)
    for each in [port] if port else _PORTS:
        try:
            server = Server((_HOST, each), _QuietHandler)
        except OSError as error:
            cause = error.strerror
        else:
            server.set_app(application)
            return server
    raise InputError(f"Cannot listen on port {each}: {cause}. Name another with --port.")
