"""Waits for NNI to be imported, and then has ppo-tuner mend the ways in which it starts a search.

setup.py installs this file as a module of its own, which a `.pth` file imports at every start of
Python. So it imports nothing, and importing it is all that most programs pay.
"""

import sys

TYPE_CHECKING = False  # importing typing would take longer than all the rest
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_MENDED = "nni", "nni.tools.nnictl.launcher", "nni.tools.nnictl.updater"


def _mend(module: "ModuleType") -> None:
    if getattr(sys.modules["nni"], "__version__", None) != "3.0":
        return
    import importlib

    try:
        mend = importlib.import_module("ppo_tuner.experiment.plain_nni").mend
    except ModuleNotFoundError:  # the checkout of an editable install is gone, or on an old branch
        return
    mend(module)


class _Finder:
    """It finds no module itself, and only adds a step to the loading of a few."""

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if name not in _MENDED:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later)  # type: ignore[arg-type]
        spec = next(filter(None, specs), None)
        if spec and spec.loader:  # a results folder's nni/ has none
            load = spec.loader.exec_module

            def load_and_mend(module: "ModuleType") -> None:
                load(module)
                _mend(module)

            spec.loader.exec_module = load_and_mend  # type: ignore[method-assign]
        return spec


if __name__ == "_ppo_tuner_hook":  # and not when a tool imports every module of the package
    sys.meta_path.insert(0, _Finder())
