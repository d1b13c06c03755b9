"""Data at an address, fetched through fsspec into a temporary folder and read from there.

The audit reads some samples twice, and most formats need to seek, so one download is the cheapest.
"""

import re
import shutil
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from datacheck.errors import UsageError
from datacheck.scratch import scratch_folder
from datacheck.sources.block import Block
from datacheck.sources.source import Damage, Shard, Source, read_shard

_PRIVATE = re.compile(r"(?<=://)[^/@]*:[^/@]*@|\?[\w-]+=\S*")  # a password, or a signature


class Downloads:
    """Local copies, which last as long as anything that reads them."""

    def __init__(self) -> None:
        held = ExitStack()
        self._folder = held.enter_context(scratch_folder("datacheck-"))
        self._addresses: dict[str, str] = {}
        weakref.finalize(self, held.close)

    def fetch(self, address: str) -> str:
        """The path of a copy of the file or folder, or of a folder with what the glob matches."""
        shown = _PRIVATE.sub("", address)
        try:
            import fsspec
        except ImportError:
            raise UsageError(f"{shown} is an address: install datacheck's extra 'remote'") from None
        try:
            system, path = fsspec.url_to_fs(address)
            is_web = "http" in system.protocol
            top, found = _listed(system, path, "*[" if is_web else "*[?")
            name = PurePosixPath(_PRIVATE.sub("", top)).name.replace("..", "_") or "data"
            spelt = unquote if is_web else str
            copy = self._folder / str(len(self._addresses)) / spelt(name).replace("/", "_")
            targets = {file: copy / spelt(file[len(top) :]).lstrip("/") for file in found}
            self._download(system, found, targets, copy)
        except FileNotFoundError:
            raise UsageError(f"no such file or folder: {shown}") from None
        except Exception as error:  # each store's library has errors of its own
            reason = _PRIVATE.sub("", str(error)).strip().partition("\n")[0]
            raise UsageError(f"{shown} cannot be read: {reason or type(error).__name__}") from None
        below = path[len(top) :]
        self._addresses[str(copy)] = shown.rstrip("/").removesuffix(below.rstrip("/")).rstrip("/")
        return str(copy)

    def named(self, text: str) -> str:
        """With the user's addresses in place of the copies' paths."""
        for path, address in self._addresses.items():
            text = text.replace(path, address)
        return text

    def notes(self, passed_over: dict[str, str]) -> dict[str, str]:
        return {self.named(what): why for what, why in passed_over.items()}

    def source(self, source: Source) -> Source:
        if not any(file.path.is_relative_to(self._folder) for file in source.files):
            return source
        shards: list[Shard] = [partial(self._stream, each) for each in source.shards]
        return replace(
            source, shards=shards, passed_over=self.notes(source.passed_over), is_remote=True
        )

    def _stream(self, shard: Shard) -> Iterator[Block | Damage]:
        for item in read_shard(shard):
            if isinstance(item, Block):
                yield replace(item, files=tuple(map(self.named, item.files)))
            else:
                file = item.file and self.named(item.file)
                yield replace(item, file=file, problem=self.named(item.problem))

    def _download(
        self, system: Any, found: dict[str, Any], targets: dict[str, Path], copy: Path
    ) -> None:
        size = sum(about.get("size") or 0 for about in found.values())
        if size > (free := shutil.disk_usage(self._folder).free):
            raise OSError(f"it has {size:,} bytes, and TMPDIR has room for {free:,}")
        for file, target in targets.items():
            if not target.resolve().is_relative_to(copy):
                raise OSError(f"{file} leads out of its folder")
            target.parent.mkdir(parents=True, exist_ok=True)
        # Given two lists, fsspec takes the names as they are and fetches several at once.
        system.get(list(targets), [*map(str, targets.values())])


def _listed(system: Any, path: str, magic: str) -> tuple[str, dict[str, Any]]:
    """The part of the path that has no pattern, and the files at or under the whole."""
    top = path.rstrip("/")
    if set(magic) & set(top) and not system.exists(path):
        top = "/".join(takewhile(lambda part: not set(magic) & set(part), top.split("/")))
        found: dict[str, Any] = {}
        for match, about in system.glob(path, detail=True).items():
            is_folder = about["type"] == "directory"
            found |= system.find(match, detail=True) if is_folder else {match: about}
    elif system.isdir(path):
        found = system.find(path, detail=True)
    else:
        return path, {path: system.info(path)}
    # A store marks an empty folder with an empty object, and a web index links to its sort orders.
    found = {file: about for file, about in found.items() if not re.search(r"/$|/\?", file)}
    if not found:
        raise FileNotFoundError
    return top, found
