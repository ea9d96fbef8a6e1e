"""Downloads pinned files, and tells which of them a folder holds."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pooch

from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import make_folder, write_atomically

PINNED, CHANGED, MISSING = "as published", "differs from the published file", "missing"
_LIMIT = 1024  # MiB


@dataclass(frozen=True)
class Release:
    """A published data set: where it is, whom to credit, and the hash of each file."""

    url: str
    credit: str
    blob_ids: Mapping[str, str]  # by path; git's hashes, which the commit itself lists


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def download(url: str) -> bytes:
    content = io.BytesIO()
    try:
        pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=30)(url, content, None)
    except OSError as error:
        raise InputError(f"Cannot download {url}: {error}") from None
    return content.getvalue()


def fetch(release: Release, folder: Path, url: str | None = None) -> Iterator[str]:
    """Get the files that `folder` lacks, naming each before its download."""
    make_folder(folder)
    for name, expected in release.blob_ids.items():
        target = folder / name
        if target.exists():
            if not target.is_file() or blob_id(target.read_bytes()) != expected:
                raise InputError(f"{target} {CHANGED}, and was kept. Move it away to get that one.")
            continue
        yield name
        address = f"{(url or release.url).rstrip('/')}/{name}"
        content = download(address)
        if blob_id(content) != expected:
            raise InputError(
                f"{address} does not have the pinned hash, and was not saved. Try again."
            )
        write_atomically(target, content)


def inspect(release: Release, source: Source) -> dict[str, str]:
    """Return PINNED, CHANGED or MISSING for each file."""

    def state(name: str, expected: str) -> str:
        if name not in source:
            return MISSING
        return PINNED if blob_id(source.read(name, _LIMIT)) == expected else CHANGED

    return {path: state(PurePosixPath(path).name, pin) for path, pin in release.blob_ids.items()}
