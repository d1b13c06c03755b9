"""What `split` and `clean` take in Python, and what they give back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.options import Options, PathText
from datacheck.repair.output import require_free
from datacheck.report import Report
from datacheck.sources.discovery import as_paths
from datacheck.waivers import Waiver

Location = str | os.PathLike[str]
Paths = Location | Sequence[Location] | None


@dataclass(frozen=True)
class Written:
    """A copy that was made."""

    out: Path
    sizes: dict[str, int]  #: each split's samples
    changes: list[str]  #: what was done, a clause each
    report: Report | None = None  #: the audit of a cleaned copy


def request_of(
    splits: Mapping[str, Paths], file: Location | None, settings: type[Any], given: dict[str, Any]
) -> tuple[Config, dict[str, Any]]:
    """The config with these paths and the audit's options, and the command's own settings."""
    config = Config() if file is None else Config.load(file)
    paths: dict[str | None, list[str]] = {}
    for split, data in splits.items():
        if data is not None:
            if (found := as_paths(data)) is None:
                raise UsageError("only files can be copied: give their paths")
            paths[split] = [*map(PathText, found)]
    waivers = config.waivers + Waiver.parse_all(given.pop("waive", ()))
    # Unknown names stay with the settings, among which a misspelling is likelier.
    audit = {each.name for each in fields(Options)} - {each.name for each in fields(settings)}
    options = config.options | {key: value for key, value in given.items() if key in audit}
    paths = {None: paths["train"]} if list(paths) == ["train"] else paths or config.paths
    own = {key: value for key, value in given.items() if key not in audit}
    return replace(config, paths=paths, options=options, waivers=waivers), own


def destination(config: Config, out: Location) -> Path:
    if not config.paths:
        raise UsageError("there is no data: give a path, or name one in datacheck.toml")
    folder = Path(out).expanduser()
    require_free(folder, [path for paths in config.paths.values() for path in paths])
    return folder
