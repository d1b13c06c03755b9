"""What the commands that read data share: paths, the config file and the audit's options."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import Field, fields, replace
from typing import TYPE_CHECKING, Any

from datacheck.errors import UsageError
from datacheck.options import Options, PathText, pixels, switch

if TYPE_CHECKING:
    from datacheck.config import Config

_SPLITS = ("train", "val", "test")
#: The option with which each group in the help begins.
_GROUPS = {
    "label": "roles of the features",
    "validation_split": "how training reads the data",
    "radar": "radar",
    "sample_dim": "reading files",
    "schema": "checks",
}


def add_data_arguments(parser: argparse.ArgumentParser, splits: Sequence[str] = _SPLITS) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, folders or globs; by default, the config's"
    )
    for split in splits:
        parser.add_argument(
            f"--{split}",
            dest=f"{split}_paths",
            nargs="+",
            action="extend",
            metavar="PATH",
            help=f"the {split} split, whatever its name",
        )
    parser.add_argument("--config", metavar="FILE", help="by default, datacheck.toml")
    parser.add_argument("--dataset", metavar="NAME", help="one of the config's named datasets")
    for option in fields(Options):
        if option.name in _GROUPS:
            group = parser.add_argument_group(_GROUPS[option.name])
        add_option(group, option, option.metadata["parse"] is pixels or option.default == ())


def add_option(group: Any, option: Field[Any], repeats: bool = False) -> None:
    """Add the flag for a field that was declared with `option`."""
    settings: dict[str, Any] = {"help": option.metadata["help"], "default": None}
    if option.metadata["parse"] is switch:
        settings["action"] = argparse.BooleanOptionalAction
    else:
        settings |= {"metavar": option.metadata["metavar"], "action": "append" if repeats else None}
    group.add_argument(f"--{option.name.replace('_', '-')}", **settings)


def given_values(arguments: argparse.Namespace, table: type[Any]) -> dict[str, Any]:
    values = {option.name: getattr(arguments, option.name) for option in fields(table)}
    return {name: value for name, value in values.items() if value is not None}


def config_of(arguments: argparse.Namespace) -> Config:
    """The config file, with the command line's paths and options in place of its own."""
    named = {split: getattr(arguments, f"{split}_paths", None) for split in _SPLITS}
    given: dict[str | None, list[str]] = {
        split: [*map(PathText, paths)]
        for split, paths in ({None: arguments.paths} | named).items()
        if paths
    }
    options = {
        name: ",".join(value) if isinstance(value, list) and name != "watch" else value
        for name, value in given_values(arguments, Options).items()
    }
    config = _file(arguments.config, arguments.dataset, has_paths=bool(given))
    return replace(config, paths=given or config.paths, options=config.options | options)


def _file(file: str | None, dataset: str | None, has_paths: bool) -> Config:
    from datacheck.config import Config

    config = Config.find() if file is None else Config.load(file)
    if dataset is not None:
        return config.dataset(dataset)
    if config.datasets and not has_paths:
        hint = f"--dataset chooses among {', '.join(config.datasets)}"
        if not config.paths:
            raise UsageError(f"{config.file} has named datasets: {hint}")
        print(f"datacheck: this is [data] alone; {hint}", file=sys.stderr)
    # Waivers written for the config's own data must not let other data through.
    if has_paths and config.paths and file is None:
        print(f"datacheck: {config.file} is for other paths; --config applies it", file=sys.stderr)
        return Config()
    return config
