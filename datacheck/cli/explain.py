"""Say what a check finds and why it matters, or list the checks."""

import argparse
import inspect


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("check", nargs="?", metavar="CHECK")


def run(arguments: argparse.Namespace) -> int:
    from rich.markdown import Markdown
    from rich.table import Table
    from rich.text import Text

    from datacheck.checks import catalogue, require_known
    from datacheck.cli.console import stdout_console

    pages = {name: inspect.getdoc(check) or "" for name, check in catalogue().items()}
    if arguments.check is None:
        table = Table.grid(padding=(0, 2))
        for name, page in pages.items():
            table.add_row(Text(name, "bold"), Text(page.partition("\n")[0]))
        stdout_console().print(table)
    else:
        require_known([arguments.check])
        stdout_console().print(Markdown(f"## {arguments.check}\n\n{pages[arguments.check]}"))
    return 0
