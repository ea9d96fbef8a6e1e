"""Keeps other sites from using the server through their visitors' browsers."""

import ipaddress
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ppo_tuner.errors import InputError

_ADDRESS = r"(?P<name>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?"
_ORIGIN = re.compile(rf"(?P<scheme>https?)://{_ADDRESS}/?")
_USUAL_PORTS = {"http": "80", "https": "443"}


def read_origin(text: str) -> str:
    """Return it as browsers send it."""
    if not (found := _ORIGIN.fullmatch(text.lower())):
        raise InputError(f"{text!r} is no origin. Give one such as https://example.org.")
    scheme, name, port = found.groups()
    return f"{scheme}://{name}" + ("" if port in (None, _USUAL_PORTS[scheme]) else f":{port}")


def _name_in(address: str) -> str | None:
    found = re.fullmatch(_ADDRESS, address)
    return found["name"].strip("[]") if found else None


def _is_numeric(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


class Guard:
    """ASGI middleware that refuses unknown hosts and origins, and tells browsers what to allow."""

    def __init__(self, app: ASGIApp, host: str, origins: Collection[str]) -> None:
        self._app, self._origins = app, origins
        self._names = {"localhost", host.lower(), *(_name_in(o.split("//")[1]) for o in origins)}
        policy = (
            "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
            "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
        )
        self._headers = {
            "Content-Security-Policy": " ".join([policy, *origins]),
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }

    def _refusal(self, headers: Headers) -> str | None:
        # Anybody can point a name of theirs at this machine, and their page then has its origin.
        host = headers.get("host", "").lower()
        if not ((name := _name_in(host)) and (name in self._names or _is_numeric(name))):
            return "This server does not go by that name. Its owner can add it with --origin."
        if headers.get("origin") not in (None, f"http://{host}", *self._origins):
            return "That site may not use this server. Its owner can add it with --origin."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal}, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)
