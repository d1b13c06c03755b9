"""The config file: `datacheck.toml`, or `[tool.datacheck]` in `pyproject.toml`."""

from __future__ import annotations

import glob
import os
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from datacheck.errors import UsageError, unknown
from datacheck.options import Options, PathText, is_address
from datacheck.waivers import Waiver

VERSION = 1
#: The keys of `[data]` that name files, and the split that each stands for.
_PATH_KEYS = {"paths": None, "train": "train", "val": "val", "test": "test"}
_OPTION_KEYS = tuple(option.name for option in fields(Options))
#: Tables that other commands read and check for themselves.
_STAGES = ("prepare", "split", "train")
_TABLES = ("version", "data", "waive", "datasets", *_STAGES)


@dataclass(frozen=True)
class Config:
    file: Path | None = None
    paths: dict[str | None, list[str]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    waivers: list[Waiver] = field(default_factory=list)
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    datasets: dict[str, Config] = field(default_factory=dict)  #: by name; they inherit nothing

    @classmethod
    def find(cls, folder: Path = Path()) -> Config:
        """The folder's, or an empty one."""
        if (folder / "datacheck.toml").exists():
            return cls.load(folder / "datacheck.toml")
        project = folder / "pyproject.toml"
        if project.exists() and "datacheck" in _read(project).get("tool", {}):
            return cls.load(project)
        return cls()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Config:
        file = Path(path)
        tables = _read(file)
        if file.name == "pyproject.toml":
            tables = tables.get("tool", {}).get("datacheck", {})
        try:
            return cls._parse(file, tables)
        except UsageError as error:
            raise UsageError(f"{file}: {error}") from None

    @classmethod
    def _parse(cls, file: Path, tables: dict[str, Any]) -> Config:
        if tables.get("version", VERSION) != VERSION:
            raise UsageError(f"this release reads version {VERSION}, not {tables['version']!r}")
        for key, value in tables.items():
            is_table = isinstance(value, dict)
            if not is_table and (key in _PATH_KEYS or key in _OPTION_KEYS):
                raise UsageError(f"{key} belongs in the [data] table")
            if key not in _TABLES:
                raise unknown("table", key, _TABLES)
            if key in ("data", "datasets", *_STAGES) and not is_table:
                raise UsageError(f"{key} must be a table")
        data = tables.get("data", {})
        options = {key: value for key, value in data.items() if key not in _PATH_KEYS}
        for key in options:
            if key not in _OPTION_KEYS:
                raise unknown("key", key, [*_PATH_KEYS, *_OPTION_KEYS])
        if "shapes" in tables.get("train", {}):
            options.setdefault("shapes", tables["train"]["shapes"])
        if "schema" in options:
            if not isinstance(options["schema"], str):
                raise UsageError("schema must be a path")
            options["schema"] = str(file.parent / Path(options["schema"]).expanduser())
        Options.parse(options)
        paths = {
            split: _paths(key, data[key], file.parent)
            for key, split in _PATH_KEYS.items()
            if key in data
        }
        stages = {stage: tables.get(stage, {}) for stage in _STAGES}
        named = {name: cls._named(file, name, t) for name, t in tables.get("datasets", {}).items()}
        return cls(file, paths, options, Waiver.parse_all(tables.get("waive", [])), stages, named)

    @classmethod
    def _named(cls, file: Path, name: str, table: Any) -> Config:
        if not isinstance(table, dict) or not table.keys() & _PATH_KEYS:
            raise UsageError(f"datasets.{name} must be a table that names paths")
        data = {key: value for key, value in table.items() if key != "waive"}
        return cls._parse(file, {"data": data, "waive": table.get("waive", [])})

    def dataset(self, name: str) -> Config:
        if name not in self.datasets:
            raise unknown("dataset", name, self.datasets or ["none: the config names none"])
        return self.datasets[name]


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from None


def _paths(key: str, value: Any, folder: Path) -> list[str]:
    paths = [value] if isinstance(value, str) else value
    if not isinstance(paths, list) or not paths or not all(isinstance(each, str) for each in paths):
        raise UsageError(f"{key} must be a path or a list of paths")
    return [PathText(path if is_address(path) else _beside(folder, path)) for path in paths]


def _beside(folder: Path, given: str) -> Path:
    path = Path(given).expanduser()
    # Brackets in the config's own folder are not part of a pattern.
    return (folder if (folder / path).exists() else Path(glob.escape(str(folder)))) / path
