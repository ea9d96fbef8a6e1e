"""Whether NNI can be used here. pyproject.toml installs it only where it can."""

import contextlib
import platform
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from ppo_tuner.errors import InputError


class NNIAbsentError(InputError, ImportError):
    """Something needs NNI where there is none."""


def why_absent() -> str | None:
    """A clause that follows "NNI"; None if it is there."""
    if sys.version_info >= (3, 14):
        return "does not run on Python 3.14 or later"
    # A results folder has a folder named nni, which Python would take for a package.
    if (found := find_spec("nni")) and found.origin:
        return None
    if platform.machine() in ("x86_64", "AMD64"):
        return "is not installed (`pip install nni==3.0 'setuptools<82'`)"
    return f"has no build for this processor, {platform.machine()}"


@contextlib.contextmanager
def needs_nni(what: str, instead: str = "") -> Iterator[None]:
    """Put it around imports that lead to NNI. `instead` says what works without it."""
    if reason := why_absent():
        raise NNIAbsentError(f"{what} needs NNI, which {reason}. {instead}".strip())
    yield
