"""The console on which commands print."""

import io
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


def stdout_console() -> "Console":
    from rich.console import Console

    class Stdout(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit with 1, which means that the data failed.

    prepare_stdout()
    return Stdout(highlight=False)


def prepare_stdout() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or under the C locale, could not take the histograms otherwise.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
