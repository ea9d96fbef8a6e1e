"""The tests' side of a life without NNI: skipping what needs it, and making such an environment."""

import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from paths import ROOT

from ppo_tuner.config.presence import NNIAbsentError, why_absent

try:
    import tomllib
except ModuleNotFoundError:  # Python 3.10, where pytest brings its forerunner
    import tomli as tomllib

APPLE_SILICON = {"platform_machine": "arm64"}


def need_nni():
    if reason := why_absent():
        pytest.skip(f"needs NNI, which {reason}", allow_module_level=True)


def skip_if_for_want_of_nni(error):
    while error:
        if isinstance(error, NNIAbsentError) or getattr(error, "name", None) == "nni":
            need_nni()
        error = error.__cause__ or error.__context__  # as when `pytest.raises` has met it


def required(environment):
    """What pyproject.toml asks for where the markers have these values."""
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return list(_applying(listed, environment))


def _applying(texts, environment):
    for each in map(Requirement, texts):
        if not each.marker or each.marker.evaluate(environment):
            yield each


def _with_their_own(requirements):
    """The installed distributions that these need, directly or not."""
    found, seen = {}, set()
    while requirements:
        requirement = requirements.pop()
        installed = metadata.distribution(requirement.name)
        found[installed.name] = installed
        for extra in "", *requirement.extras:
            if (installed.name, extra) not in seen:
                seen.add((installed.name, extra))
                requirements += _applying(installed.requires or (), {"extra": extra})
    return found.values()


def make_environment(folder):
    """Links in just what an install on Apple Silicon gets, and returns its Python.

    So it lacks NNI, and also whatever else is here only for NNI's or the tests' sake.
    """
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for installed in _with_their_own(required(APPLE_SILICON)):
        for name in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (site / name).exists():
                (site / name).symlink_to(installed.locate_file(name))
    (site / "ppo_tuner.pth").write_text(f"{ROOT}\n")
    return folder / "bin/python"
