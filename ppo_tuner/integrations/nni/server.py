"""Has NNI start its server with preload.js, and wait for it, whoever starts the experiment."""

import contextlib
import functools
import logging
import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
from nni.experiment import launcher

from ppo_tuner.common.portal import OPEN_PORTAL, PUBLIC_VARIABLE
from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.rest import Rest

_SET_UP_SECONDS = 300
_starting = threading.Lock()  # the environment and NNI's launcher belong to the whole process


def check_reach(config: Any, public: bool) -> None:
    """Refuses a config of NNI's whose trials could not reach a server on loopback."""
    service = config.training_service
    platform = getattr(service, "platform", "hybrid")
    # preload.js gives each remote worker a tunnel.
    if public or (platform in ("local", "remote") and not service.reuse_mode):
        return
    where = f"`platform: {platform}`" if platform != "remote" else "`reuseMode: true`"
    raise InputError(
        f"With {where}, trials reach NNI's server over the network, and it has no authentication. "
        f"Use `platform: remote` with `reuseMode: false`, which tunnels through SSH. Or, on a "
        f"network that you trust, set {PUBLIC_VARIABLE}=1."
    )


def _exempt_from_proxy() -> None:
    """A proxy would get NNI's calls to its own server, for as long as the experiment runs."""
    exempt = (os.getenv("no_proxy") or os.getenv("NO_PROXY") or "").split(",")
    if "*" not in exempt:
        hosts = dict.fromkeys(filter(None, [*exempt, "localhost", "127.0.0.1"]))
        os.environ["no_proxy"] = ",".join(hosts)


class Server:
    """The server is the process of NNI's manager, which also serves the portal."""

    def __init__(self, public: bool) -> None:
        self.public = public
        self.process: subprocess.Popen[bytes] | None = None

    @contextlib.contextmanager
    def starting(self, variables: Mapping[str, str]) -> Iterator[None]:
        """Mends the server that NNI starts within the block. Its trials get `variables`."""
        script = Path(__file__).with_name("preload.js").as_posix().replace('"', r"\"")
        ours = {
            "NODE_OPTIONS": f'--require="{script}" {os.getenv("NODE_OPTIONS", "")}',
            PUBLIC_VARIABLE: "1" if self.public else "",
        }

        def start_and_keep(start: Any, *arguments: Any) -> Any:
            with mock.patch.dict(os.environ, {**variables, **ours}):
                self.process = start(*arguments)
            return self.process

        _exempt_from_proxy()
        with (
            _starting,
            mock.patch.object(
                launcher,
                "_start_rest_server",
                functools.partial(start_and_keep, launcher._start_rest_server),
            ),
            mock.patch.object(launcher, "_check_rest_server", self._wait),
            mock.patch.object(launcher.rest, "timeout", _SET_UP_SECONDS),
            mock.patch.object(logging.getLogger("nni.experiment"), "filters", [self._true_address]),
        ):
            yield

    def _wait(self, port: int, url_prefix: str | None) -> None:
        """NNI would wait 3 seconds, and take any server on the port for its own."""
        assert self.process is not None
        self.rest = Rest(f"http://127.0.0.1:{port}/{url_prefix or ''}".rstrip("/"))
        while self.process.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):
                sockets = psutil.Process(self.process.pid).net_connections()
                if any(each.status == "LISTEN" and each.laddr.port == port for each in sockets):
                    self.rest.get("check-status")
                    return
            time.sleep(0.1)
        raise RuntimeError("its manager exited")

    def _true_address(self, record: logging.LogRecord) -> bool:
        """NNI lists the address of every interface."""
        if str(record.msg).startswith("Web portal URLs"):
            if self.public:
                record.msg = f"{record.msg}\n{OPEN_PORTAL}"
            else:
                record.msg = f"Web portal URL: ${{CYAN}}{self.rest.url}"
        return True
