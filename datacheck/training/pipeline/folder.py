"""A run's folder. Each run makes a new one, and only reads those of earlier runs."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from datacheck.errors import UsageError

#: Of the folder's files. Later releases add keys, and change this if one changes its meaning.
VERSION = 1

_NAME = re.compile(r"run-(\d+)")


def new_run(out: Path) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(max(_runs(out), default=0) + 1)
    while True:
        folder = out / f"run-{next(numbers):03}"
        try:
            folder.mkdir()
        except FileExistsError:  # Another run began at the same moment.
            continue
        return folder


def last_resumable(out: Path) -> Path:
    for _, folder in sorted(_runs(out).items(), reverse=True):
        if any(folder.glob(checkpoint_name("*"))):
            return folder
    raise UsageError(f"there is nothing to resume: no run in {out} has finished an epoch")


def checkpoint_name(optimizer: str) -> str:
    return f"checkpoint-{optimizer}.npz"


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as partial:
        text = json.dumps({"version": VERSION} | content, indent=1, allow_nan=False, default=str)
        partial.write_text(text + "\n", "utf-8")


def read_record(folder: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads((folder / "run.json").read_text("utf-8"))
        version = record["version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{folder} is not the folder of a run: {error}") from None
    if version != VERSION:
        raise UsageError(f"{folder} has format version {version}, and this release reads {VERSION}")
    return record


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which takes its name only once it is whole."""
    partial = path.with_name(f".partial-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _runs(out: Path) -> dict[int, Path]:
    named = ((_NAME.fullmatch(path.name), path) for path in out.glob("run-*"))
    return {int(found[1]): path for found, path in named if found}
