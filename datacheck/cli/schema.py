"""Infer a pandera schema from some data, for you to edit and to audit later data with."""

import argparse
import shlex
import sys
from pathlib import Path

from datacheck.cli.arguments import add_data_arguments, config_of
from datacheck.errors import UsageError
from datacheck.wording import counted, printable

_MOST_NOTES = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH ...] [--out FILE] [options]"
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new file; by default, stdout")
    add_data_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from datacheck.schema.inference import run_inference

    config, out = config_of(arguments), arguments.out
    if out and out.exists():
        raise UsageError(f"{out} exists, and is not overwritten")
    inferred = run_inference(config.paths, config.options)
    if out is None:
        sys.stdout.buffer.write(str(inferred).encode())
        return 0
    try:
        inferred.write(out)
    except OSError as error:
        raise UsageError(f"{out} was not written: {error.strerror}") from None
    notes = inferred.left_out
    if len(notes) > _MOST_NOTES:
        notes = [*notes[:_MOST_NOTES], f"and {len(notes) - _MOST_NOTES:,} more, named in the file"]
    lines = [
        f"Wrote rules for {counted(len(inferred.columns), 'feature')} to {out}",
        *["Left out:"] * bool(notes),
        *(f"  {note}" for note in notes),
        f"To use it: datacheck audit PATH --schema {shlex.quote(str(out))}",
    ]
    print(*map(printable, lines), sep="\n")
    return 0
