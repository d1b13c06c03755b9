"""Check every sample of some data, and name the cause and fix of each fault."""

from __future__ import annotations

import argparse
import sys
from dataclasses import fields
from typing import TYPE_CHECKING, Any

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
    "select": "checks",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH ...] [options]"
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, folders or globs; by default, the config's"
    )
    for split in _SPLITS:
        about = f"the {split} split, whatever its name"
        parser.add_argument(f"--{split}", nargs="+", action="extend", metavar="PATH", help=about)
    parser.add_argument("--config", metavar="FILE", help="by default, datacheck.toml")
    parser.add_argument("--format", choices=("rich", "json"), default="rich")
    for option in fields(Options):
        if option.name in _GROUPS:
            group = parser.add_argument_group(_GROUPS[option.name])
        settings: dict[str, Any] = {"help": option.metadata["help"], "default": None}
        if option.metadata["parse"] is switch:
            settings["action"] = argparse.BooleanOptionalAction
        else:
            settings["metavar"] = option.metadata["metavar"]
            is_list = option.metadata["parse"] is pixels or option.default == ()
            settings["action"] = "append" if is_list else "store"
        group.add_argument(f"--{option.name.replace('_', '-')}", **settings)


def run(arguments: argparse.Namespace) -> int:
    from datacheck.auditing import run_audit

    given = {None: arguments.paths} | {split: getattr(arguments, split) for split in _SPLITS}
    given = {split: [*map(PathText, paths)] for split, paths in given.items() if paths}
    config = _config(arguments.config, has_paths=bool(given))
    options = Options.parse(config.options | _given_options(arguments))
    report = run_audit(given or config.paths, options, config.waivers)

    if arguments.format == "json":
        from datacheck.reports import json

        sys.stdout.write(json.render(report))
    else:
        from datacheck.cli.console import stdout_console
        from datacheck.reports import terminal

        terminal.show(report, stdout_console())
    return 0 if report.passed else 1 if report.is_complete else 2


def _config(file: str | None, has_paths: bool) -> Config:
    from datacheck.config import Config

    if file is not None:
        return Config.load(file)
    config = Config.find()
    # Waivers written for the config's own data must not let other data through.
    if has_paths and config.paths:
        print(f"datacheck: {config.file} is for other paths; --config applies it", file=sys.stderr)
        return Config()
    return config


def _given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {option.name: getattr(arguments, option.name) for option in fields(Options)}
    return {
        name: ",".join(value) if isinstance(value, list) and name != "watch" else value
        for name, value in values.items()
        if value is not None
    }
