"""What the commands that write a copy of the data share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from datacheck.cli.arguments import add_data_arguments, add_option
from datacheck.wording import counted, printable

if TYPE_CHECKING:
    from datacheck.repair.request import Written


def add_copy_arguments(
    parser: argparse.ArgumentParser, settings: type[Any], title: str, splits: Sequence[str]
) -> None:
    parser.usage = "%(prog)s [PATH ...] --out DIR [options]"
    parser.add_argument("--out", required=True, metavar="DIR", help="a folder to make")
    group = parser.add_argument_group(title)
    for option in fields(settings):
        add_option(group, option, repeats="NAME=" in option.metadata["metavar"])
    add_data_arguments(parser, splits)


def tell(written: Written, last: str = "", to_stderr: bool = False) -> None:
    sizes = ", ".join(f"{split} {size:,}" for split, size in written.sizes.items())
    total = counted(sum(written.sizes.values()), "sample")
    total += f" ({sizes})" if len(written.sizes) > 1 else ""
    lines = [f"Wrote {total} to {written.out}", *(f"  {each}" for each in written.changes), last]
    print(*map(printable, lines), sep="\n", file=sys.stderr if to_stderr else sys.stdout)
