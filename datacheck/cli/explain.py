"""Say what a check finds and why it matters, or list the checks."""

import argparse
import inspect


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("check", nargs="?", metavar="CHECK")
    parser.add_argument("--markdown", action="store_true", help="print the pages as Markdown")


def run(arguments: argparse.Namespace) -> int:
    from rich.markdown import Markdown
    from rich.table import Table
    from rich.text import Text

    from datacheck.checks import catalogue, require_known
    from datacheck.cli.console import stdout_console

    require_known(names := [arguments.check] if arguments.check else list(catalogue()))
    pages = {name: inspect.getdoc(catalogue()[name]) or "" for name in names}
    markdown = "\n\n".join(f"## {name}\n\n{page}" for name, page in pages.items())
    if arguments.markdown:
        stdout_console().out(markdown)
    elif arguments.check:
        stdout_console().print(Markdown(markdown))
    else:
        table = Table.grid(padding=(0, 2))
        for name, page in pages.items():
            table.add_row(Text(name, "bold"), Text(page.partition("\n")[0]))
        stdout_console().print(table)
    return 0
