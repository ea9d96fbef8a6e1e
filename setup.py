"""Adds the shipped job and the start-up hook to an install; the rest is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

HOOK = "_ppo_tuner_hook"


class BuildWithExtras(build_py):
    def run(self):
        super().run()
        if self.editable_mode:  # which keeps nothing of build_lib
            site = Path(self.get_finalized_command("install").install_lib)
        else:
            site = Path(self.build_lib)
            job = site / "ppo_tuner/experiment/job"
            shutil.copytree("search_spaces", job / "search_spaces", dirs_exist_ok=True)
            for name in "config.yml", ".nniignore":
                shutil.copy(name, job)
        shutil.copy("ppo_tuner/integrations/nni/hook.py", site / f"{HOOK}.py")
        (site / "ppo_tuner_hook.pth").write_text(f"import {HOOK}\n")


setup(cmdclass={"build_py": BuildWithExtras})
