"""Puts the shipped job into built packages; the rest is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithJob(build_py):
    def run(self):
        super().run()
        if not self.editable_mode:
            job = Path(self.build_lib, "ppo_tuner", "experiment", "job")
            shutil.copytree("search_spaces", job / "search_spaces", dirs_exist_ok=True)
            shutil.copy("config.yml", job)


setup(cmdclass={"build_py": BuildWithJob})
