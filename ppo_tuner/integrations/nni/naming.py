"""Tells whether a config names our tuner. Other tuners' searches ask too, so it imports little."""

import re
from collections.abc import Mapping
from pathlib import Path

from ppo_tuner.config.names import NAME, is_our_tuner
from ppo_tuner.errors import InputError


def _is_ours(section: object) -> bool:
    """Takes a tuner's section in either format, as a dictionary or as NNI's object."""
    from nni.tools.package_utils import get_algo_meta

    fields = section if isinstance(section, Mapping) else getattr(section, "__dict__", {})
    given = {str(key).lower().replace("_", ""): value for key, value in fields.items()}
    if class_name := given.get("classname"):
        module = Path(str(given.get("classfilename"))).stem
        return is_our_tuner(class_name) or is_our_tuner(f"{module}.{class_name}")
    name = str(given.get("name") or given.get("builtintunername"))
    # Users may have registered it under a name of their own.
    return is_our_tuner(name) or is_our_tuner(getattr(get_algo_meta(name), "class_name", None))


def names_our_tuner(config: object) -> bool:
    """Takes a config as a dictionary, or as NNI's object."""
    fields = config if isinstance(config, Mapping) else getattr(config, "__dict__", {})
    sections = (value for key, value in fields.items() if str(key).lower() in ("tuner", "advisor"))
    return any(map(_is_ours, filter(None, sections)))


def file_names_our_tuner(path: Path) -> bool:
    """A file that we cannot read is ours to complain of if it has the tuner's name."""
    from ppo_tuner.storage.documents import read_document

    try:
        return names_our_tuner(read_document(path))
    except InputError:
        named = rf"(?im)^[^#\n]*(ppo_tuner\.(tuner\.)?PPOTuner|{NAME})".encode()
        return path.is_file() and bool(re.search(named, path.read_bytes()))


def is_our_strategy(strategy: object) -> bool:
    """Also one of NNI's that holds ours, as `Chain` and `HPOTunerStrategy` do."""
    parts = [strategy, *getattr(strategy, "__dict__", {}).values()]
    modules = (kind.__module__ for part in parts for kind in type(part).__mro__)
    return any(module.startswith("ppo_tuner.integrations.nni.") for module in modules)
