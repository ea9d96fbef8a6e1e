"""The two ways to a conversation: Rasa's REST channel, and the calls of the chat page."""

import hashlib
import re
from typing import Annotated, Any, TypeVar

import anyio
from pydantic import BaseModel, Field, StrictInt, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from ppo_tuner.dialogue.serving.conversations import Conversations, Message, Turn
from ppo_tuner.dialogue.serving.listener import LONGEST_TEXT
from ppo_tuner.dialogue.serving.web.queue import Queue

LONGEST_BODY = 32 * 1024  # bytes
_BODY_SECONDS = 30
_OF_THE_PAGE = "page:"  # begins the names of its users, and of no sender
_RESTART = "/restart"  # as Rasa's widgets send it

_Name = Annotated[str, Field(min_length=1, max_length=200)]
_Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Body = TypeVar("Body", bound=BaseModel)


class _FromRest(BaseModel):
    sender: _Name | Annotated[StrictInt, Field(gt=-(2**64), lt=2**64)]
    message: _Text
    message_id: _Name | None = None


class _FromPage(BaseModel):
    message: _Text
    id: _Name
    after: str


async def _read(request: Request, shape: type[Body]) -> Body:
    body = b""
    try:
        with anyio.fail_after(_BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > LONGEST_BODY:
                    raise HTTPException(413, f"A request may have {LONGEST_BODY} bytes.")
        return shape.model_validate_json(body)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The request did not arrive whole.") from None
    except ValidationError as error:
        first = error.errors()[0]
        status = 413 if first["type"] == "string_too_long" else 400
        raise HTTPException(
            status, f"{next(iter(first['loc']), 'body')}: {first['msg']}."
        ) from None


def _buttons(turn: Turn) -> list[dict[str, str]]:
    return [choice._asdict() for choice in turn.choices]


def _page_user(request: Request) -> str:
    """The store, the owner and a back end get only a digest of the browser's secret."""
    if not (
        found := re.fullmatch("Bearer ([0-9a-f]{32})", request.headers.get("authorization", ""))
    ):
        raise HTTPException(401, "The page's token is missing.", {"WWW-Authenticate": "Bearer"})
    return _OF_THE_PAGE + hashlib.sha256(found[1].encode()).hexdigest()[:32]


class Channels:
    """The endpoints."""

    def __init__(self, conversations: Conversations, queue: Queue) -> None:
        self._conversations, self._queue = conversations, queue

    async def rest(self, request: Request) -> Response:
        sent = await _read(request, _FromRest)
        if (user := str(sent.sender)).startswith(_OF_THE_PAGE) or not user.isprintable():
            raise HTTPException(400, f"sender: It must be printable, and not begin {_OF_THE_PAGE}")
        if sent.message == _RESTART:
            await self._queue.run(user, self._conversations.forget)
            return JSONResponse([])
        message, answers = Message(text=sent.message, id=sent.message_id), []
        for turn in await self._queue.run(user, self._conversations.answer, message):
            answer: dict[str, Any] = {"recipient_id": sent.sender, "text": turn.text}
            answers.append(answer | {"buttons": _buttons(turn)} if turn.choices else answer)
        return JSONResponse(answers)

    async def page(self, request: Request) -> Response:
        """Take a message, or forget all. Whatever the method, answer with the transcript."""
        user = _page_user(request)
        sent = await _read(request, _FromPage) if request.method == "POST" else None
        return await self._queue.run(user, self._show, sent, request.method == "DELETE")

    def _show(self, user: str, sent: _FromPage | None, forgets: bool) -> Response:
        conversations = self._conversations
        if forgets:
            conversations.forget(user)
        if sent:
            conversations.answer(user, Message(text=sent.message, id=sent.id), sent.after)
        turns = [
            {"id": t.message.id, "message": t.message.text, "text": t.text, "buttons": _buttons(t)}
            for t in conversations.transcript(user)
        ]
        return JSONResponse({"greeting": conversations.greeting, "turns": turns})
