import json
import shutil
import subprocess
import sys
import zipfile

from paths import ROOT


def test_a_wheel_carries_the_job_and_every_file_of_the_package(shell, tmp_path):
    ignored = shutil.ignore_patterns(".[!n]*", "__pycache__", "*.egg-info", "runs", "build")
    shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    build = "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--quiet", "./source"
    subprocess.run([sys.executable, *build], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = set(wheel.namelist())
    files = [file for file in (tmp_path / "source" / "ppo_tuner").rglob("*") if file.is_file()]
    assert {file.relative_to(tmp_path / "source").as_posix() for file in files} <= packed

    shell.variables["PYTHONPATH"] = str(tmp_path / "site")
    where = "from ppo_tuner.experiment.shipped import shipped_config; print(shipped_config())"
    assert shell.run("python", "-c", where).stdout.startswith(str(tmp_path / "site"))
    shell.run("ppo-tuner", "init")
    assert (shell.folder / ".nniignore").read_text() == (ROOT / ".nniignore").read_text()
    # Without the checkout's own install, which -S leaves out.
    hooked = "import site, sys; site.addsitedir('../site'); print(type(sys.meta_path[0]))"
    assert "_ppo_tuner_hook" in shell.run("python", "-S", "-c", hooked).stdout
    assert "learning_rate" in json.loads((shell.folder / "search_spaces/joint.json").read_text())
