"""Puts the page, the channels and their guard together, and runs them on uvicorn."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator, Collection, Iterator
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ppo_tuner.dialogue.serving.bot import Bot
from ppo_tuner.dialogue.serving.conversations import Conversations
from ppo_tuner.dialogue.serving.store import StoreError
from ppo_tuner.dialogue.serving.web.channels import Channels
from ppo_tuner.dialogue.serving.web.guard import Guard
from ppo_tuner.dialogue.serving.web.queue import Queue
from ppo_tuner.errors import InputError

_log = logging.getLogger(__name__)

_IDLE_SECONDS = 75  # of a connection; longer than a proxy's usual 60, so that the proxy ends it
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


def _file(path: str, name: str, media_type: str) -> Route:
    content = Path(__file__).with_name(name).read_bytes()

    async def send(_request: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, send)


async def _explain(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, StoreError):  # whose message is for the owner
        _log.error("%s", error)
        return JSONResponse({"error": "The server cannot answer just now. Please try again."}, 503)
    return JSONResponse({"error": str(error)}, 400)


def make_app(bot: Bot, host: str, origins: Collection[str], rate: int) -> ASGIApp:
    """`origins` are as `read_origin` gives them. `rate` is each user's messages a minute."""

    @contextlib.asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        yield
        bot.store.close()  # which leaves it as one file

    channels = Channels(Conversations(bot), Queue(rate))
    routes = [
        *(_file(path, *file) for path, file in _FILES.items()),
        Route("/conversation", channels.page, methods=["GET", "POST", "DELETE"]),
        Route("/webhooks/rest/webhook", channels.rest, methods=["POST"]),
    ]
    handlers = {HTTPException: _explain, InputError: _explain}
    app = Starlette(routes=routes, exception_handlers=handlers, lifespan=lifespan)
    return Guard(CORSMiddleware(app, list(origins), ["POST"], ["*"]), host, origins)


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host!r}, port {port}: {error}. Give another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each answer waits 40 ms
    return listener


@contextlib.contextmanager
def only_server_of(store: Path) -> Iterator[None]:
    """Two servers could not keep one user's turns in order."""
    lock = FileLock(f"{store.resolve()}.lock", timeout=0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another server is using {store}. End it, or give another --store."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write {store}: {error.strerror}. Give another --store.") from None
    try:
        yield
    finally:
        lock.release()


def make_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
    )
    return uvicorn.Server(config)
