"""A digest of source code, so that nothing cached outlives the code that made it."""

import functools
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

_PACKAGE = Path(__file__).parents[__name__.count(".") - 1]
# Parsing the files with `ast` would add a tenth of a second to every start.
_IMPORT = re.compile(r"\n *(?:from ([\w.]+) )?import (\([^)]*\)|.*)")


@functools.cache
def _file_of(module: Path) -> Path | None:
    return next((f for f in (module / "__init__.py", Path(f"{module}.py")) if f.is_file()), None)


def _imported(file: Path, text: str) -> Iterator[Path]:
    """Yield the modules of this package from which `file` takes names."""
    for origin, listed in _IMPORT.findall(f"\n{text}"):
        names = re.sub(r"\bas \w+|#.*", "", listed)
        for module in [origin] if origin else re.findall(r"[\w.]+", names):
            dots = len(module) - len(module.lstrip("."))
            if not dots and module.partition(".")[0] != _PACKAGE.name:
                continue
            base = file.parents[dots - 1] if dots else _PACKAGE.parent
            path = base.joinpath(*module.split("."))
            # A package's own file counts only for the names that are not its modules.
            inner = re.findall(r"\w+", names) if origin and path.is_dir() else []
            found = [_file_of(path / name) for name in inner] or [None]
            yield from filter(None, (each or _file_of(path) for each in found))


@functools.cache
def _read(file: Path) -> tuple[str, tuple[Path, ...]]:
    text = file.read_text("utf-8", "replace")
    return text, tuple(_imported(file, text))


@functools.cache
def code_digest(root: str) -> str:
    """Hash a Python file, and all that it imports of this package."""
    texts: dict[Path, str] = {}
    waiting = [Path(root)] if Path(root).is_file() else []
    while waiting:
        if (file := waiting.pop()) not in texts:
            texts[file], imported = _read(file)
            waiting += imported
    return hashlib.sha256("\0".join(sorted(texts.values())).encode()).hexdigest()[:16]
