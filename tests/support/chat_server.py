"""The bot's server in a thread or in a process, on loopback, and a client for it."""

import contextlib
import http.client
import json
import re
import threading
from typing import Any, NamedTuple

from gym_bot import CONFIG, TABLE

from ppo_tuner.dialogue.serving.web import server

REST = "/webhooks/rest/webhook"
LEAD = "book Lead for 3 people, my surname is Ito"  # which has 5 places


def write_gym(folder, table=TABLE):
    """The server goes by the real clock, so the classes are a century away."""
    folder.mkdir(exist_ok=True)
    (folder / "t.csv").write_text(table.replace("2027", "2127"), "utf-8")
    (folder / "services.yml").write_text(CONFIG, "utf-8")
    return folder


def reference_in(text):
    return re.search(r"booked, with the reference (\w+)", text)[1]


class Answer(NamedTuple):
    status: int
    headers: Any
    body: Any


class Client(NamedTuple):
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def send(self, method, path, body=None, **headers):
        """The connection from which the answer can be read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=240)
        content = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(
            method, path, content, {k.replace("_", "-"): v for k, v in headers.items()}
        )
        return connection

    def call(self, *arguments, **headers):
        return read(self.send(*arguments, **headers))

    def post(self, sender, message, **more):
        return self.call("POST", REST, {"sender": sender, "message": message, **more})

    def say(self, sender, message, **more):
        answer = self.post(sender, message, **more)
        assert answer.status == 200, answer.body
        return " ".join(each["text"] for each in answer.body)


def read(connection):
    with contextlib.closing(connection), connection.getresponse() as response:
        is_json = response.headers["content-type"] == "application/json"
        body = response.read().decode()
        return Answer(response.status, response.headers, json.loads(body) if is_json else body)


@contextlib.contextmanager
def running(bot, origins=(), rate=120):
    with server.listen("127.0.0.1", 0) as listener:
        uvicorn = server.make_server(server.make_app(bot, "127.0.0.1", origins, rate))
        client = Client(listener.getsockname()[1])
        thread = threading.Thread(target=uvicorn.run, args=([listener],), daemon=True)
        thread.start()
        try:
            client.call("GET", "/")
            yield client
        finally:
            uvicorn.should_exit = True
            thread.join(60)


@contextlib.contextmanager
def started(shell, *options):
    """`ppo-tuner serve` on the folder `gym`. Yields a client and the process."""
    command = "python", "-m", "ppo_tuner.cli", "serve", "scripted", "--data", "gym", "--port=0"
    with shell.start(*command, *options) as process:
        try:
            port = re.fullmatch(r"Chat: http://127\.0\.0\.1:(\d+)/\n", process.stdout.readline())
            assert port, process.communicate(timeout=60)[1]
            yield Client(int(port[1])), process
        finally:
            process.kill()
