"""The job that comes with the package: `config.yml`, its search spaces and `.nniignore`."""

from pathlib import Path

from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically

CONFIG_NAME, _IGNORED = "config.yml", ".nniignore"


def shipped_config() -> Path:
    built = Path(__file__).with_name("job")  # setup.py copies it there
    return (built if built.is_dir() else Path(__file__).parents[2]) / CONFIG_NAME


def write_job(folder: Path) -> list[Path]:
    """Copy the job into `folder`, and return the new files. Nothing is overwritten."""
    config = shipped_config()
    sources = [config, *sorted(config.with_name("search_spaces").glob("*.json"))]
    if not (folder / _IGNORED).exists():  # a user's own serves as well
        sources.append(config.with_name(_IGNORED))
    contents = {folder / file.relative_to(config.parent): file.read_bytes() for file in sources}
    new = [target for target in contents if not target.exists()]
    for target, content in contents.items():
        if target not in new and not (target.is_file() and target.read_bytes() == content):
            raise InputError(
                f"{target} exists and differs from the shipped one, so nothing was written. "
                "Move it away, or run init in an empty folder."
            )
    for target in new:
        write_atomically(target, contents[target])
    return new
